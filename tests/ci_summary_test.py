#!/usr/bin/env python3
"""CI fails on a skip that the machine does not excuse."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SUMMARY = Path(__file__).resolve().parent.parent / ".ci/summary.py"


def passes(result: str, output: str, *, has_shared: bool = False) -> bool:
    with tempfile.TemporaryDirectory() as parent:
        logs = Path(parent, "checkout/build/meson-logs")
        logs.mkdir(parents=True)
        if has_shared:
            Path(parent, "shared").mkdir()
        entry = {"name": "suite", "result": result, "stdout": output}
        (logs / "testlog.json").write_text(json.dumps(entry))
        command = [sys.executable, str(SUMMARY), "--strict", "build"]
        run = subprocess.run(command, cwd=logs.parents[1], capture_output=True, check=False)
        assert not run.stderr, run.stderr
        return run.returncode == 0


def criterion(reason: str) -> str:
    return f"[SKIP] a::b: {reason}\n[====] Synthesis: Tested: 3 | Passing: 3 | Failing: 0\n"


class Skips(unittest.TestCase):
    def test_are_excused_only_while_their_cause_holds(self) -> None:
        for result, output in ("OK", criterion("../shared is absent")), ("SKIP", "no ../shared/x"):
            self.assertTrue(passes(result, output))
            self.assertFalse(passes(result, output, has_shared=True))

    def test_with_another_reason_fail(self) -> None:
        self.assertFalse(passes("OK", criterion("it needs Python's ml_dtypes")))
        self.assertFalse(passes("SKIP", "valgrind is not installed"))
        self.assertFalse(passes("OK", "Ran 2 tests\n\nOK (skipped=1)\n"))
        self.assertTrue(passes("OK", "Ran 2 tests\n\nOK\n"))


if __name__ == "__main__":
    unittest.main()
