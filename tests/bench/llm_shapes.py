#!/usr/bin/env python3
"""Compares Heddle with other libraries on the GEMMs of language models.

  h100    measured, with bench-bursts, beside the fastest peer's time on each row
  gfx950  modelled, over 3,300 cycles plus the larger of the matrix cores' and memory's time
  aiter   modelled block fp8 on gfx950, beside AITER's measured times

DATA is a folder with llm-shapes.csv, h100-peer-times.csv and
tuned-times/aiter_gfx950_a8w8_blockscale_tuned.csv.
"""

import argparse
import csv
import json
import os
import random
import re
import subprocess
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

FIXED_CYCLES = 3300
GFX950_FLOPS_PER_CYCLE = 256 * 4096  # with 16-bit tokens; twice that with fp8


@dataclass(frozen=True)
class Format:
    type: str
    options: str
    bytes: float  # of an element, with its share of the scales


def format_of(name: str, side: str) -> Format:
    if name == "fp8b128":
        block = "128x128" if side == "A" else "1x128"
        return Format("f8_r", f"--scale{side}-block {block}", 1 + (side == "B") / 32)
    if name == "fp8row":
        return Format("f8_r", f"--scale{side} 2", 1)
    if name == "mxfp4":
        return Format("f4_r", f"--scale{side} 3", 1 / 2 + 1 / 32)
    if int4 := re.fullmatch(r"int4g(\d+)(z?)", name):
        options = f"--scale{side}-block 1x{int4[1]}" + " --zero-points" * bool(int4[2])
        return Format("i4_r", options, 1 / 2 + (2 + bool(int4[2])) / int(int4[1]))
    return Format(f"{name}_r", "", 2)


@dataclass(frozen=True)
class Shape:
    name: str
    kind: str
    tokens: int
    group_sizes: list[int]
    outputs: int
    inputs: int
    types: str

    def formats(self) -> tuple[Format, Format, Format]:
        tokens, weights, result = self.types.split(":")
        return format_of(weights, "A"), format_of(tokens, "B"), format_of(result, "D")

    def options(self) -> str:
        a, b, d = self.formats()
        text = f"--transA T -m {self.outputs} -n {sum(self.group_sizes)} -k {self.inputs}"
        text += f" --a_type {a.type} --b_type {b.type} --d_type {d.type} {a.options} {b.options}"
        if self.types.startswith("fp8b128"):  # a block's scales together, as the peers take them
            text += f" --scaleB-strides 1,{-(-sum(self.group_sizes) // 4) * 4}"
        if self.kind == "gated":
            text += " --gate " + ("gelu" if "geglu" in self.name else "silu")
        if len(self.group_sizes) > 1:
            sizes = ",".join(map(str, self.group_sizes))
            text += f" --groups {len(self.group_sizes)} --group-sizes {sizes}"
        return " ".join(text.split())

    def gfx950_floor(self, bytes_per_cycle: float) -> float:
        a, b, d = self.formats()
        rows, used = sum(self.group_sizes), sum(map(bool, self.group_sizes))
        moved = self.inputs * (used * self.outputs * a.bytes + rows * b.bytes)
        moved += rows * self.outputs * d.bytes / (1 + (self.kind == "gated"))
        rate = GFX950_FLOPS_PER_CYCLE * (1 + (b.type == "f8_r"))
        flops = 2 * rows * self.outputs * self.inputs
        return FIXED_CYCLES + max(flops / rate, moved / bytes_per_cycle)


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def shape_of(row: dict[str, str]) -> Shape:
    """Tokens are routed as they were for the peers."""
    experts, tokens, draw = int(row["experts"]), int(row["tokens"]), random.Random(0)
    chosen = Counter(
        expert for _ in range(tokens) for expert in draw.sample(range(experts), int(row["top_k"]))
    )
    sizes = [chosen[expert] for expert in range(experts)]
    outputs, inputs = int(row["n_out"]), int(row["k_in"])
    return Shape(row["name"], row["kind"], tokens, sizes, outputs, inputs, row["types"])


def estimates(heddle: str, shapes: list[Shape]) -> list[dict[str, Any]]:
    def estimate(shape: Shape) -> dict[str, Any]:
        command = [heddle, "estimate", "--json", *shape.options().split()]
        return dict(json.loads(subprocess.check_output(command)))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(estimate, shapes))


def summarise(ratios: dict[str, list[float]]) -> None:
    print("\n| Rows | Count | Geometric mean | Least | Most |\n|---|---|---|---|---|")
    for title, these in sorted(ratios.items()):
        figures = (f"{x:.2f}" for x in (geometric_mean(these), min(these), max(these)))
        print(f"| {title} | {len(these)} | {' | '.join(figures)} |")


