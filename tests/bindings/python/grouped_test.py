"""grouped_mm beside a loop over the groups."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise

import heddle
import torch
from products import (
    DEVICE,
    DTYPES,
    ON_GPU,
    ON_HOPPER,
    OnDevice,
    draw_size,
    exactly,
    gated,
    gradients,
    integers,
    operators_run,
    scales,
    scattered,
    trained,
)
from torch import Tensor

E4M3 = torch.float8_e4m3fn
DRAWS = 20 if ON_HOPPER else 120


def int32(values: Sequence[int]) -> Tensor:
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def looped(ends: Sequence[int], a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """Rows past the last end are zeros."""
    bias = a.new_zeros(len(ends), b.shape[-1]) if bias is None else bias
    groups = [slice(*pair) for pair in pairwise([0, *ends])]
    if b.dim() == 2:
        return torch.stack([a[:, group] @ b[group] for group in groups]) + bias[:, None]
    parts = [a[group] @ b[i] + bias[i] for i, group in enumerate(groups)]
    return torch.cat([*parts, a.new_zeros(len(a) - ends[-1], b.shape[-1])])


def ours(ends: Sequence[int], a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    return heddle.grouped_mm(a, b, int32(ends), bias=bias)


class Products(OnDevice):
    def test_each_dtype(self) -> None:
        ends = [3, 3, 4, 150]
        for dtype in DTYPES:
            a = integers(150, 40, dtype=dtype)
            for pair in ((a, integers(4, 24, 40, dtype=dtype).mT), (a.t(), a[:, :24])):
                result = ours(ends, *pair)
                self.assertEqual(result.dtype, dtype)
                self.assert_same(result, exactly(partial(looped, ends), *pair))

    def test_random_shapes_and_layouts(self) -> None:
        for seed in range(DRAWS):
            draw = random.Random(seed)
            ends = list(accumulate(draw_size(draw) for _ in range(draw.randint(1, 4))))
            t, m, n = ends[-1] + draw.choice([0, 3]), draw_size(draw), draw_size(draw)
            shapes = ((m, t), (t, n)) if seed % 2 else ((t, m), (len(ends), m, n))
            a, b, bias = (scattered(draw, *shape) for shape in (*shapes, (len(ends), n)))
            offs = int32(ends).repeat_interleave(2)[::2]
            kept = slice(None if seed % 2 else ends[-1])
            with self.subTest(seed=seed):
                self.assert_same(
                    heddle.grouped_mm(a, b, offs, bias=bias)[kept],
                    exactly(partial(looped, ends), a, b, bias)[kept],
                )

    def test_no_groups(self) -> None:
        a, b = trained((4, 8), (0, 8, 16))
        self.assertEqual(ours([], a, a.t()).shape, (0, 4, 4))
        self.assertEqual(ours([], a, b).count_nonzero(), 0)

    def test_it_agrees_with_pytorch(self) -> None:
        a, b, offs = integers(48, 32), integers(3, 16, 32).mT, int32([8, 8, 48])
        for pair in ((a, b), (a.t(), a)):
            self.assert_same(heddle.grouped_mm(*pair, offs), torch._grouped_mm(*pair, offs))

    def test_bad_ends_are_clamped(self) -> None:
        a, b = integers(20, 8), integers(4, 8, 16)
        for pair in ((a, b), (a.t(), a)):
            expected = exactly(partial(looped, [0, 9, 9, 20]), *pair)
            self.assert_same(ours([-5, 9, 2, 2**31 - 1], *pair), expected)
            wide = torch.tensor([3 - 2**32, 9, 2, 2**32 + 10], device=DEVICE)
            self.assert_same(heddle.grouped_mm(*pair, wide), expected)

    def test_usual_layouts_need_no_other_kernel(self) -> None:
        a, b, offs = integers(20, 8), integers(2, 8, 8), int32([4, 20])
        for pair in ((a, b), (a, b.mT), (a.t(), a)):
            names = operators_run(partial(heddle.grouped_mm, *pair, offs))
            self.assertFalse(names & {"aten::copy_", "aten::zero_"})

    def test_a_gate(self) -> None:
        ends = [5, 5, 20]
        tensors = trained((20, 16), (3, 16, 24), (3, 24), dtype=torch.float16)
        expected = gated(exactly(partial(looped, ends), *tensors), "oss", "interleaved")
        a, b, bias = tensors
        for has_gradients in (False, True):
            with torch.set_grad_enabled(has_gradients):
                result = heddle.grouped_mm(
                    a, b, int32(ends), bias=bias, gate="oss", gate_order="interleaved"
                )
            torch.testing.assert_close(result.cpu(), expected.half(), rtol=4e-3, atol=4e-3)

    def test_each_kind_of_scale(self) -> None:
        ends, offs = [5, 5, 32], int32([5, 5, 32])
        a, b = integers(32, 32, dtype=E4M3), integers(3, 32, 32, dtype=E4M3).mT
        for of_a, of_b in (
            (scales(32), scales(3, 32)),
            (scales(32, 2)[:, :1], scales(3, 1, 32)),
            (scales(), scales(3)),
            (scales(32), scales(1)),
        ):
            result = heddle.grouped_mm(a, b, offs, scale_a=of_a, scale_b=of_b)
            self.assertEqual(result.dtype, torch.bfloat16)
            scaled = a.float() * of_a.reshape(-1, 1), b.float() * of_b.view(len(of_b), 1, -1)
            self.assert_same(result, exactly(partial(looped, ends), *scaled))

        of_a, of_b = scales(3, 32), scales(3, 32)
        result = heddle.grouped_mm(
            a, b[0], offs, scale_a=of_a.flatten(), scale_b=of_b, out_dtype=torch.float32
        )
        self.assertEqual(result.dtype, torch.float32)
        factors = (of_a[:, :, None] * of_b[:, None]).cpu()
        self.assert_same(result, exactly(partial(looped, ends), a, b[0]) * factors)

    def test_a_graph_is_replayed_with_other_sizes(self) -> None:
        if not ON_GPU:
            self.skipTest("PyTorch has no GPU")
        a, b, offs = integers(200, 64), integers(3, 32, 64).mT, int32([0, 0, 0])
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = heddle.grouped_mm(a, b, offs), heddle.grouped_mm(a.t(), a, offs)
        for ends in ([1, 70, 200], [0, 200, 200]):
            offs.copy_(int32(ends))
            graph.replay()
            for result, pair in zip(results, ((a, b), (a.t(), a)), strict=True):
                self.assert_same(result, exactly(partial(looped, ends), *pair))

    def test_bad_input_names_its_cause(self) -> None:
        a, b, offs, one = integers(6, 8), integers(2, 8, 4), int32([1, 6]), scales()
        product = partial(heddle.grouped_mm, a, b)
        scaled = partial(heddle.grouped_mm, a.to(E4M3), b.to(E4M3), offs)
        cases: list[tuple[str, Callable[[], object]]] = [
            (r"must be \[T, K\] and \[E, K, N\]", lambda: heddle.grouped_mm(b, a, offs)),
            ("inner sizes", lambda: heddle.grouped_mm(a, b.mT, offs)),
            ("but b is float16", lambda: heddle.grouped_mm(a, b.half(), offs)),
            ("offs is int16, but must be int32 or int64", lambda: product(offs.short())),
            (r"offs is \[1\].* each group of b \[2, 8, 4\]", lambda: product(offs[:1])),
            (r"bias is \[4\], but must be \[2, 4\]", lambda: product(offs, bias=integers(4))),
            ("a is float8_e4m3fn", scaled),
            ("must be float8_e4m3fn or", lambda: product(offs, scale_a=one, scale_b=one)),
            (r"scale_a is \[5\].* or \[6\]", lambda: scaled(scale_a=scales(5), scale_b=one)),
            (r"scale_b is \[4, 2\].* \[2, 4\]", lambda: scaled(scale_a=one, scale_b=scales(4, 2))),
            ("1024 groups", lambda: heddle.grouped_mm(a.t(), a, int32([6] * 1025))),
        ]
        for words, call in cases:
            with self.subTest(words), self.assertRaisesRegex(RuntimeError, words):
                call()
        self.assertRaisesRegex(ValueError, "not the other", scaled, scale_a=one)
        self.assertRaisesRegex(ValueError, "without scales", product, offs, out_dtype=torch.half)


class Training(OnDevice):
    ends = (3, 3, 13)
    shapes = (((16, 8), (3, 8, 24), (3, 24)), ((8, 16), (16, 24), (3, 24)))

    def test_gradients(self) -> None:
        functions = partial(ours, self.ends), partial(looped, self.ends)
        for shapes in self.shapes:
            self.assert_same_gradients(*functions, trained(*shapes))
            for chosen in range(3):
                tensors = trained(*shapes)
                self.assert_same_gradients(
                    *functions,
                    [each if each is tensors[chosen] else each.detach() for each in tensors],
                )

    def test_a_weights_gradient_has_its_layout(self) -> None:
        a, weight = trained((16, 8), (3, 24, 8))
        self.assert_same_gradients(
            lambda a, weight: ours(self.ends, a, weight.mT),
            lambda a, weight: looped(self.ends, a, weight.mT),
            [a, weight],
        )
        result = ours(self.ends, a, weight.mT)
        self.assertTrue(gradients(result, torch.ones_like(result), [weight])[0].is_contiguous())

    def test_rows_past_the_last_end_reach_no_gradient(self) -> None:
        tensors, of_result = trained(*self.shapes[0]), integers(16, 24, largest=1)
        expected = gradients(exactly(partial(looped, self.ends), *tensors), of_result, tensors)
        tensors[0].detach()[13:] = of_result[13:] = torch.nan
        # PyTorch then fills new tensors with NaN.
        self.addCleanup(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True)
        result = ours(self.ends, *tensors)
        self.assertEqual(result[13:].count_nonzero(), 0)
        for pair in zip(gradients(result, of_result, tensors), expected, strict=True):
            self.assert_same(*pair)

    def test_second_derivatives(self) -> None:
        def of_b(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
            return lambda a, b: torch.autograd.grad(
                product(self.ends, a, b).square().sum(), b, create_graph=True
            )[0]

        tensors = trained((16, 8), (3, 8, 8), dtype=torch.float16)
        self.assert_same_gradients(of_b(ours), of_b(looped), tensors)

    def test_autocast(self) -> None:
        def autocast(*tensors: Tensor) -> Tensor:
            with torch.autocast(DEVICE, torch.bfloat16):
                result = ours(self.ends, *tensors)
                with torch.no_grad():
                    self.assertEqual(ours(self.ends, *tensors).dtype, torch.bfloat16)
            self.assertEqual(result.dtype, torch.bfloat16)
            return result

        tensors = trained(*self.shapes[0], dtype=torch.float32)
        self.assert_same_gradients(autocast, partial(looped, self.ends), tensors)

    def test_opcheck(self) -> None:
        operators, offs = torch.ops.heddle, int32([3, 3, 16])
        for shapes in self.shapes:
            a, b, bias = trained(*shapes)
            torch.library.opcheck(operators.grouped_mm, (a, b, int32(self.ends), bias, False))
            a, b = a.detach(), b.detach()
            torch.library.opcheck(operators.grouped_mm_inference, (a, b, offs, None, False, 1))
        scaled = (
            a.to(E4M3),
            b.to(E4M3),
            offs,
            None,
            False,
            scales(),
            scales(),
            torch.half,
            False,
            1,
        )
        checks = ("test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic")
        torch.library.opcheck(operators.scaled_grouped_mm_inference, scaled, test_utils=checks)

    def test_one_graph_serves_every_token_count(self) -> None:
        torch.compiler.reset()
        compiled = torch.compile(
            lambda a, b, offs: heddle.grouped_mm(a, b.mT, offs),
            fullgraph=True,
            dynamic=True,
            backend="aot_eager",
        )
        for ends, stance in (([2, 2, 4], "default"), ([0, 20, 39], "fail_on_recompile")):
            with torch.compiler.set_stance(stance):
                self.assert_same_gradients(
                    partial(compiled, offs=int32(ends)),
                    lambda a, b, ends=ends: looped(ends, a, b.mT),
                    trained((ends[-1] + 1, 8), (3, 24, 8)),
                )
