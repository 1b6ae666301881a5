"""Checks that each C file named includes only from the folders that its own folder may use."""

import re
import sys
from pathlib import Path

BASE = ("heddle/", "support/")
COMPILER = ("graph/", "transforms/", "codegen/", "gemm/", "schedules/")
LIBRARY = (*BASE, *COMPILER, "selection/", "emulator/", "runtime/")

# The first folder that holds the file applies. The emulator checks the compiler, so the two must
# share nothing.
MAY_INCLUDE = {
    "include/": ("heddle/",),
    "examples/": ("heddle/", "examples/"),
    "support/": BASE,
    "graph/": (*BASE, "graph/"),
    "transforms/": (*BASE, "graph/", "transforms/"),
    "codegen/": (*BASE, "graph/", "codegen/"),
    "gemm/": (*BASE, "graph/", "gemm/"),
    "schedules/": (*BASE, "graph/", "codegen/", "schedules/"),
    "selection/": (*BASE, "graph/", "gemm/", "selection/"),
    "emulator/": (*BASE, "emulator/"),
    "runtime/": LIBRARY,
    "cli/": (*LIBRARY, "cli/", "bindings/preload/ledger.h"),
    "bindings/preload/": ("heddle/", "bindings/preload/"),
    "bindings/python/": ("heddle/", "bindings/python/"),
    "tests/": (*LIBRARY, "bindings/", "cli/", "tests/"),
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def faults_of(path: str) -> list[str]:
    folder = next((folder for folder in MAY_INCLUDE if path.startswith(folder)), None)
    if folder is None:
        return [f"{path}: no rule covers this folder"]
    faults = []
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if not include:
            continue
        bracket, header = include.groups()
        beside = Path(path).parent / header
        if bracket == '"' and beside.exists():
            header = str(beside)
        is_ours = bracket == '"' or Path(header).exists()
        if is_ours and (".." in header or not header.startswith(MAY_INCLUDE[folder])):
            allowed = ", ".join(MAY_INCLUDE[folder])
            faults.append(f"{path}:{number}: includes {header}; {folder} may use only {allowed}")
    return faults


def main() -> int:
    faults = [fault for path in sys.argv[1:] for fault in faults_of(path)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
