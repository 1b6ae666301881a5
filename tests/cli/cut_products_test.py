#!/usr/bin/env python3
"""Usage: cut_products_test.py HEDDLE FAKE_HIP_FOLDER DIFFERENTIAL. Right kernels must pass on a GPU
that loses bits of small floats' products, as gfx950 does."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

from command import InFolder

FAKE_HIP, DIFFERENTIAL = (str(Path(sys.argv.pop(1)).resolve()) for _ in range(2))
PROBLEM = "-m 48 -n 40 --transA T --d_type f32_r --device hip"


class CutProducts(InFolder):
    def setUp(self) -> None:
        super().setUp()
        os.environ.update(LD_LIBRARY_PATH=FAKE_HIP, FAKE_HIP_PRODUCT_BITS="13")

    def test_run_passes_although_the_results_differ(self) -> None:
        for options in (
            "-r f8_r -k 32",
            "-r f8_r -k 1024",
            "-r bf8_r -k 128 --initialization norm_dist --mfma 32",
            "-r bf8_r --b_type f4_r -k 256 --scaleA 3 --scaleB 3",
            "-r bf6_r -k 256 --initialization norm_dist",
        ):
            with self.subTest(options):
                for bits in ("0", "12", "13"):
                    os.environ["FAKE_HIP_PRODUCT_BITS"] = bits
                    self.call(f"run {PROBLEM} {options} --out d{bits}")
                whole, cut = ((self.folder / name).read_bytes() for name in ("d0", "d12"))
                self.assertNotEqual(whole, cut)

    def test_a_gpu_that_keeps_far_fewer_bits_fails(self) -> None:
        os.environ["FAKE_HIP_PRODUCT_BITS"] = "7"
        self.assertIn(b"results are wrong", self.call(f"run {PROBLEM} -r f8_r -k 32", 1).stderr)

    def test_tune_keeps_its_winner(self) -> None:
        line = f"tune {PROBLEM} -r f8_r -k 128 -i 1 -j 0 -o tuned.yaml --json"
        self.assertTrue(json.loads(self.call(line).stdout)["ok"])

    def test_the_differential_test_passes(self) -> None:
        options = "--device hip --count 40 --without f64,f32,xf32,f16,bf16,i8,fp4,long,sparse,batch"
        run = subprocess.run([DIFFERENTIAL, *options.split()], capture_output=True, check=False)
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)


if __name__ == "__main__":
    unittest.main()
