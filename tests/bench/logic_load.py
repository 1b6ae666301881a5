#!/usr/bin/env python3
"""Usage: logic_load.py HEDDLE LOGIC_FILE

CPU time and peak memory of loading logic: a file in list form against PyYAML's C loader, which
Tensile uses, then tables of growing size. Heddle's figures are those of a whole process.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

REPEATS = 7
PYYAML = """import sys, time, yaml
text = open(sys.argv[1], 'rb').read()
start = time.process_time()
yaml.load(text, yaml.CSafeLoader)
print(time.process_time() - start)"""
# A child's peak memory starts at its parent's, so the parent is a new, small process.
USAGE = """import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], {}, file_actions=quiet), 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)"""


def numbers(*python_arguments: str | Path) -> list[float]:
    output = subprocess.check_output([sys.executable, *python_arguments])
    return [float(word) for word in output.split()]


def load(heddle: str, path: Path) -> list[float]:
    """The least CPU seconds of some runs, and that run's peak megabytes."""
    return min(numbers("-S", "-c", USAGE, heddle, "logic", path) for _ in range(REPEATS))


def write_table(path: Path, rows: int) -> None:
    sizes = random.Random(rows)
    with path.open("w") as file:
        file.write("- {MinimumRequiredVersion: 4.33.0}\n- any\n- gfx942\n- []\n- {DataType: 4}\n")
        file.write("- [{}, {}]\n- [2, 3, 0, 1]\n-\n")
        for row in range(rows):
            m, n, k = (sizes.randrange(1, 65536) for _ in range(3))
            file.write(f"  - - [{m}, {n}, 1, {k}]\n    - [{row % 2}, 1.5]\n")
        file.write("- null\n")


def main(heddle: str, logic: str) -> None:
    seconds, megabytes = load(heddle, Path(logic))
    theirs = min(numbers("-c", PYYAML, logic)[0] for _ in range(3))
    print(f"{Path(logic).name}: {seconds * 1e3:.0f} ms, {megabytes:.1f} MB")
    print(f"PyYAML's C loader: {theirs * 1e3:.0f} ms, {theirs / seconds:.1f} times as long")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.yaml"
        for rows in (10_000, 100_000, 1_000_000):
            write_table(path, rows)
            seconds, megabytes = load(heddle, path)
            print(f"{rows:9} rows: {seconds * 1e3:6.0f} ms, {megabytes:6.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
