#!/usr/bin/env python3
"""Calls to hipBLASLt and rocBLAS, over the stand-ins for them and for HIP."""

import unittest

from preloaded import PROGRAMS, WithClient, run

DEEP = "m=16 n=8 k=8192 d_type=f32"  # it takes a split sum, and so a workspace
REACHED = "stand-in 100100 multiplies"


class Served(WithClient):
    def test_hipblaslt(self) -> None:
        self.expect_served(
            [
                "transposed=",
                "transposed=b type=f16 d_type=f32 alpha=2 beta=-1 padding=3",
                "transposed=ab batch=3 beta=1 in_place=1 padding=8",
                "type=f32 offset=1",
                "type=f32 compute=xf32",
                "type=f64 alpha=0.5 beta=2",
                "type=i8 d_type=i32 alpha=3 beta=-2",
                "default_bias=bf16 activation=relu",
                "bias=f32 activation=gelu alpha=0.125",
                "activation=swish alpha=0.125",
                "activation=sigmoid alpha=0.125",
                "activation=clamp bias=bf16",
                "alpha_vector=1 beta=1",
                "type=f8 d_type=f16 scale=scalar alpha_vector=1",
                "on_device=1 alpha=2",
                "type=f8 b_type=bf8 d_type=f32 scale=scalar default_bias=bf16",
                "type=f8 d_type=f8 scale=vector scale_d=1 default_bias=f16",
                "type=bf8 scale=scalar scaled=b scale_c=1 beta=2",
                "type=f4 b_type=f6 d_type=bf16 scale=block k=128",
                "attribute=100 bytes=4 value=14",  # A is multiplied as the bf16 that it is
                "attribute=2 bytes=2 value=2",  # the library refuses it, so there is no ReLU
                f"{DEEP} workspace=1048576",
                DEEP,
            ]
        )

    def test_training(self) -> None:
        cases = [
            "aux=bf16 activation=gelu bias=f32 alpha=0.125 padding=3",
            "aux=f32 activation=relu batch=2 beta=1 in_place=1",
            "gradient=d aux=bf16 activation=relu default_bias=bf16 offset=1",
            "gradient=d aux=bf16 activation=gelu bias=f32 alpha=0.125",
            "gradient=d aux=f16 activation=gelu type=f16 batch=3",
            "gradient=a transposed=b default_bias=bf16",
            "gradient=b transposed=b bias=f32 n=80 beta=1 in_place=1",
            "amax=1 type=f8 d_type=f8 scale=scalar scale_d=1",
        ]
        self.expect_served(cases)
        for case, done in self.call_each(cases, "--verify").items():
            with self.subTest(case):
                self.expect(done, served=1)

    def test_rocblas(self) -> None:
        self.expect_served(
            [
                "routine=ex transposed=b alpha=2 beta=3 padding=5",
                "routine=ex type=f16 compute=f16 alpha=0.5 beta=1 in_place=0",
                "routine=ex type=i8 d_type=i32",
                "routine=strided_ex batch=3 beta=1 in_place=0",
                "routine=typed type=f32 math=1 beta=2",
                "routine=strided_typed type=f64 batch=2 transposed=",
                f"routine=ex {DEEP}",
                "routine=ex on_device=1 alpha=2",
                "routine=ex type=i8 d_type=i32 on_device=1 alpha=-3 beta=2",
                "routine=strided_typed type=f64 batch=2 on_device=1 beta=0.5",
            ]
        )


class Forwarded(WithClient):
    def test_what_is_not_understood(self) -> None:
        self.expect_forwarded(
            {
                "attribute=104 bytes=4 value=1": "an attribute that Heddle does not know",
                "aux=bf16 activation=gelu attribute=9 bytes=8": "narrow or scaled",
                "gradient=a bias=f32 batch=2": "bias gradient in a batch",
                "attribute=2 bytes=4 value=2048": "an epilogue that Heddle does not know",
                "attribute=100 bytes=4 value=28": "converted",
                "attribute=102 bytes=4 value=1 activation=swish": "other than clamp",
                "attribute=32 bytes=4 value=4 type=f8 d_type=f16 scale=scalar": "scale mode",
                "row_major=abcd m=32 k=32 unchecked=1": "row order",
                "scale=scalar": "more than 8 bits",
                "type=f8 d_type=f16 scale=vector batch=2": "in a batch",
                "type=f8_fnuz d_type=f16": "types",
                "b_type=f16": "types",
                "k=0 beta=2": "empty",
                "routine=ex algorithm=1": "that the program chose",
                "routine=ex math=2": "math mode",
                "routine=batched_ex": "arrays of pointers",
                "routine=ex type=f16 compute=f16 on_device=1": "f16 alpha",
                "routine=strided_ex batch=2 math=2 beta=1 in_place=0": "math mode",
                "routine=typed type=f32 math=2 beta=1": "math mode",
                "routine=strided_typed type=f64 batch=2 math=2": "math mode",
            }
        )

    def test_what_heddle_refuses(self) -> None:
        self.expect_forwarded({"type=f4 d_type=f16 k=33": "Heddle refuses it: "})

    def test_an_error_is_the_librarys(self) -> None:
        self.expect_forwarded({"short_ld=1": "invalid", "routine=ex short_ld=1": "invalid"})
        self.assertEqual(self.call("short_ld=1").lines, [REACHED, "status 3"])

    def test_another_gpu(self) -> None:
        done = self.call("", FAKE_HIP_ARCH="gfx942")
        self.expect(done, served=0, forwarded=1)
        self.assertIn("gfx942", done.reasons()[0])

    def test_each_copy_of_the_library_keeps_its_own_callers(self) -> None:
        modules = [PROGRAMS / f"libclient-{name}.so" for name in ("old", "new")]
        done = run([PROGRAMS / "loader", *modules])
        self.expect(done, served=1, forwarded=1)
        self.assertEqual(done.lines, ["stand-in 1200 multiplies"])
        self.assertIn("version", done.reasons()[0])


class Programs(WithClient):
    def test_threads_on_two_gpus(self) -> None:
        self.expect(self.call("threads=6 gpus=2 calls=4 beta=1"), served=24)

    def test_threads_that_share_a_stream_and_so_its_workspace(self) -> None:
        self.expect(self.call(f"routine=ex {DEEP} threads=4 one_stream=1 calls=3"), served=12)

    def test_only_four_streams_get_a_workspace(self) -> None:
        done = self.call(f"routine=ex {DEEP} threads=6")
        self.expect(done, served=4, forwarded=2)
        self.assertIn("no workspace", done.reasons()[0])

    def test_children(self) -> None:
        self.expect(self.call("children=1"), served=3)

    def test_the_first_call_may_be_captured(self) -> None:
        self.expect_served(["capture=1", f"capture=1 {DEEP} workspace=1048576"])

    def test_a_graph_gets_no_workspace_of_ours(self) -> None:
        self.expect_forwarded({f"capture=1 routine=ex {DEEP} unchecked=1": "no workspace"})


if __name__ == "__main__":
    unittest.main()
