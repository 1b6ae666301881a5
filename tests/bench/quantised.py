#!/usr/bin/env python3
"""Times GEMMs with block fp8 or 4-bit weights, and prints the worst row of each table first.

Measured on an H100, by bench-bursts:
  h100    the problems of llm-shapes.csv, beside the best library's time in h100-peer-times.csv
  timings random problems of those kinds, and grouped ones in bf16, as a table for bench-fit

Modelled for gfx950:
  floor   the same problems, over 3,300 cycles plus the larger of matrix and HBM time
  aiter   a sample of block fp8 GEMMs, beside AITER's measured times
  layers  a sample of whole expert layers of each type, likewise. AITER's leave out its sort, and
          Heddle's the quantising of the incoming tokens
"""

import argparse
import math
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from experts import BYTE_PRODUCTS, CYCLES_PER_US, FIXED_CYCLES, HBM_BYTES, answer, on_all_cores
from experts_tables import Problem, Times, print_times, problems, read_rows, read_table

Item = TypeVar("Item")


class Format(NamedTuple):
    options: str
    bytes: float  # of an element, with its share of the scales


def format_of(name: str, side: str) -> Format:
    typed, scale = f"--{side.lower()}_type", f"--scale{side}"
    if name == "fp8b128":
        rows = 128 if side == "A" else 1
        return Format(f"{typed} f8_r {scale}-block {rows}x128", 1 + 4 / (rows * 128))
    if mx := re.fullmatch(r"mxfp(\d)", name):
        return Format(f"{typed} f{mx[1]}_r {scale} 3", int(mx[1]) / 8 + 1 / 32)
    if int4 := re.fullmatch(r"int4g(\d+)(z?)", name):
        options = f"{typed} i4_r {scale}-block 1x{int4[1]}" + " --zero-points" * len(int4[2])
        return Format(options, 1 / 2 + (2 + len(int4[2])) / int(int4[1]))
    return Format(f"{typed} {name}_r", 2)


def formats_of(problem: Problem) -> list[Format]:
    tokens, weights, result = problem["types"].split(":")
    return [format_of(weights, "A"), format_of(tokens, "B"), format_of(result, "D")]


def options_of(problem: Problem, sizes: Sequence[int]) -> str:
    options = f"--transA T -m {problem['n_out']} -n {sum(sizes)} -k {problem['k_in']} "
    options += " ".join(each.options for each in formats_of(problem))
    if problem["types"].startswith("fp8b128"):  # a block's scales together, as the peers take them
        options += f" --scaleB-strides 1,{-(-sum(sizes) // 4) * 4}"
    if len(sizes) > 1:
        options += f" --groups {len(sizes)} --group-sizes {','.join(map(str, sizes))}"
    return options + problem.get("more_options", "")


def cases_of(arguments: argparse.Namespace) -> list[tuple[Problem, list[int]]]:
    return list(problems(arguments, ("block128", "w4a16", "mxfp4w")))


def sample(arguments: argparse.Namespace, items: list[Item]) -> list[Item]:
    return random.Random(0).sample(items, min(arguments.count, len(items)))


def modelled_us(arguments: argparse.Namespace, problem: Problem, sizes: Sequence[int]) -> float:
    cycles = answer(arguments, f"estimate {options_of(problem, sizes)}")["cycles"]
    return float(cycles) / CYCLES_PER_US


def class_of(problem: Problem) -> str:
    if problem["kind"] == "block128":
        return "Block fp8"
    return f"4-bit, {'up to' if int(problem['tokens']) <= 512 else 'over'} 512 tokens"


