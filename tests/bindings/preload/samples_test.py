#!/usr/bin/env python3
"""hipBLASLt's own samples, over the real library and the fake HIP.

HEDDLE_HIPBLASLT names a folder with Debian's packages unpacked in it; docs/preload.md lists them.
That build has no kernels for gfx950, so the stand-in lies between the preload library and the real
one. It answers the heuristic, and is what --verify compares the results with.
"""

import os
import sys
import unittest
from pathlib import Path

from preloaded import HEDDLE, PROGRAMS, run

ROOT = Path(os.environ.get("HEDDLE_HIPBLASLT", ""))
LIBRARIES = ROOT / "usr/lib/x86_64-linux-gnu"
FAKE_HIP = Path(HEDDLE).parents[1] / "tests/runtime/devices/fake_hip/rocm6"

# Those that multiply through the C API alone, with the reason if they are forwarded.
SAMPLES = {
    "gemm": None,
    "gemm_batched": None,
    "gemm_bias": None,
    "gemm_swish_bias": None,
    "gemm_with_TF32": None,
    "gemm_amax": "types",
    "gemm_amax_with_scale": "types",
    "gemm_attr_tciA_tciB": "converted",
    "gemm_bgradb": None,
    "gemm_dgelu_bgrad": None,
    "gemm_gelu_aux_bias": None,
    "gemm_mix_precision": "types",
    "gemm_with_scale_a_b": "types",
}


class Samples(unittest.TestCase):
    def test_each(self) -> None:
        loader: list[str | Path] = [
            LIBRARIES / "ld-linux-x86-64.so.2",
            "--library-path",
            f"{FAKE_HIP}:{LIBRARIES}",
        ]
        loader += ["--preload", PROGRAMS / "libhipblaslt-new.so"]
        for name, reason in SAMPLES.items():
            with self.subTest(name):
                sample = ROOT / f"usr/libexec/hipblaslt-samples/sample_hipblaslt_{name}"
                done = run([*loader, sample], "--verify")
                self.assertEqual(done.status, 0, done)
                self.assertNotIn("breaks a rule", done.errors)
                if reason:
                    self.assertEqual(done.report["served"], 0)
                    self.assertIn(reason, done.reasons()[0])
                else:
                    self.assertEqual(done.reasons(), [])
                    self.assertEqual([each["differs"] for each in done.report["verified"]], [False])


if __name__ == "__main__":
    if "HEDDLE_HIPBLASLT" not in os.environ:
        print("HEDDLE_HIPBLASLT names no folder with hipBLASLt and its samples")
        sys.exit(77)
    unittest.main()
