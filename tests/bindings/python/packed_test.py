"""Scales of blocks and packed weights, beside products of the values that they stand for."""

import io
import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import heddle
import torch
import torch.nn.functional as F
from products import DEVICE, OnDevice, exactly, gated, integers, scales
from torch import Tensor

E4M3 = torch.float8_e4m3fn
FP4 = (0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6)

Made = tuple[heddle.PackedWeight, Tensor]  # and its values


def bytes_below(end: int, *shape: int) -> Tensor:
    return torch.randint(end, shape, dtype=torch.uint8).to(DEVICE)


def spread(blocks: Tensor, rows: int, length: int, like: Tensor) -> Tensor:
    whole = blocks.float().repeat_interleave(rows, -2).repeat_interleave(length, -1)
    return whole[..., : like.shape[-2], : like.shape[-1]]


def int4(*shape: int, group: int = 32, has_zeros: bool = True) -> Made:
    codes, groups = bytes_below(16, *shape), (*shape[:-1], -(-shape[-1] // group))
    factors, zeros = (scales(*groups) / 8).half(), bytes_below(17, *groups) if has_zeros else None
    offsets = 8 if zeros is None else spread(zeros, 1, group, codes)
    return (
        heddle.int4_weight(codes, factors, zeros, group_size=group if shape[-1] % group else None),
        (codes.float() - offsets) * spread(factors, 1, group, codes),
    )


def mxfp4(*shape: int) -> Made:
    codes, exponents = bytes_below(16, *shape), 123 + bytes_below(4, *shape[:-1], shape[-1] // 32)
    blocks = (codes[..., ::2] + 16 * codes[..., 1::2]).unflatten(-1, (-1, 16))
    factors = spread(2 ** (exponents.float() - 127), 1, 32, codes)
    return heddle.mxfp4_weight(blocks, exponents), torch.tensor(FP4).to(DEVICE)[
        codes.int()
    ] * factors


def fp8(*shape: int) -> Made:
    codes = integers(*shape, dtype=E4M3)
    factors = scales(*shape[:-2], *(-(-size // 128) for size in shape[-2:])) / 8
    return heddle.fp8_weight(codes, factors), codes.float() * spread(factors, 128, 128, codes)


KINDS: tuple[Callable[..., Made], ...] = (int4, mxfp4, fp8)


def tokens(*shape: int, dtype: torch.dtype = torch.float16) -> Tensor:
    """fp8 holds them exactly: each 128 have a largest value of 448 times a power of two."""
    x = integers(*shape, dtype=dtype)
    x[..., ::128] = 3.5
    return x


def as_fp8_holds(x: Tensor) -> Tensor:
    blocks = x.float().unflatten(-1, (-1, 128))
    factors = blocks.abs().amax(-1, keepdim=True).clamp(min=1e-4) / 448
    return ((blocks / factors).to(E4M3).float() * factors).flatten(-2)


class BlockScales(OnDevice):
    def test_scaled_mm_with_each_layout(self) -> None:
        a, b = integers(5, 320, dtype=E4M3), integers(200, 320, dtype=E4M3)
        for of_a, of_b, rows in (
            (scales(5, 3), scales(3, 2), 128),
            (scales(3, 8)[:, :5].t(), scales(2, 4)[:, :3].t(), 128),
            (scales(5, 6)[:, ::2], scales(3, 200), 1),
            (scales(1, 1).expand(5, 3), scales(200, 3).t(), 1),
        ):
            values = a.float() * spread(of_a, 1, 128, a), b.float() * spread(of_b.t(), rows, 128, b)
            self.assert_same(heddle.scaled_mm(a, b.t(), of_a, of_b), exactly(F.linear, *values))

    def test_grouped_mm(self) -> None:
        a, b = integers(9, 256, dtype=E4M3), integers(3, 136, 256, dtype=E4M3)
        offs, of_a = torch.tensor([2, 2, 9], dtype=torch.int32).to(DEVICE), scales(9, 2)
        for of_b in (scales(3, 2, 2), scales(3, 2, 2).mT, scales(2, 2).expand(3, 2, 2)):
            x, weights = a.float() * spread(of_a, 1, 128, a), b.float() * spread(of_b, 128, 128, b)
            self.assert_same(
                heddle.grouped_mm(a, b.mT, offs, scale_a=of_a, scale_b=of_b.mT),
                exactly(lambda x, w: torch.cat([x[:2] @ w[0].t(), x[2:] @ w[2].t()]), x, weights),
            )

    def test_other_shapes_are_refused(self) -> None:
        a = integers(4, 256, dtype=E4M3)
        with self.assertRaisesRegex(RuntimeError, r"scale_a is \[4, 3\].*\[T, K/128\]"):
            heddle.scaled_mm(a, a.t(), scales(4, 3), scales(2, 1))


class Weights(OnDevice):
    def test_linear(self) -> None:
        for kind, dtype in itertools.product(KINDS, (torch.float16, torch.bfloat16)):
            (weight, values), x = kind(136, 288), tokens(2, 3, 288, dtype=dtype)
            bias = integers(136, dtype=dtype)
            with self.subTest(format=weight.format, dtype=dtype):
                self.assertEqual(weight.shape, values.shape)
                self.assert_same(weight.dequantize(), values)
                result = heddle.linear(x, weight, bias)
                self.assertEqual(result.dtype, dtype)
                self.assert_same(result, exactly(F.linear, x, values, bias))

    def test_each_group_size(self) -> None:
        for k, group in ((128, 64), (256, 128), (512, 256), (192, 96), (200, 200), (176, 128)):
            (weight, values), x = int4(24, k, group=group, has_zeros=k != 256), tokens(3, k)
            with self.subTest(k=k, group=group):
                self.assert_same(heddle.linear(x, weight), exactly(F.linear, x, values))

    def test_strided_and_empty_tokens(self) -> None:
        for kind in KINDS:
            weight, values = kind(16, 256)
            for x in (tokens(4, 256).t().contiguous().t(), tokens(256), tokens(0, 256)):
                self.assert_same(heddle.linear(x, weight), exactly(F.linear, x, values))

    def test_tokens_that_meet_fp8_are_quantised(self) -> None:
        (weight, values), x = fp8(32, 256), torch.randn(7, 256).to(DEVICE)
        x[0, :128] = 0
        expected = exactly(F.linear, as_fp8_holds(x), values)
        torch.testing.assert_close(
            heddle.linear(x, weight).cpu(), expected.float(), atol=0.01, rtol=0
        )

    def test_groups_with_a_gate(self) -> None:
        offs = torch.tensor([2, 2, 9], dtype=torch.int32).to(DEVICE)
        for kind in KINDS:
            (weight, values), x = kind(3, 256, 256), tokens(9, 256)
            outputs = exactly(
                lambda x, w: torch.cat([x[:2] @ w[0].t(), x[2:] @ w[2].t()]), x, values
            )
            result = heddle.grouped_mm(x, weight, offs, gate="silu")
            torch.testing.assert_close(result.cpu(), gated(outputs, "silu").half())

    def test_moe(self) -> None:
        def plain(*shape: int) -> tuple[Tensor, Tensor]:
            return (integers(*shape, dtype=torch.float16) / 8,) * 2

        for (up, down), count in itertools.product(
            [*zip(KINDS, KINDS, strict=True), (plain, fp8), (fp8, int4)], (1, 40)
        ):
            (w13, of_w13), (w2, of_w2), x = (
                up(4, 256, 256),
                down(4, 256, 128),
                tokens(count, 256) / 8,
            )
            ids, weights = torch.randint(4, (count, 2)).to(DEVICE), torch.rand(count, 2).to(DEVICE)
            hidden = gated(torch.einsum("tcik,tk->tci", of_w13[ids].float(), x.float()), "silu")
            hidden = as_fp8_holds(hidden) if down is fp8 else hidden
            expected = torch.einsum("tcki,tci,tc->tk", of_w2[ids], hidden, weights)
            with self.subTest(up=up.__name__, down=down.__name__, tokens=count):
                error = (heddle.moe(x, w13, w2, ids, weights) - expected).norm() / expected.norm()
                self.assertLess(error, 2 * torch.finfo(torch.float16).eps)

    def test_autocast_compiling_and_gradients(self) -> None:
        def function(x: Tensor, weight: heddle.PackedWeight) -> Tensor:
            with torch.autocast(DEVICE, torch.bfloat16):
                return heddle.linear(x, weight)

        for kind in KINDS:
            torch.compiler.reset()
            compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
            (weight, values), x = kind(16, 128), tokens(5, 128, dtype=torch.float32)
            self.assertEqual(compiled(x, weight).dtype, torch.bfloat16)
            self.assert_same(compiled(x, weight), exactly(F.linear, x, values))
            with self.assertRaisesRegex(NotImplementedError, "no derivative"):
                function(x.requires_grad_(), weight).sum().backward()

    def test_opcheck(self) -> None:
        operators, x = torch.ops.heddle, tokens(3, 64)
        offs, weights = torch.tensor([1, 3], dtype=torch.int32).to(DEVICE), scales(3, 1)
        codes, packing = heddle._packed.as_arguments(int4(2, 64, 64)[0])
        first = (packing[0][0], packing[1][0], *packing[2:])  # type: ignore[index]
        torch.library.opcheck(operators.packed_linear, (*first, x, codes[0], None, False, 0, 1))
        torch.library.opcheck(operators.packed_grouped_mm, (*packing, x, codes, offs, None, False))
        layer = (x, codes, codes, None, None, offs.new_ones(3, 1), weights, False)
        torch.library.opcheck(operators.moe, (*packing, *packing, *layer))

    def test_it_can_be_saved_and_moved(self) -> None:
        (weight, values), file = int4(8, 64), io.BytesIO()
        torch.save(weight.to("cpu"), file)
        file.seek(0)
        self.assert_same(torch.load(file).to(DEVICE).dequantize(), values)

    def test_a_mismatch_is_an_error(self) -> None:
        weight, x = int4(8, 64)[0], tokens(2, 64)
        linear = partial(heddle.linear, x)
        cases: list[tuple[str, Callable[[], object]]] = [
            (r"x \[2, 32\] and the weight \[8, 64\]", lambda: heddle.linear(x[:, :32], weight)),
            ("int4, so x must be bfloat16 or float16", lambda: heddle.linear(x.float(), weight)),
            (
                r"blocks of 1x64, but its scales are \[8, 2\]",
                lambda: linear(replace(weight, block=64)),
            ),
            (
                "scales is float16, but must be uint8",
                lambda: linear(replace(weight, format="mxfp4")),
            ),
            (r"zero points \[8, 32\]", lambda: linear(replace(weight, zeros=weight.codes))),
            ("the weight is uint8", lambda: linear(weight.codes)),
            ("one or two dimensions", lambda: linear(int4(2, 8, 64)[0])),
            (r"must be \[E, N, K\]", lambda: heddle.grouped_mm(x, weight, x[0].int())),
        ]
        for words, call in cases:
            with self.subTest(words), self.assertRaisesRegex(RuntimeError, words):
                call()

    def test_bad_tensors_are_refused(self) -> None:
        codes, factors = bytes_below(16, 8, 96), scales(8, 3)
        cases: list[tuple[str, Callable[[], object]]] = [
            ("codes is torch.int8", lambda: heddle.int4_weight(codes.char(), factors)),
            ("above 15", lambda: heddle.int4_weight(codes + 1, factors)),
            ("a group has 48 values", lambda: heddle.int4_weight(codes, factors[:, :2])),
            ("5 scales do not divide", lambda: heddle.int4_weight(codes, scales(8, 5))),
            (r"scales is \[7, 3\].* \[8, 3\]", lambda: heddle.int4_weight(codes, factors[1:])),
            (r"zeros is \[8, 96\]", lambda: heddle.int4_weight(codes, factors, codes)),
            ("above 16", lambda: heddle.int4_weight(codes, factors, codes[:, :3] + 17)),
            (r"must be \[8, 3, 16\]", lambda: heddle.mxfp4_weight(codes, codes[:, :3])),
            (r"must be \[1, 1\]", lambda: heddle.fp8_weight(codes.view(E4M3), factors)),
        ]
        for words, call in cases:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                call()
