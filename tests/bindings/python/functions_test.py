"""linear, matmul and scaled_mm beside their PyTorch namesakes."""

import itertools
import random
import unittest
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import heddle
import torch
import torch.nn.functional as F
from products import (
    DTYPES,
    HOST,
    ON_GPU,
    ON_HOPPER,
    OnDevice,
    draw_size,
    exactly,
    integers,
    operators_run,
    scales,
    scattered,
)
from torch import Tensor

E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2


def broadcastable(draw: random.Random, shape: list[int]) -> list[int]:
    return [draw.choice([size, size, 1]) for size in shape[draw.randint(0, len(shape)) :]]


# An NVIDIA kernel takes fifty times as long to compile, and most draws need a new one.
DRAWS = 60 if ON_HOPPER else 400


class Linear(OnDevice):
    def test_each_dtype_with_and_without_a_bias(self) -> None:
        for dtype, has_bias in itertools.product(DTYPES, (False, True)):
            x, weight = integers(2, 5, 72, dtype=dtype), integers(40, 72, dtype=dtype)
            bias = integers(40, dtype=dtype) if has_bias else None
            result = heddle.linear(x, weight, bias)
            self.assertEqual((result.dtype, result.device), (dtype, x.device))
            self.assert_same(result, exactly(F.linear, x, weight, bias))

    def test_random_shapes_and_layouts(self) -> None:
        for seed in range(DRAWS):
            draw = random.Random(seed)
            leading = [draw_size(draw) for _ in range(draw.randint(0, 3))]
            outputs = [draw_size(draw)] if draw.random() < 0.9 else []
            k = draw_size(draw)
            x, weight = scattered(draw, *leading, k), scattered(draw, *outputs, k)
            bias = scattered(draw, *draw.choice([outputs, broadcastable(draw, leading + outputs)]))
            with self.subTest(seed=seed):
                result = heddle.linear(x, weight, bias)
                self.assert_same(
                    result, exactly(lambda x, w, b: F.linear(x, w) + b, x, weight, bias)
                )
                self.assertTrue(result.is_contiguous())

    def test_activations_with_and_without_gradients(self) -> None:
        functions: dict[heddle.Activation, Callable[[Tensor], Tensor]] = {
            "relu": F.relu,
            "gelu": partial(F.gelu, approximate="tanh"),
            "silu": F.silu,
        }
        x, weight, bias = (
            integers(*shape, dtype=torch.float16) for shape in ((9, 8), (24, 8), (24,))
        )
        for (name, function), trained in itertools.product(functions.items(), (False, True)):
            result = heddle.linear(x, weight.requires_grad_(trained), bias, activation=name)
            expected = function(exactly(F.linear, x, weight, bias))
            torch.testing.assert_close(result.cpu(), expected.half())

    def test_a_deep_product_takes_a_workspace(self) -> None:
        x, weight = integers(4, 8192, largest=1), integers(32, 8192, largest=1)
        self.assert_same(heddle.linear(x, weight), exactly(F.linear, x, weight))
        with torch.profiler.profile(activities=HOST, profile_memory=True) as profile:
            heddle.linear(x, weight)
        events = profile.profiler.kineto_results.events()
        self.assertEqual(sum(event.nbytes() > 0 for event in events), 2)

    def test_usual_layouts_are_not_copied(self) -> None:
        x, weight = integers(4, 6, 32), integers(16, 32)
        for left, right in (
            (x[:, -1:], weight[4:12]),
            (x[..., 8:24], weight[:, :16]),
            (x[0].t(), weight[:6].t()),
        ):
            self.assertNotIn("aten::copy_", operators_run(partial(heddle.linear, left, right)))

    def test_a_lazily_negated_tensor(self) -> None:
        x, weight = integers(3, 8), integers(8, 8)
        self.assert_same(heddle.linear(x._neg_view(), weight), exactly(F.linear, -x, weight))

    def test_no_argument_is_leaked_even_by_a_failure(self) -> None:
        for k in (8, 9):
            tensors = [integers(3, 16)[:, ::2], integers(4, k), integers(4)]
            storages = [weakref.ref(each.untyped_storage()) for each in tensors]
            try:
                storages.append(weakref.ref(heddle.linear(*tensors).untyped_storage()))
            except RuntimeError:
                self.assertEqual(k, 9)
            tensors.clear()
            self.assertFalse(any(storage() is not None for storage in storages))

    def test_threads(self) -> None:
        weight = integers(32, 2048, largest=1)
        inputs = [integers(1 + i % 5, 2048, largest=1) for i in range(32)]
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(partial(heddle.linear, weight=weight), inputs))
        for x, result in zip(inputs, results, strict=True):
            self.assert_same(result, exactly(F.linear, x, weight))


class Matmul(OnDevice):
    def test_random_shapes_and_layouts(self) -> None:
        for seed in range(DRAWS):
            draw = random.Random(seed)
            batch = [draw.choice([0, *[1, 2, 3] * 8]) for _ in range(3)]
            m, n, k = (draw_size(draw) for _ in range(3))
            a_shape = [*broadcastable(draw, batch), m, k] if draw.random() < 0.85 else [k]
            b_shape = [*broadcastable(draw, batch), k, n] if draw.random() < 0.85 else [k]
            a, b = scattered(draw, *a_shape), scattered(draw, *b_shape)
            with self.subTest(seed=seed):
                self.assert_same(heddle.matmul(a, b), exactly(torch.matmul, a, b))

    def test_attention_heads_are_read_where_they_lie(self) -> None:
        queries, keys = (integers(1, 24, 4, 16).transpose(1, 2) for _ in range(2))
        self.assert_same(heddle.matmul(queries, keys.mT), exactly(torch.matmul, queries, keys.mT))
        self.assertNotIn("aten::copy_", operators_run(lambda: heddle.matmul(queries, keys.mT)))


