#!/usr/bin/env python3
"""Usage: estimate_test.py HEDDLE CLANG_KERNELS. Tests `heddle estimate` as a user runs it."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

HEDDLE, KERNELS = sys.argv[1:]
TRANSPOSE = [KERNELS, "--kernel", "transpose", "--grid", "1", "--block", "64"]
TENSORS = ["--arg", "zero:1024", "--arg", "zero:1024"]


def run(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([HEDDLE, "estimate", *words], capture_output=True, text=True, check=False)


class Estimate(unittest.TestCase):
    def answer(self, *words: str) -> dict[str, Any]:
        result = run(*words, "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return dict(json.loads(result.stdout))

    def test_says_that_it_is_modelled(self) -> None:
        answer = self.answer(*TRANSPOSE, *TENSORS)
        self.assertTrue(answer["modelled"])
        self.assertGreater(answer["cycles"], answer["launch_latency_cycles"])
        self.assertEqual(answer["loop_mfma_busy"], 0)
        text = run(*TRANSPOSE, *TENSORS).stdout
        self.assertIn(f"Modelled, not measured: {answer['cycles']} cycles", text)

    def test_lists_every_instruction(self) -> None:
        launch = self.answer(*TRANSPOSE, *TENSORS, "--instructions")["launches"][0]
        self.assertEqual(launch["instructions"][-1]["text"], "s_endpgm")
        listed = sum(sum(line["cycles"].values()) for line in launch["instructions"])
        self.assertAlmostEqual(listed, sum(launch["wave_cycles"].values()), delta=1)

    def test_writes_a_timeline(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "timeline.json"
            self.answer(*TRANSPOSE, *TENSORS, "--timeline", str(path))
            events = json.loads(path.read_text())["traceEvents"]
        self.assertIn("modelled", events[0]["args"]["name"])
        slices = {event["name"] for event in events if event["ph"] == "X" and event["dur"] > 0}
        self.assertLessEqual({"memory wait", "s_endpgm"}, slices)

    def test_does_not_wait_for_other_workgroups(self) -> None:
        relay = [KERNELS, "--kernel", "relay", "--grid", "8", "--block", "64"]
        self.assertLess(self.answer(*relay, *TENSORS, "--arg", "i32:8")["cycles"], 20000)

    def test_a_problem_is_the_sum_of_its_launches(self) -> None:
        problem = ["-m", "1024", "-n", "1024", "-k", "8192", "--transA", "T", "-r", "bf16_r"]
        answer = self.answer(*problem, "--tile", "256x256x64", "--split-k", "4")
        product, reduction = answer["launches"]
        self.assertAlmostEqual(answer["cycles"], product["cycles"] + reduction["cycles"], delta=1)
        self.assertEqual(product["matrix_cycles"], 1024 * 1024 * 8192 // (256 * 2048))
        self.assertEqual(answer["loop_mfma_busy"], product["loop"]["mfma_busy"])

    def test_an_empty_problem_takes_no_time(self) -> None:
        self.assertEqual(self.answer("-m", "0")["cycles"], 0)

    def test_refuses_bad_input(self) -> None:
        for words, cause in [
            (TRANSPOSE, "--arg is missing"),
            ([KERNELS, "--kernel", "absent", "--grid", "1", "--block", "64"], "absent"),
            ([KERNELS, "--kernel", "transpose", "--block", "64"], "--grid"),
            ([__file__, "--grid", "1", "--block", "64"], "estimate_test.py"),
            (["--grid", "1"], "OBJECT"),
            ([*TRANSPOSE, *TENSORS, "--timeline", "/absent/timeline.json"], "/absent"),
        ]:
            with self.subTest(cause):
                result = run(*words)
                self.assertEqual(result.returncode, 2)
                self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
