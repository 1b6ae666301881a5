#!/usr/bin/env python3
"""Usage: manual_test.py HEDDLE [--rewrite]. Runs the example of docs/schedules.md.

Each command must print what the page shows. With --rewrite the page gets what they print now; then
see that its prose still holds."""

import difflib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/schedules.md"
# A command, and what follows it in its block.
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
END = "-- end of output --\n"


def outputs_of(commands: list[str], heddle: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{heddle.parent}:{os.environ['PATH']}"
        run = subprocess.run(
            ["bash", "-c", "".join(f"{command}\necho '{END[:-1]}'\n" for command in commands)],
            cwd=folder,
            env=os.environ | {"PATH": path, "XDG_CACHE_HOME": folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=True,
        )
    return run.stdout.split(END)


def main() -> int:
    page = PAGE.read_text()
    commands = [command for command, _ in COMMAND.findall(page)]
    assert any("schedule check" in command for command in commands)
    outputs = iter(outputs_of(commands, Path(sys.argv[1]).resolve()))
    true_page = COMMAND.sub(lambda match: f"$ {match[1]}\n{next(outputs)}", page)
    if "--rewrite" in sys.argv:
        PAGE.write_text(true_page)
        return 0
    shown, printed = page.splitlines(keepends=True), true_page.splitlines(keepends=True)
    sys.stdout.writelines(difflib.unified_diff(shown, printed, "the page", "what is printed"))
    return int(page != true_page)


if __name__ == "__main__":
    sys.exit(main())
