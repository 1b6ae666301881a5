"""The problems and the form that the tables of experts.py and quantised.py share."""

import argparse
import csv
import random
import re
import statistics
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Problem = dict[str, str]


def read_rows(path: Path) -> list[Problem]:
    if not path.is_file():
        sys.exit(f"{path} is absent; --shared names the folder that holds data/.")
    with path.open() as file:
        return list(csv.DictReader(file))


def read_table(path: Path) -> dict[str, Problem]:
    return {row["name"]: row for row in read_rows(path)}


def routing(experts: int, top_k: int, tokens: int) -> list[list[int]]:
    draw = random.Random(0)
    return [draw.sample(range(experts), top_k) for _ in range(tokens)]


def gate_of(problem: Problem) -> Literal["gelu", "silu"] | None:
    if problem["kind"] != "gated":
        return None
    return "gelu" if "geglu" in problem["name"] else "silu"


def problems(
    arguments: argparse.Namespace, kinds: Sequence[str] = ("grouped", "gated")
) -> Iterator[tuple[Problem, list[int]]]:
    """Each with its groups' sizes."""
    for name, problem in read_table(arguments.shared / "data/llm-shapes.csv").items():
        if problem["kind"] in kinds and re.search(arguments.rows, name):
            experts, top_k, tokens = (int(problem[key]) for key in ("experts", "top_k", "tokens"))
            sizes = Counter(each for choice in routing(experts, top_k, tokens) for each in choice)
            yield problem, [sizes[expert] for expert in range(experts)]


def spread(rows: int, groups: int) -> list[int]:
    return [(rows + i) // groups for i in range(groups)]


def skews(arguments: argparse.Namespace) -> Iterator[tuple[Problem, list[int], list[int]]]:
    """Each with half its rows on one expert, and with equal groups."""
    for problem, sizes in problems(arguments):
        rows, experts = sum(sizes), len(sizes)
        if experts > 1 and rows >= 2 * experts:  # so that both read every expert
            skewed = spread(rows - rows // 2, experts - 1)
            skewed.insert(experts // 2, rows // 2)
            yield problem, skewed, spread(rows, experts)


class Times(NamedTuple):
    name: str
    ours: float
    other: float


def print_times(titles: Sequence[str], times: Sequence[Times], shows_speedup: bool) -> None:
    if not times:
        return
    times = sorted(times, key=lambda each: each.other / each.ours)
    ratios = [other / ours if shows_speedup else ours / other for _, ours, other in times]
    ratio_name = "Speedup" if shows_speedup else "Times as long"
    print(f"\n| {' | '.join(titles)} | {ratio_name} |\n|---|--:|--:|--:|")
    for (name, ours, other), ratio in zip(times, ratios, strict=True):
        print(f"| {name} | {ours:.1f} | {other:.1f} | {ratio:.2f} |")
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} |", flush=True)
