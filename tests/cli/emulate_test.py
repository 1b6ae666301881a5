#!/usr/bin/env python3
"""Usage: emulate_test.py HEDDLE KERNELS. Tries `heddle emulate` on the kernels that clang built."""

import json
import struct
import subprocess
import sys
import unittest
from pathlib import Path

from command import HEDDLE, InFolder

KERNELS = Path(sys.argv.pop(1)).resolve()
REDUCE = "--kernel reduce --grid 2 --block 256"


class Emulate(InFolder):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "values").write_bytes(struct.pack("512i", *range(512)))
        (self.folder / "k.co").symlink_to(KERNELS)

    def emulate(self, options: str, specs: str = "") -> subprocess.CompletedProcess[str]:
        arguments = [f"--arg={spec}" for spec in specs.split()]
        command = [HEDDLE, "emulate", *options.split(), *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def test_writes_its_outputs(self) -> None:
        run = self.emulate(f"k.co {REDUCE} --json", "in:values zero:8 out:a:b:12 i32:2")
        report = json.loads(run.stdout)
        self.assertEqual((run.returncode, report["findings"], report["warnings"]), (0, [], []))
        totals = struct.unpack("3i", (self.folder / "a:b").read_bytes())
        self.assertEqual(totals, (2, sum(range(512)), 511))

    def test_a_finding_is_status_1(self) -> None:
        run = self.emulate(f"k.co {REDUCE} --json", "in:values zero:8 zero:11 i32:2")
        (finding,) = json.loads(run.stdout)["findings"]
        self.assertEqual((run.returncode, finding["kind"]), (1, "out-of-bounds"))
        self.assertIn(f"{finding['address']:#x} `global_atomic_smax", finding["message"])
        self.assertIn("4 bytes at offset 8 of an allocation of 11", finding["message"])

    def test_bad_input_is_status_2_and_named(self) -> None:
        (self.folder / "short").write_bytes(KERNELS.read_bytes()[:5000])
        for options, specs, cause in [
            (f"short {REDUCE}", "", "truncated"),
            (f"values {REDUCE}", "", "no ELF file"),
            (f"absent {REDUCE}", "", "cannot read absent"),
            ("k.co --kernel sum --grid 1 --block 1", "", "no kernel 'sum'"),
            ("k.co --kernel reduce --block 1", "", "--grid is missing"),
            (f"k.co {REDUCE}", "in:values zero:8", "none gives argument 3"),
            (f"k.co {REDUCE}", "in:absent", "cannot read absent"),
            (f"k.co {REDUCE}", "i32:1", "argument 1 is a pointer of 8"),
            (f"k.co {REDUCE}", "out:file", "expected in:FILE"),
            (f"k.co {REDUCE}", "zero:1 zero:1 zero:1 i32:1 i32:1", "takes only 4 arguments"),
            (f"k.co {REDUCE}", "size=i32:1", "no argument of that name"),
        ]:
            with self.subTest(options=options, specs=specs):
                run = self.emulate(options, specs)
                self.assertEqual(run.returncode, 2)
                self.assertIn(cause, run.stderr)


unittest.main()
