#!/usr/bin/env python3
"""Usage: selection_cost.py BENCH. Counts the instructions of heddle_select with callgrind."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter

PROBLEMS = 1000
CACHED_LIMIT = 300
UNCACHED_LIMIT = 600_000  # about 70 us, where a first selection may take 100
FORBIDDEN = re.compile("alloc|free|wrlock|mutex")
SKIPPED = 77


def instructions_by_function(bench: str, rounds: int) -> Counter[str]:
    with tempfile.NamedTemporaryFile("r") as profile:
        options = ["--toggle-collect=heddle_select", "--compress-strings=no"]
        options += [f"--callgrind-out-file={profile.name}"]
        subprocess.run(
            ["valgrind", "-q", "--tool=callgrind", *options, bench, str(rounds)], check=True
        )
        counts: Counter[str] = Counter()
        function = previous = ""
        for line in profile:
            if line.startswith("fn="):
                function = line[3:].strip()
            # The line after a call holds the callee's cost, which is also counted under its name.
            elif re.match(r"[-+*\d]\S* \d", line) and not previous.startswith("calls="):
                counts[function] += int(line.split()[1])
            previous = line
        return counts


def main(bench: str) -> int:
    if not shutil.which("valgrind"):
        print("skipped: valgrind is not installed")
        return SKIPPED
    os.environ.pop("MALLOC_PERTURB_", None)  # meson sets it, and malloc then fills every block
    misses = instructions_by_function(bench, 1)
    hits = instructions_by_function(bench, 2) - misses
    uncached, cached = misses.total() // PROBLEMS, hits.total() // PROBLEMS
    print(f"instructions: {uncached} uncached, {cached} cached, in {', '.join(hits)}")
    clean = not any(FORBIDDEN.search(function) for function in hits)
    return 0 if clean and 0 < cached <= CACHED_LIMIT and uncached <= UNCACHED_LIMIT else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
