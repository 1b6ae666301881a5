#!/usr/bin/env python3
"""Usage: selftest_test.py HEDDLE FAKE_HIP_FOLDER. `selftest` on the emulator, on a fake GPU, and on
fake GPUs that each get one fact wrong."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

PROBES = "launch lane wait buffer memory lds mfma number"

# The checks to run, the one that must fail, its instruction, and how the GPU misreads the code.
WRONG_GPUS = [
    # v_permlane16_swap as v_permlane32_swap
    ("launch lane", "lane-swap", "v_permlane16_swap_b32", "FE01FE00,7E00B200,7E00B400"),
    # v_minimum3_f32 as v_min3_f32, which drops NaN
    ("number-min number-widen", "number-min-max", "v_minimum3_f32", "FFFF0000,D2A80000,D1D00000"),
    # fp4 to f16, in place of bf16
    (
        "number-widen number-scaled",
        "number-scaled-widen",
        "v_cvt_scalef32_pk_bf16_fp4",
        "FFFF0000,D2510000,D2500000",
    ),
    # ds_read_b64_tr_b8 as ds_read_b64_tr_b4
    ("lds", "lds-transpose", "ds_read_b64_tr_b8", "FFFFFFFF,D9C40000,D9C00000"),
    # A's scale always from the low half of its register
    ("mfma-layout mfma-scales", "mfma-scales", "op_sel_hi:[1,0,0]", "FFFFFFFF,08024320,00024320"),
    # 16 more bytes of buffer than the descriptor gives
    ("buffer-range buffer-mask", "buffer-range", "buffer_store_dwordx4", "FFFFFFFF,DF0,E00"),
]


class Selftest(unittest.TestCase):
    heddle = fake_hip = ""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def answer(self, line: str, status: int = 0, **environment: str) -> dict[str, Any]:
        run = subprocess.run(
            [self.heddle, "selftest", "--json", *line.split()],
            capture_output=True,
            cwd=self.folder,
            env=os.environ | {"LD_LIBRARY_PATH": self.fake_hip} | environment,
            check=False,
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return dict(json.loads(run.stdout))

    def report(self, name: str = "heddle-selftest.txt") -> str:
        return (self.folder / name).read_text()

    def test_the_emulator_passes_and_is_not_called_hardware(self) -> None:
        answer = self.answer(f"--device emu {PROBES} gemm time-1024")
        self.assertEqual((answer["ok"], answer["device"], answer["hardware"]), (True, "emu", False))
        self.assertGreater(sum(check.get("probes", 0) for check in answer["checks"]), 250)
        self.assertIsNone(answer["checks"][-1]["measured_us"])
        self.assertGreater(answer["checks"][-1]["modelled_us"], 0)
        self.assertIn("NO GPU", self.report())
        self.assertIn("not measured", self.report())
        self.assertTrue(self.report().endswith("Passed on the emulator, not on hardware.\n"))

    def test_a_gpu_is_found_and_timed(self) -> None:
        answer = self.answer("launch wait lds gemm-split-k time-launch -o mine")
        self.assertEqual((answer["ok"], answer["device"], answer["hardware"]), (True, "hip", True))
        # The fake's launches take a millisecond each.
        self.assertAlmostEqual(answer["checks"][-1]["measured_us"], 1000)
        self.assertIn("Fake GPU", self.report("mine"))
        self.assertIn("measured 1000.00 us", self.report("mine"))

    def test_a_wrong_fact_is_named(self) -> None:
        for checks, name, instruction, misreads in WRONG_GPUS:
            with self.subTest(name):
                answer = self.answer(checks, 1, FAKE_HIP_MISREADS=misreads)
                failed = [check for check in answer["checks"] if not check["ok"]]
                self.assertEqual([check["name"] for check in failed], [name])
                self.assertIn(instruction, failed[0]["faults"])
                self.assertRegex(failed[0]["faults"], "GPU: (lane|byte) .*; emulator: as expected")
                self.assertIn(failed[0]["faults"], self.report())
                self.assertTrue(self.report().endswith(f"FAILED on the GPU: {name}\n"))

    def test_a_wrong_gemm_is_named(self) -> None:
        bf16_as_f16 = "FFFF0000,D2680000,D2670000"  # in v_cvt_pk_*_f32
        answer = self.answer("gemm-gelu gemm-f64", 1, FAKE_HIP_MISREADS=bf16_as_f16)
        verdicts = {check["name"]: check["ok"] for check in answer["checks"]}
        self.assertEqual(verdicts, {"gemm-f64": True, "gemm-gelu": False})
        self.assertIn("results are wrong", self.report())

    def test_a_gpu_that_cuts_products_passes_and_its_bits_are_counted(self) -> None:
        checks = "mfma gemm-f8 gemm-mx"
        for bits, counted in (("0", 23), ("13", 13), ("12", 12)):
            answer = self.answer(checks, FAKE_HIP_PRODUCT_BITS=bits)
            (found,) = (check["bits"] for check in answer["checks"] if "bits" in check)
            self.assertEqual(list(found.values()), [counted, 23, 23] * 2)
            self.assertIn(f"{counted} of 23 bits survive on the GPU", self.report())

    def test_a_gpu_that_cuts_more_than_is_allowed_for_fails(self) -> None:
        (check,) = self.answer("mfma-bits", 1, FAKE_HIP_PRODUCT_BITS="11")["checks"]
        self.assertIn("GPU: 11 bits survive, not the 12", check["faults"])

    def test_bad_input_leaves_an_earlier_report_alone(self) -> None:
        (self.folder / "heddle-selftest.txt").write_text("earlier")
        self.assertIn("'mfam'", self.answer("launch mfam", 2)["error"])
        self.assertFalse(self.answer("--device hip:5", 2)["ok"])
        self.assertIn("cannot write", self.answer("launch -o no/such", 2)["error"])
        self.assertEqual(self.report(), "earlier")


if __name__ == "__main__":
    Selftest.heddle, Selftest.fake_hip = (str(Path(path).resolve()) for path in sys.argv[1:3])
    unittest.main(argv=sys.argv[:1])