def random_case(draw: random.Random) -> tuple[Problem, list[int]]:
    def size(least: int, most: int, multiple: int = 1) -> int:
        return round(least * math.pow(most / least, draw.random()) / multiple) * multiple

    types = draw.choice(
        ["fp8b128:fp8b128:bf16", "bf16:mxfp4:bf16", "bf16:int4g{}:bf16"] * 2 + ["f16:int4g{}z:f16"]
    ).format(draw.choice([32, 64, 128, 128]))
    groups = draw.choice([1, 1, 1, 8, 32, 64, 128])
    if groups > 1 and draw.random() < 0.4:
        types = "bf16:bf16:bf16"
    sizes = [0] * groups
    for _ in range(size(1, 4096) if groups == 1 else size(4, 16384)):
        sizes[draw.randrange(groups)] += 1
    most = 24576 if groups == 1 else 6144
    m, k = size(1024, most, 128), size(512, most, 64 if "mx" in types else 128)
    is_first_of_layer = groups > 1 and draw.random() < 0.4
    more = f" --gate silu --gather {-(-sum(sizes) // 4)}" if is_first_of_layer else ""
    m = -(-m // 256) * 256 if is_first_of_layer else m
    return {"n_out": str(m), "k_in": str(k), "types": types, "more_options": more}, sizes


def time_bursts(arguments: argparse.Namespace, cases: list[tuple[Problem, list[int]]]) -> str:
    return subprocess.check_output(
        [arguments.bursts, "--candidates", str(arguments.candidates)],
        input="".join(options_of(*case) + "\n" for case in cases),
        text=True,
    )


def print_timings(arguments: argparse.Namespace) -> None:
    draw = random.Random(arguments.seed)
    print(time_bursts(arguments, [random_case(draw) for _ in range(arguments.count)]))


def print_h100(arguments: argparse.Namespace) -> None:
    peers, cases = read_table(arguments.shared / "data/h100-peer-times.csv"), cases_of(arguments)
    table = time_bursts(arguments, cases)
    if arguments.timings:
        arguments.timings.write_text(table)
    print(table.splitlines()[0])
    classes = defaultdict(list)
    selected = re.findall(r"^\| --.* \| (\S+) \| \S+ \|$", table, re.MULTILINE)
    for (problem, _), time in zip(cases, selected, strict=True):
        best = float(peers[problem["name"]]["best_us"])
        classes[class_of(problem)].append(Times(problem["name"], float(time), best))
    for title, times in classes.items():
        print_times((f"{title}, µs", "Heddle", "Best peer"), times, True)


def print_floor(arguments: argparse.Namespace) -> None:
    def times(case: tuple[Problem, list[int]]) -> Times:
        problem, sizes = case
        m, n, k = int(problem["n_out"]), sum(sizes), int(problem["k_in"])
        a, b, d = (each.bytes for each in formats_of(problem))
        moved = (sum(map(bool, sizes)) * m * a + n * b) * k + m * n * d
        cycles = FIXED_CYCLES + max(moved / HBM_BYTES, m * n * k * int(b) / BYTE_PRODUCTS)
        return Times(problem["name"], modelled_us(arguments, *case), cycles / CYCLES_PER_US)

    print_times(("Modelled µs", "Heddle", "Floor"), on_all_cores(times, cases_of(arguments)), False)


def print_aiter(arguments: argparse.Namespace) -> None:
    measured = defaultdict(list)
    tuned = arguments.shared / "data/tuned-times/aiter_gfx950_a8w8_blockscale_tuned.csv"
    for row in read_rows(tuned):
        measured[int(row["M"]), row["N"], row["K"]].append(float(row["us"]))

    def times(shape: tuple[int, str, str]) -> Times:
        problem = {"n_out": shape[1], "k_in": shape[2], "types": "fp8b128:fp8b128:bf16"}
        ours = modelled_us(arguments, problem, shape[:1])
        return Times("x".join(map(str, shape)), ours, min(measured[shape]))

    for title, are_few in (("Up to", True), ("Over", False)):
        shapes = sample(arguments, [shape for shape in measured if (shape[0] <= 64) == are_few])
        titles = (f"{title} 64 tokens, µs", "Heddle, modelled", "AITER, measured")
        print_times(titles, on_all_cores(times, shapes), True)


def print_layers(arguments: argparse.Namespace) -> None:
    def format_name(row: Problem, column: str) -> str:
        if row["q_type"] == "per_1x128":
            return "fp8b128"
        return {"bf16": "bf16", "int4": "int4g32", "fp4": "mxfp4", "fp8": "mxfp8"}[row[column]]

    def times(row: Problem) -> Times:
        options = "moe --device emu --time -n {token} -k {model_dim} --top-k {topk}".format(**row)
        options += f" -m {2 * int(row['inter_dim'])} --groups {row['expert']}"
        options += " --gate " + ("oss" if row["act_type"] == "swiglu" else "silu")
        for column, side in (("q_dtype_w", "A"), ("q_dtype_a", "B")):
            options += " " + format_of(format_name(row, column), side).options
        name = "{model_dim}x{inter_dim}_{topk}of{expert}_t{token}".format(**row)
        return Times(name, answer(arguments, options)["us"], float(row["us"]))

    by_type = defaultdict(list)
    for row in read_rows(arguments.shared / "data/tuned-times/aiter_gfx950_fmoe_tuned.csv"):
        if row["q_dtype_w"] != "bf16":
            by_type[f"{format_name(row, 'q_dtype_w')} by {format_name(row, 'q_dtype_a')}"].append(
                row
            )
    for title, rows in by_type.items():
        titles = (f"{title}, µs", "Heddle, modelled", "AITER, measured")
        print_times(titles, on_all_cores(times, sample(arguments, rows)), True)


TABLES = {
    "h100": print_h100,
    "timings": print_timings,
    "floor": print_floor,
    "aiter": print_aiter,
    "layers": print_layers,
}


def main() -> None:
    root = Path(__file__).parents[2]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--shared", type=Path, default=root / "../shared")
    parser.add_argument("--heddle", type=Path, default=root / "build/cli/heddle")
    parser.add_argument("--bursts", type=Path, default=root / "build/tests/bench/bench-bursts")
    parser.add_argument("--rows", default="", help="a regular expression for the problems' names")
    parser.add_argument("--count", type=int, default=50, help="of each sample [50]")
    parser.add_argument("--seed", type=int, default=0, help="of the random problems [0]")
    parser.add_argument("--candidates", type=int, default=0, help="also time so many other kernels")
    parser.add_argument("--timings", type=Path, help="write all of h100's times here")
    arguments = parser.parse_args()
    for name in arguments.tables:
        TABLES[name](arguments)


if __name__ == "__main__":
    main()
