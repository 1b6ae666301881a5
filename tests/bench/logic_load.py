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

from usage import cpu_ms, peak_megabytes

REPEATS = 7
PYYAML = """import sys, time, yaml
text = open(sys.argv[1], 'rb').read()
start = time.process_time()
yaml.load(text, yaml.CSafeLoader)
print(time.process_time() - start)"""


def load(heddle: str, path: Path) -> list[float]:
    """The least CPU seconds of some runs, and the peak megabytes."""
    command = [heddle, "logic", str(path)]
    return [min(cpu_ms(command) for _ in range(REPEATS)) / 1e3, peak_megabytes(command)]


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
    pyyaml = [sys.executable, "-c", PYYAML, logic]
    theirs = min(float(subprocess.check_output(pyyaml)) for _ in range(3))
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
