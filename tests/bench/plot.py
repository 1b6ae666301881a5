#!/usr/bin/env python3
"""Usage: plot.py HEDDLE FILE. Draws the manual's plot of modelled speed. Needs matplotlib."""

import json
import subprocess
import sys

import matplotlib.pyplot as plt

TYPES = {
    "bf16": "-r bf16_r",
    "fp8": "-r f8_r",
    "MXFP4": "-r f4_r --scaleA 1001 --scaleB 1001",
}
LAYER = 8192
TOKENS = [1 << power for power in range(14)]
SIDES = [256, 512, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384]


def microseconds(heddle: str, types: str, m: int, n: int, k: int) -> float:
    line = (
        f"estimate --json -m {m} -n {n} -k {k} --transA T {types} --d_type bf16_r --workspace 64M"
    )
    return float(json.loads(subprocess.check_output([heddle, *line.split()]))["microseconds"])


def main(heddle: str, path: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "heddle", "font.size": 9})
    plt.rcParams.update({"font.sans-serif": ["DejaVu Sans"], "axes.formatter.min_exponent": 5})
    figure, (layer, square) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for name, types in TYPES.items():
        times = [microseconds(heddle, types, LAYER, n, LAYER) for n in TOKENS]
        rates = [2e-6 * side**3 / microseconds(heddle, types, side, side, side) for side in SIDES]
        layer.loglog(TOKENS, times, label=name)
        square.semilogx(SIDES, rates, label=name)
    layer.set(title=f"A layer of {LAYER} x {LAYER} weights", xlabel="Tokens (n)", ylabel="µs")
    layer.set_yticks(ticks := [10, 30, 100, 300, 1000], list(map(str, ticks)))
    square.set(title="Square products", xlabel="m = n = k", ylabel="TFLOP/s", ylim=0)
    for axes, ticks in (layer, TOKENS[::2]), (square, SIDES[:2] + SIDES[2::2]):
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.minorticks_off()
        axes.grid(axis="y", alpha=0.3)
    layer.legend()
    figure.suptitle("gfx950: modelled, not measured")
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
