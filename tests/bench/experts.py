#!/usr/bin/env python3
"""Times grouped and gated GEMMs and whole layers of experts, and prints the worst row first.

Measured, with the Python package on a GPU with 40 GB. The recorded times and the memory's speed
are an H100's:
  gemms   each problem of llm-shapes.csv, beside the best library's time in h100-peer-times.csv
  layers  heddle.moe, beside PyTorch's sort, gather, _grouped_mm, gate and combine
  decode  one token through a layer, beside the time to read its experts' weights
  skew    half the rows on one expert, beside equal groups

Modelled for gfx950, by the command that --heddle names:
  floor          the same problems, over 3,300 cycles plus the larger of matrix and HBM time
  aiter          whole bf16 layers, beside AITER's measured times, which leave out its sort
  modelled-skew  as skew
"""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from experts_tables import Problem, Times, gate_of, print_times, problems, read_rows, skews

MEASURED = ("gemms", "layers", "decode", "skew")

# Of gfx950, in a cycle: as in docs/emulator.md.
CYCLES_PER_US, FIXED_CYCLES, HBM_BYTES, BYTE_PRODUCTS = 1500, 3300, 4200, 256 * 4096

Item = TypeVar("Item")


def on_all_cores(work: Callable[[Item], Times], items: Iterable[Item]) -> list[Times]:
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(work, items))


def answer(arguments: argparse.Namespace, options: str) -> dict[str, Any]:
    words = [arguments.heddle, *options.split(), "--transA", "T", "-r", "bf16_r", "--json"]
    parsed: dict[str, Any] = json.loads(subprocess.check_output(words))
    return parsed


def element_bytes(problem: Problem) -> int:
    return {"bf16:bf16:bf16": 2, "fp8row:fp8row:bf16": 1}[problem["types"]]


def modelled_us(arguments: argparse.Namespace, problem: Problem, sizes: Sequence[int]) -> float:
    options = f"estimate -m {problem['n_out']} -n {sum(sizes)} -k {problem['k_in']}"
    options += f" --gate {gate_of(problem) or 'none'}"
    if len(sizes) > 1:
        options += f" --groups {len(sizes)} --group-sizes {','.join(map(str, sizes))}"
    if element_bytes(problem) == 1:
        options += " --a_type f8_r --b_type f8_r --scaleA 2 --scaleB 2"
    return float(answer(arguments, options)["cycles"]) / CYCLES_PER_US


def floor_us(problem: Problem, sizes: Sequence[int]) -> float:
    m, n, k, size = int(problem["n_out"]), sum(sizes), int(problem["k_in"]), element_bytes(problem)
    moved = (sum(map(bool, sizes)) * m + n) * k * size + m * n * (1 if gate_of(problem) else 2)
    return (FIXED_CYCLES + max(moved / HBM_BYTES, m * n * k * size / BYTE_PRODUCTS)) / CYCLES_PER_US


def print_floor(arguments: argparse.Namespace) -> None:
    def times(case: tuple[Problem, list[int]]) -> Times:
        return Times(case[0]["name"], modelled_us(arguments, *case), floor_us(*case))

    print_times(("Modelled µs", "Heddle", "Floor"), on_all_cores(times, problems(arguments)), False)


def print_skew(arguments: argparse.Namespace) -> None:
    def times(case: tuple[Problem, list[int], list[int]]) -> Times:
        problem, *sizes = case
        return Times(problem["name"], *(modelled_us(arguments, problem, each) for each in sizes))

    print_times(("Modelled µs", "Skewed", "Even"), on_all_cores(times, skews(arguments)), False)


def print_aiter(arguments: argparse.Namespace) -> None:
    def name(row: Problem) -> str:
        return "layer_{model_dim}x{inter_dim}_{topk}of{expert}_t{token}".format(**row)

    def times(row: Problem) -> Times:
        options = "moe --device emu --time -n {token} -k {model_dim} --groups {expert}".format(
            **row
        )
        options += f" -m {2 * int(row['inter_dim'])} --top-k {row['topk']}"
        return Times(name(row), answer(arguments, options)["us"], float(row["us"]))

    rows = read_rows(arguments.shared / "data/tuned-times/aiter_gfx950_fmoe_tuned.csv")
    wanted = [
        row
        for row in rows
        if row["q_dtype_a"] == row["q_dtype_w"] == "bf16" and re.search(arguments.rows, name(row))
    ]
    print_times(("µs", "Heddle, modelled", "AITER, measured"), on_all_cores(times, wanted), True)


MODELLED = {"floor": print_floor, "aiter": print_aiter, "modelled-skew": print_skew}


def main() -> None:
    root = Path(__file__).parents[2]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shared", type=Path, default=root / "../shared")
    parser.add_argument("--heddle", type=Path, help="such as build/cli/heddle")
    parser.add_argument(
        "--tables",
        nargs="+",
        choices=[*MEASURED, *MODELLED],
        help="[the modelled ones with --heddle, and else the measured ones]",
    )
    parser.add_argument("--rows", default="", help="a regular expression for the names to run")
    arguments = parser.parse_args()
    names = arguments.tables or (MODELLED if arguments.heddle else MEASURED)
    for name in names:
        if name in MODELLED and not arguments.heddle:
            parser.error(f"{name} needs --heddle")
        if name in MODELLED:
            MODELLED[name](arguments)
    if measured := [name for name in names if name in MEASURED]:
        from experts_measured import print_tables  # only these need PyTorch

        print_tables(arguments, measured)


if __name__ == "__main__":
    main()
