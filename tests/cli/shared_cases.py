#!/usr/bin/env python3
"""Usage: shared_cases.py HEDDLE FOLDER. Runs the cases of one folder through the command."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

SKIPPED = 77
Fields = dict[str, Any]


def answer(*command: str | Path) -> Fields:
    run = subprocess.run([*command, "--json"], capture_output=True, check=False)
    return {**json.loads(run.stdout), "exit": run.returncode}


def graph_holds(heddle: str, path: Path, expected: Fields) -> bool:
    got = answer(heddle, "graph", path, "--pass", expected["pass"])
    return got["exit"] == 0 and all(
        sorted(got[key]) == sorted(expected[key]) for key in ("nodes", "edges")
    )


def schedule_holds(heddle: str, path: Path, expected: Fields) -> bool:
    got = answer(heddle, "schedule", "check", path)
    return expected.items() <= got.items() and got["exit"] == int(expected["verdict"] != "valid")


def main(heddle: str, kind: str) -> int:
    folder = Path("../shared/cases") / kind
    if not folder.is_dir():
        print(f"skipped: there is no {folder}")
        return SKIPPED
    holds = {"graphs": graph_holds, "schedules": schedule_holds}[kind]
    cases = json.loads((folder / "expected.json").read_text())
    failed = [name for name, fields in cases.items() if not holds(heddle, folder / name, fields)]
    print(f"{len(cases) - len(failed)} of {len(cases)} cases hold", *failed)
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
