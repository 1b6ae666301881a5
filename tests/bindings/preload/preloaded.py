"""What the preload tests share. Each takes the command's path and the clients' folder."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HEDDLE = str(Path(sys.argv.pop(1)).resolve())
PROGRAMS = Path(sys.argv.pop(1)).resolve()
CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    status: int
    lines: list[str]  # that the program printed
    errors: str
    report: dict[str, Any]

    def reasons(self) -> list[str]:
        return [each["forwarded_for"] for each in self.report["outcomes"] if each["forwarded_for"]]


def run(program: Sequence[str | Path], *options: str | Path, **variables: str) -> Run:
    done = subprocess.run(
        [HEDDLE, "exec", "--json", *options, "--", *program],
        capture_output=True,
        text=True,
        env={**os.environ, **variables},
        check=False,
    )
    *lines, last = done.stdout.splitlines()
    return Run(done.returncode, lines, done.stderr, json.loads(last))


class WithClient(unittest.TestCase):
    """A case is the client's words. The client fails if a result is wrong."""

    client = PROGRAMS / "amd-client"

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, case: str, *options: str | Path, **variables: str) -> Run:
        return run([self.client, *case.split()], *options, **variables)

    def call_alone(self, case: str) -> tuple[int, list[str], str]:
        done = subprocess.run(
            [self.client, *case.split()], capture_output=True, text=True, check=True
        )
        return done.returncode, done.stdout.splitlines(), done.stderr

    def call_each(self, cases: Sequence[str], *options: str) -> dict[str, Run]:
        with ThreadPoolExecutor(CORES) as pool:
            return dict(
                zip(cases, pool.map(lambda case: self.call(case, *options), cases), strict=True)
            )

    def expect(self, done: Run, served: int, forwarded: int = 0) -> None:
        self.assertEqual((done.status, done.errors), (0, ""), done)
        counts = done.report["served"], done.report["forwarded"]
        self.assertEqual(counts, (served, forwarded), done)

    def expect_served(self, cases: Sequence[str], *options: str) -> None:
        for case, done in self.call_each(cases, *options).items():
            with self.subTest(case):
                self.expect(done, served=1)
                self.assertEqual(done.lines, [])
                self.assertEqual(len(done.report["verified"]), "--verify" in options)
                self.assertFalse(any(each["library_status"] for each in done.report["verified"]))

    def expect_forwarded(self, reasons: Mapping[str, str]) -> None:
        """The program prints what it does without Heddle: its status, and the stand-in's calls."""
        with ThreadPoolExecutor(CORES) as pool:
            alone = dict(zip(reasons, pool.map(self.call_alone, reasons), strict=True))
        for case, done in self.call_each(list(reasons)).items():
            with self.subTest(case):
                self.assertEqual((done.report["served"], done.report["forwarded"]), (0, 1), done)
                self.assertIn(reasons[case], done.reasons()[0])
                self.assertEqual((done.status, done.lines, done.errors), alone[case])
