#!/usr/bin/env python3
"""Calls to the real cuBLASLt and cuBLAS, on a Hopper GPU. Each served one is also verified."""

import sys
import unittest
from pathlib import Path

from preloaded import PROGRAMS, WithClient

DEEP = "m=64 n=16 k=32768 d_type=f32"  # it takes a split sum, and so a workspace
FP8 = "type=f8 d_type=bf16"


class OnHopper(WithClient):
    client = PROGRAMS / "nvidia-client"

    def test_served(self) -> None:
        self.expect_served(
            [
                "transposed=b type=f16 d_type=f32 alpha=2 beta=-1 padding=3",
                "transposed=ab batch=3 beta=1 in_place=1 padding=8",
                "row_major=abcd beta=1",
                "row_major=b transposed=",
                "row_major=acd transposed=b batch=2 beta=1",
                "default_bias=bf16 activation=relu",
                "default_bias=bf16 activation=gelu alpha=0.125",
                "type=f8 b_type=bf8 d_type=f32 scale=scalar default_bias=bf16",
                "type=f8 c_type=f16 d_type=f8 scale=scalar scale_d=1 default_bias=f16 beta=1",
                "type=f8 c_type=bf16 d_type=f8 default_bias=bf16",
                f"{FP8} scale=vector bias=bf16 fast=1",
                f"{DEEP} workspace=4194304",
                "type=f8 c_type=f16 d_type=f8 amax=1",
                "aux=bf16 activation=gelu default_bias=bf16 alpha=0.125",
                "gradient=d aux=bf16 activation=gelu alpha=0.125 transposed= m=128 n=128",
                "gradient=b transposed=b default_bias=bf16",
                "on_device=1 alpha=2",
                "routine=typed type=f32 beta=1",
                "routine=strided_typed type=f64 batch=2 on_device=1",
                "routine=ex type=i8 d_type=i32",
                "routine=ex transposed=b alpha=2 beta=3 offset=1 math=16 algorithm=99",
                "routine=ex type=f16 compute=f16 alpha=0.5 beta=1",
                "routine=strided_ex batch=3 beta=1",
                f"routine=ex {DEEP}",
            ],
            "--verify",
            "--serve-slower",
        )

    def test_forwarded(self) -> None:
        self.expect_forwarded(
            {
                "attribute=15 bytes=4 value=64": "multiprocessors",
                "attribute=5 bytes=4 value=1 unchecked=1": "an attribute that Heddle does not know",
                "alpha_vector=1 beta=1": "pointer mode",
                "routine=ex transposed=b m=512 n=512 k=1024": "would be slower",
                "routine=typed type=f64 m=512 n=512 k=1024": "would be slower",
                f"{FP8} transposed=b": "invalid",
                "routine=ex short_ld=1": "invalid",
                "routine=ex math=2": "math mode",
                "routine=batched_ex": "arrays of pointers",
                "routine=strided_ex batch=2 math=2 beta=1": "math mode",
                "routine=typed type=f32 beta=1 math=2": "math mode",
                "routine=strided_typed type=f64 batch=2 math=2": "math mode",
                f"routine=ex {DEEP} capture=1": "no workspace",
            }
        )

    def test_programs(self) -> None:
        served = {
            "capture=1": 1,
            f"capture=1 routine=ex {DEEP} workspace=4194304": 1,
            "threads=6 calls=4 beta=1": 24,
            f"routine=ex {DEEP} threads=4 one_stream=1 calls=3": 12,
            "children=1": 3,
            f"routine=ex {DEEP} reset=1": 2,
        }
        for case, done in self.call_each(list(served), "--serve-slower").items():
            with self.subTest(case):
                self.expect(done, served[case])


if __name__ == "__main__":
    if not Path("/dev/nvidiactl").exists():
        print("CUDA finds no NVIDIA GPU")
        sys.exit(77)
    if not OnHopper.client.exists():
        print("The build found no CUDA toolkit of 12.9 or later")
        sys.exit(77)
    unittest.main()
