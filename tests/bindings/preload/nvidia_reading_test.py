#!/usr/bin/env python3
"""How calls to cuBLASLt and cuBLAS are read. Without a GPU they are forwarded, but still recorded."""

import re
import sys
import unittest

from preloaded import PROGRAMS, WithClient

PLAIN = (
    "function: matmul, M: 48, N: 32, K: 64, batch_count: 1, transA: T, transB: N, alpha: 1, beta: 0, "
    "a_type: bf16_r, lda: 64, b_type: bf16_r, ldb: 64, c_type: bf16_r, ldc: 48, d_type: bf16_r, "
    "ldd: 48, compute_type: f32_r, workspace: 0, call_count: 1"
)


def fields(text: str) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+): ([\w.-]+)", text))


def types(name: str, matrices: str = "abcd") -> str:
    return " ".join(f"{matrix}_type: {name}_r" for matrix in matrices)


class WithoutAGpu(WithClient):
    client = PROGRAMS / "nvidia-client-without-gpu"

    def test_problems(self) -> None:
        strides = "stride_a: 3104 stride_b: 2080 stride_c: 1568 stride_d: 1568"
        cases = {
            "workspace=4096": "workspace: 4096",
            "transposed=b alpha=2 beta=-1": "transA: N transB: T lda: 48 ldb: 32 alpha: 2 beta: -1",
            "batch=3": f"batch_count: 3 {strides}",
            "row_major=b": "transB: T ldb: 32",
            "row_major=abcd": "M: 32 N: 48 transA: N transB: T lda: 32 ldb: 48 ldc: 32 ldd: 32",
            "row_major=cd": "M: 32 N: 48 ldc: 32 ldd: 32",
            "bias=f32 activation=gelu": "bias_vector: true bias_type: f32_r activation_type: gelu",
            "type=f8 c_type=f16 d_type=f8 scale=vector scale_d=1 fast=1 default_bias=f16": (
                f"{types('f8')} c_type: f16_r scaleA: 2 scaleB: 2 scaleD: 1 "
                "fast-accumulation: true bias_vector: true bias_type: f16_r"
            ),
            "type=f8 scale=scalar scaled=b scale_c=1": f"{types('f8')} scaleB: 1 scaleC: 1",
            "aux=f32 activation=gelu amax=1": (
                "activation_type: gelu use_e: true aux_type: f32_r lde: 48 stride_e: 0 amaxD: true"
            ),
            "gradient=b bias=f32": "gradient: true bias_vector: true bias_type: f32_r bias_source: b",
            "routine=ex on_device=1": "device-alpha: true device-beta: true beta: 1 c_equal_d: true",
            "routine=ex workspace=4096 beta=1": "workspace: 4096 beta: 1 c_equal_d: true",
            "routine=ex type=f16 compute=f16 alpha=0.5": f"{types('f16')} alpha: 0.5",
            "routine=strided_ex batch=3": f"batch_count: 3 {strides}",
            "routine=typed type=f32 math=3": f"{types('f32')} compute_type: xf32_r",
            "routine=strided_typed type=f64": f"{types('f64')} compute_type: f64_r",
        }
        log = self.folder / "log"
        for case, changes in cases.items():
            with self.subTest(case):
                done = self.call(f"{case} unchecked=1", "--record", log)
                self.expect(done, served=0, forwarded=1)
                self.assertEqual(done.lines, [done.report["outcomes"][0]["routine"]])
                self.assertEqual(fields(log.read_text()), fields(PLAIN) | fields(changes))

    def test_reasons(self) -> None:
        reasons = {
            "aux=bf16 activation=relu": "matrix of bits",
            "attribute=10 bytes=8 value=48": "a bias for each matrix",
            "attribute=6 bytes=4 value=0": "an attribute that Heddle does not know",
            "row_major=cd default_bias=bf16": "row-major D",
            "row_major=c": "invalid",
            "alpha_vector=1": "pointer mode",
            "routine=ex algorithm=999": "that the program chose",
            "routine=batched_ex": "arrays of pointers",
        }
        self.expect_forwarded({f"{case} unchecked=1": why for case, why in reasons.items()})


if __name__ == "__main__":
    if not WithoutAGpu.client.exists():
        print("The build found no CUDA toolkit of 12.9 or later")
        sys.exit(77)
    unittest.main()