def class_of(shape: Shape) -> str:
    if shape.kind in ("w4a16", "mxfp4w"):
        return f"4-bit weights, {'up to' if shape.tokens <= 512 else 'over'} 512 tokens"
    return shape.kind


def compare_on_h100(arguments: argparse.Namespace, shapes: list[Shape]) -> None:
    peers = {row["name"]: row for row in read_rows(arguments.data / "h100-peer-times.csv")}
    table = subprocess.run(
        [arguments.bursts, "--candidates", str(arguments.candidates)],
        input="".join(shape.options() + "\n" for shape in shapes),
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    if arguments.table:
        arguments.table.write_text(table)
    print(table.splitlines()[0], "A ratio above 1 means that Heddle is faster.\n")
    print("| Row | Heddle µs | Peer µs | Peer | Ratio | Kernel |\n|---|---|---|---|---|---|")
    ratios = defaultdict(list)
    timed = re.findall(r"^\| --.* \| (\S+) \| (\S+) \|$", table, re.MULTILINE)
    for shape, (time, kernel) in zip(shapes, timed, strict=True):
        theirs, peer = peers[shape.name]["best_us"], peers[shape.name]["best_peer"]
        ratios[class_of(shape)].append(ratio := float(theirs) / float(time))
        print(f"| {shape.name} | {float(time):.1f} | {theirs} | {peer} | {ratio:.2f} | {kernel} |")
    summarise(ratios)


def compare_with_floor(arguments: argparse.Namespace, shapes: list[Shape]) -> None:
    print("Modelled for gfx950. A ratio of 1 would be the floor.\n")
    print("| Row | Cycles | Floor | Ratio | Kernel |\n|---|---|---|---|---|")
    ratios = defaultdict(list)
    for shape, model in zip(shapes, estimates(arguments.heddle, shapes), strict=True):
        cycles, floor = model["cycles"], shape.gfx950_floor(model["hbm_bytes_per_cycle"])
        for title in ("all", class_of(shape)):
            ratios[title].append(cycles / floor)
        print(
            f"| {shape.name} | {cycles} | {floor:.0f} | {cycles / floor:.2f} | {model['kernel']} |"
        )
    summarise(ratios)


def compare_with_aiter(arguments: argparse.Namespace) -> None:
    best: dict[tuple[int, int, int], float] = {}
    for row in read_rows(arguments.data / "tuned-times/aiter_gfx950_a8w8_blockscale_tuned.csv"):
        sizes = int(row["M"]), int(row["N"]), int(row["K"])
        best[sizes] = min(best.get(sizes, float("inf")), float(row["us"]))
    drawn = sorted(random.Random(0).sample(sorted(best), min(arguments.count, len(best))))
    shapes = [Shape(f"{m}x{n}x{k}", "", m, [m], n, k, "fp8b128:fp8b128:bf16") for m, n, k in drawn]
    print("Heddle is modelled and AITER measured. A ratio above 1 means that Heddle is faster.\n")
    print("| Tokens x N x K | Heddle µs | AITER µs | Ratio | Kernel |\n|---|---|---|---|---|")
    ratios = defaultdict(list)
    for sizes, shape, model in zip(drawn, shapes, estimates(arguments.heddle, shapes), strict=True):
        ours, ratio = model["microseconds"], best[sizes] / model["microseconds"]
        for title in ("all", f"{'up to' if shape.tokens <= 64 else 'over'} 64 tokens"):
            ratios[title].append(ratio)
        print(f"| {shape.name} | {ours:.1f} | {best[sizes]} | {ratio:.2f} | {model['kernel']} |")
    summarise(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comparison", choices=["h100", "gfx950", "aiter"])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", default="", help="a pattern for a row's kind or name")
    parser.add_argument("--heddle", default="build/cli/heddle")
    parser.add_argument("--bursts", default="build/tests/bench/bench-bursts")
    parser.add_argument("--candidates", type=int, default=0, help="also time so many other kernels")
    parser.add_argument("--table", type=Path, help="write their times here, for bench-fit")
    parser.add_argument("--count", type=int, default=100, help="of AITER's shapes to draw")
    arguments = parser.parse_args()
    shapes = [
        shape_of(row)
        for row in read_rows(arguments.data / "llm-shapes.csv")
        if re.search(arguments.only, f"{row['kind']} {row['name']}")
    ]
    if arguments.comparison == "aiter":
        compare_with_aiter(arguments)
    else:
        (compare_on_h100 if arguments.comparison == "h100" else compare_with_floor)(
            arguments, shapes
        )


if __name__ == "__main__":
    main()