def scaled_product(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor, bias: Tensor | None) -> Tensor:
    return a @ b * of_a * of_b + (0 if bias is None else bias)


class ScaledMm(OnDevice):
    def test_each_kind_of_scale(self) -> None:
        # Square, so that scales that changed sides would still fit.
        a, b = integers(32, 64, dtype=E4M3), integers(32, 64, dtype=E4M3).t()
        for of_a, of_b in (
            (scales(), scales(1)),
            (scales(1, 1), scales(1, 32)),
            (scales(32, 1), scales(1, 32)),
            (scales(32, 3)[:, 1:2], scales(1, 33)[:, 1:]),
            (scales(1, 1).expand(32, 1), scales(4)[3]),
        ):
            result = heddle.scaled_mm(a, b, of_a, of_b)
            self.assertEqual(result.dtype, torch.bfloat16)
            self.assert_same(result, exactly(scaled_product, a, b, of_a, of_b, None))

    def test_types_layouts_and_sizes(self) -> None:
        for (t, k, n), a_type, out_dtype in (
            ((5, 37, 19), E5M2, torch.float32),
            ((1, 16, 16), E4M3, torch.float16),
            ((16, 16, 16), E4M3, E5M2),
            ((0, 16, 16), E4M3, torch.bfloat16),
            ((3, 0, 16), E4M3, torch.bfloat16),
        ):
            a, b = integers(t, k, dtype=a_type), integers(k, n, dtype=E4M3)
            tensors = (a, b, scales(t, 1), scales(1, n), integers(n))
            result = heddle.scaled_mm(*tensors, out_dtype)
            self.assertEqual(result.dtype, out_dtype)
            self.assert_same(result, exactly(scaled_product, *tensors))

    def test_it_agrees_with_pytorch(self) -> None:
        a, b = integers(16, 64, dtype=E4M3), integers(32, 64, dtype=E4M3).t()
        of_a, of_b, bias = scales(), scales(), integers(32)
        self.assert_same(
            heddle.scaled_mm(a, b, of_a, of_b, bias),
            torch._scaled_mm(a, b, of_a, of_b, bias, out_dtype=torch.bfloat16),
        )


class Refusals(OnDevice):
    def test_bad_input_names_its_cause(self) -> None:
        x, weight, one = integers(3, 8), integers(4, 8), scales()
        a, b = x.to(E4M3), weight.to(E4M3).t()
        cases: list[tuple[str, Callable[[], object]]] = [
            (r"x \[3, 8\] and the weight \[8, 4\].*inner", lambda: heddle.linear(x, weight.t())),
            ("x is bfloat16, but the weight is float16", lambda: heddle.linear(x, weight.half())),
            ("but the bias is float32", lambda: heddle.linear(x, weight, scales(4))),
            (r"bias \[5\] cannot be .* \[3, 4\]", lambda: heddle.linear(x, weight, integers(5))),
            ("one or two dimensions", lambda: heddle.linear(x, weight[None])),
            ("at least one dimension", lambda: heddle.matmul(x[0, 0], x)),
            ("a is int64", lambda: heddle.matmul(x.long(), x.long().t())),
            ("batches", lambda: heddle.matmul(integers(2, 3, 8), integers(3, 8, 4))),
            ("Sparse", lambda: heddle.linear(x.to_sparse(), weight)),
            ("Tensor.*list", lambda: heddle.linear([1.0], weight)),
            ("the weight must be a dense", lambda: heddle.linear(x, None)),
            ("a is bfloat16 and b is float8_e4m3fn", lambda: heddle.scaled_mm(x, b, one, one)),
            ("matrices", lambda: heddle.scaled_mm(a[None], b, one, one)),
            (r"scale_a is \[3\].* \[3, 1\]", lambda: heddle.scaled_mm(a, b, scales(3), one)),
            (r"scale_b is \[4, 1\].* \[1, 4\]", lambda: heddle.scaled_mm(a, b, one, scales(4, 1))),
            ("scale_b is float16", lambda: heddle.scaled_mm(a, b, one, one.half())),
            ("out_dtype is int32", lambda: heddle.scaled_mm(a, b, one, one, None, torch.int32)),
            ("(?i)fnuz", lambda: heddle.scaled_mm(a.view(torch.float8_e4m3fnuz), b, one, one)),
        ]
        for words, call in cases:
            with self.subTest(words), self.assertRaisesRegex(RuntimeError, words):
                call()
        with self.assertRaisesRegex(ValueError, "'tanh', not None, 'relu'"):
            heddle.linear(x, weight, activation="tanh")  # type: ignore[arg-type]

    def test_a_result_that_cannot_fit_is_out_of_memory(self) -> None:
        column = integers(1, 1).expand(2**28, 1)
        with self.assertRaisesRegex(torch.OutOfMemoryError, "no room for the result"):
            heddle.linear(column, column)


class Emulator(unittest.TestCase):
    def test_cpu_tensors_are_refused_outside_it(self) -> None:
        x = torch.ones(2, 2)
        with self.assertRaises(KeyError), heddle.emulator():
            with heddle.emulator():
                pass
            if not ON_GPU:  # a build for NVIDIA GPUs alone has no emulator
                self.assertEqual(heddle.matmul(x, x).tolist(), [[2, 2], [2, 2]])
            raise KeyError
        for tensor in (x, x[:0]):
            with self.assertRaisesRegex(RuntimeError, r"on the CPU.*heddle\.emulator\(\)"):
                heddle.linear(tensor, x)
