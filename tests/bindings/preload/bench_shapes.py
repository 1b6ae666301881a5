#!/usr/bin/env python3
"""Multiplies random shapes once each, for `heddle exec --verify --serve-slower --json` to time."""

import argparse
import math
import random
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

MOST_RESULTS = 24 << 20


def size(draw: random.Random, least: int, most: int, step: int = 1) -> int:
    return max(1, round(math.exp(draw.uniform(math.log(least), math.log(most))) / step)) * step


def matrix(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def layer(kind: str, tokens: int, outputs: int, inputs: int) -> Tensor:
    x, weight = matrix(tokens, inputs), matrix(outputs, inputs)
    if kind == "input gradient":
        return matrix(tokens, outputs) @ weight
    if kind == "weight gradient":
        return matrix(tokens, outputs).t() @ x
    if kind == "fp8":
        x, weight = x.to(torch.float8_e4m3fn), weight.to(torch.float8_e4m3fn)
        one = torch.ones((), device="cuda")
        return torch._scaled_mm(x, weight.t(), one, one, out_dtype=torch.bfloat16)
    return F.linear(x, weight, matrix(outputs) if kind == "bias" else None)


def heads(count: int, m: int, n: int, k: int, is_transposed: bool) -> Tensor:
    return matrix(count, m, k) @ (matrix(count, n, k).mT if is_transposed else matrix(count, k, n))


def draw_product(draw: random.Random) -> Callable[[], Tensor]:
    kinds = ["plain", "bias", "fp8", "input gradient", "weight gradient"]
    family = draw.choices(["layer", "small", "odd", "heads"], [6, 1, 1.5, 1.5])[0]
    while True:
        kind = draw.choice(kinds if family != "odd" else [k for k in kinds if k != "fp8"])
        if family == "heads":
            count, length, width = (
                size(draw, 8, 512),
                size(draw, 16, 2048, 8),
                draw.choice([64, 128]),
            )
            rows, is_scores = draw.choice([1, length]), draw.random() < 0.5
            n, k = (length, width) if is_scores else (width, length)
            if count * rows * length <= MOST_RESULTS:
                return partial(heads, count, rows, n, k, is_scores)
            continue
        widths = {"layer": (512, 16384, 128), "small": (16, 512, 16), "odd": (64, 8192, 1)}[family]
        outputs, inputs = size(draw, *widths), size(draw, *widths)
        tokens = size(draw, 128, 16384, 8) if "gradient" in kind else size(draw, 1, 8192)
        if max(tokens * outputs, tokens * inputs, outputs * inputs / 2) <= MOST_RESULTS:
            return partial(layer, kind, tokens, outputs, inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--part", type=int, nargs=2, default=(0, 1), metavar=("I", "OF"))
    arguments = parser.parse_args()
    draw, (first, step) = random.Random(arguments.seed), arguments.part
    for product in [draw_product(draw) for _ in range(arguments.count)][first::step]:
        product()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
