#!/usr/bin/env python3
"""heddle exec itself: its summary, its options, and how it stands in for the program."""

import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

from preloaded import HEDDLE, WithClient

PRELOAD = Path(HEDDLE).parents[1] / "packaging/libheddle-preload.so"


def heddle(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([HEDDLE, *words], capture_output=True, text=True, check=False)


class Summary(WithClient):
    def test_it_counts_by_reason_on_standard_error(self) -> None:
        done = heddle("exec", "--", self.client, "children=1", "routine=batched_ex")
        self.assertEqual(done.returncode, 0)
        self.assertNotIn("heddle", done.stdout)
        self.assertIn("served 1 of 3 GEMM calls (33.3%), and forwarded 2\n", done.stderr)
        self.assertIn(" 2  rocblas_gemm_batched_ex: forwarded: arrays of pointers\n", done.stderr)
        self.assertIn(" 1  hipblasLtMatmul: served\n", done.stderr)

    def test_it_says_when_there_was_no_call(self) -> None:
        self.assertIn("no GEMM call was seen", heddle("exec", "--", self.client, "calls=0").stderr)

    def test_it_counts_the_kernels_that_were_compiled(self) -> None:
        runs = [self.call("calls=2", XDG_CACHE_HOME=str(self.folder)) for _ in range(2)]
        self.assertEqual([each.report["kernels_compiled"] for each in runs], [1, 0])

    def test_the_library_alone_serves_and_prints_nothing(self) -> None:
        variables = {**os.environ, "LD_PRELOAD": str(PRELOAD)}
        output = subprocess.check_output([self.client], env=variables, stderr=subprocess.STDOUT)
        self.assertEqual(output, b"")


class Endings(WithClient):
    def test_the_exit_status_is_the_programs(self) -> None:
        done = self.call("exit=42")
        self.assertEqual((done.status, done.report["served"]), (42, 1))

    def test_a_signal_reaches_the_program_whose_calls_still_count(self) -> None:
        command = [HEDDLE, "exec", "--", str(self.client), "pause=1"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout
            self.assertEqual(process.stdout.readline(), b"pausing\n")
            process.terminate()
            self.assertIn(b"served 1 of 1", process.communicate()[1])
        self.assertEqual(process.returncode, -signal.SIGTERM)

    def test_a_missing_program(self) -> None:
        done = heddle("exec", "--", self.folder / "absent")
        self.assertEqual(done.returncode, 127)
        self.assertRegex(done.stderr, r"\Aheddle: cannot run .*absent: No such file[^\n]*\n\Z")

    def test_bad_options_are_refused_before_the_program_starts(self) -> None:
        damaged = self.folder / "damaged.yaml"
        damaged.write_text("- [")
        cases: list[tuple[list[str | Path], str]] = [
            ([], "put -- before the program"),
            (["--logic", damaged, "--"], "damaged.yaml"),
            (["--override", damaged, "--"], "damaged.yaml"),
            (["--override", self.folder / "absent.csv", "--"], "absent.csv"),
            (["--record", self.folder / "absent/log", "--"], "cannot write"),
        ]
        for options, message in cases:
            done = heddle("exec", *options, self.client, "routine=batched_ex")
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(message, done.stderr)
        self.assertIn("usage", heddle("exec", "--").stderr)


class Tuning(WithClient):
    def test_what_is_recorded_and_tuned_is_then_used(self) -> None:
        log = self.folder / "log"
        for case, option, name in [
            ("batch=2 beta=1 in_place=1 padding=4 offset=2 workspace=4096", "--logic", "a.yaml"),
            (
                "type=f8 d_type=f8 scale=vector scale_d=1 bias=f16 activation=clamp",
                "--logic",
                "b.yaml",
            ),
            ("aux=f32 activation=gelu bias=bf16 amax=1 padding=8", "--logic", "d.yaml"),
            ("gradient=d aux=bf16 activation=relu bias=f32 on_device=1", "--logic", "e.yaml"),
            ("gradient=b bias=f32 alpha_vector=1", "--logic", "f.yaml"),
            ("routine=ex transposed=b alpha=3", "--override", "c.csv"),
        ]:
            with self.subTest(case):
                self.assertEqual(self.call(f"{case} calls=3", "--record", log).report["tuned"], 0)
                timed = heddle("bench", "--log", log, "--device", "emu", "--json")
                self.assertEqual(
                    [each["calls"] for each in json.loads(timed.stdout)["results"]], [3]
                )
                file = self.folder / name
                tuned = heddle(
                    "tune", "--log", log, "--device", "emu", "--candidates", "2", "-o", file
                )
                self.assertEqual(tuned.returncode, 0, tuned.stderr)
                done = self.call(case, option, file)
                self.expect(done, served=1)
                self.assertEqual(done.report["tuned"], 1)

    def test_a_call_that_heddle_cannot_run_is_not_recorded(self) -> None:
        log = self.folder / "log"
        self.expect(self.call("type=f4 d_type=f16 k=33", "--record", log), served=0, forwarded=1)
        self.assertEqual(log.read_text(), "")


class Verifying(WithClient):
    def test_it_samples_and_leaves_the_programs_results_alone(self) -> None:
        done = self.call("routine=strided_ex batch=2 padding=3 beta=1 calls=11", "--verify")
        self.expect(done, served=11)
        (problem,) = done.report["verified"]
        self.assertEqual((problem["samples"], problem["difference"]), (2, 0))
        # On the fake GPU, each launch takes a millisecond, and the stand-in launches nothing.
        self.assertEqual((problem["heddle_us"], problem["library_us"]), (1000, 0))

    def test_a_difference_fails_the_command(self) -> None:
        for case in (
            "",
            "type=i8 d_type=i32",
            "amax=1 beta=1 in_place=1",
            "aux=bf16 activation=relu",
            "gradient=b default_bias=bf16",
        ):
            done = self.call(case, "--verify", STAND_IN_FAULT="wrong")
            self.assertEqual((done.status, done.report["verified"][0]["differs"]), (1, True))
            self.assertNotIn("client:", done.errors)

    def test_it_reports_a_call_that_only_heddle_takes(self) -> None:
        done = self.call("", "--verify", STAND_IN_FAULT="refuse")
        self.expect(done, served=1)
        self.assertEqual(done.report["verified"][0]["library_status"], 7)

    def test_it_leaves_a_capture_alone(self) -> None:
        done = self.call("capture=1", "--verify")
        self.expect(done, served=1)
        self.assertEqual(done.report["verified"], [])


if __name__ == "__main__":
    unittest.main()
