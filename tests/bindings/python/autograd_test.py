"""Gradients, autocast, torch.compile and PyTorch's own checks of an operator."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from functools import partial

import heddle
import torch
import torch.nn.functional as F
from products import DEVICE, DTYPES, OnDevice, exactly, gradients, integers, operators_run, trained
from torch import Tensor
from torch.autograd import forward_ad

ACTIVATIONS: dict[heddle.Activation, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


class Gradients(OnDevice):
    def test_linear(self) -> None:
        for shapes in (
            ((2, 4, 8), (16, 8), (16,)),
            ((8,), (16, 8), (1,)),
            ((4, 8), (16, 8), (4, 16)),
            ((2, 4, 8), (8,)),
            ((0, 8), (16, 8), (16,)),
            ((4, 0), (16, 0)),
        ):
            with self.subTest(shapes):
                self.assert_same_gradients(heddle.linear, F.linear, trained(*shapes))

    def test_any_one_tensor_may_be_the_only_one_trained(self) -> None:
        for chosen in range(3):
            tensors = trained((8, 8), (16, 8), (16,))
            for i, tensor in enumerate(tensors):
                tensor.requires_grad_(i == chosen)
            self.assert_same_gradients(
                lambda *each: heddle.linear(*each, activation="relu"),
                lambda *each: F.linear(*each).relu(),
                tensors,
            )

    def test_activations(self) -> None:
        for activation, shapes, dtype in itertools.product(
            ACTIVATIONS,
            (
                ((2, 70, 8), (24, 8), (24,)),
                ((5, 8), (3, 8)),
                ((4, 8), (16, 8), (4, 16)),
                ((2, 4, 8), (8,), ()),
                ((0, 8), (16, 8), (16,)),
                ((4, 0), (16, 0), (16,)),
            ),
            DTYPES,
        ):
            with self.subTest(activation=activation, shapes=shapes, dtype=dtype):
                tensors = trained(*shapes, dtype=dtype)
                result = heddle.linear(*tensors, activation=activation)
                with torch.no_grad():
                    self.assert_same(result, heddle.linear(*tensors, activation=activation))
                expected = ACTIVATIONS[activation](exactly(F.linear, *tensors))
                of_result = integers(*result.shape, largest=1)
                self.assert_near(
                    gradients(result, of_result, tensors), gradients(expected, of_result, tensors)
                )

    def assert_near(self, results: Sequence[Tensor], expected: Sequence[Tensor]) -> None:
        for result, wanted in zip(results, expected, strict=True):
            self.assertEqual(result.shape, wanted.shape)
            error = (result.double() - wanted.double()).norm()
            size = wanted.double().norm().clamp(min=1)  # terms of about 1 may cancel
            self.assertLessEqual(error, 8 * torch.finfo(result.dtype).eps * size)

    def test_second_derivatives_of_activations(self) -> None:
        def second(result: Tensor, tensors: list[Tensor]) -> tuple[Tensor, ...]:
            firsts = torch.autograd.grad(result.square().sum(), tensors, create_graph=True)
            return tuple(torch.autograd.grad(sum(each.square().sum() for each in firsts), tensors))

        for activation, function in ACTIVATIONS.items():
            tensors = trained((8, 8), (16, 8), (16,), dtype=torch.float32)
            self.assert_near(
                second(heddle.linear(*tensors, activation=activation), tensors),
                second(function(exactly(F.linear, *tensors)), tensors),
            )

    def test_the_activations_and_the_biass_gradients_are_fused(self) -> None:
        for activation in (None, *ACTIVATIONS):
            result = heddle.linear(*trained((8, 8), (16, 8), (16,)), activation=activation)
            names = operators_run(partial(result.backward, torch.ones_like(result)))
            separate = ("sum", "mul", "threshold_backward", "gelu_backward")
            self.assertFalse(names & {f"aten::{name}" for name in separate})

    def test_matmul(self) -> None:
        for shapes in itertools.product(
            ((8,), (16, 8), (2, 1, 16, 8)), ((8,), (8, 24), (1, 8, 24), (3, 8, 24))
        ):
            with self.subTest(shapes):
                self.assert_same_gradients(heddle.matmul, torch.matmul, trained(*shapes))

    def test_through_vmap(self) -> None:
        weight = integers(16, 8)
        mapped = torch.vmap(partial(heddle.linear, weight=weight))
        self.assert_same_gradients(mapped, lambda x: x @ weight.t().to(x), trained((3, 4, 8)))

    def test_second_derivatives(self) -> None:
        def of_x(linear: Callable[..., Tensor]) -> Callable[..., Tensor]:
            return lambda x, weight: torch.autograd.grad(
                linear(x, weight).square().sum(), x, create_graph=True
            )[0]

        self.assert_same_gradients(of_x(heddle.linear), of_x(F.linear), trained((8, 8), (8, 8)))

    def test_heddle_runs_the_backward_products(self) -> None:
        result = heddle.linear(*trained((8, 8), (16, 8), (16,))).sum()
        self.assert_only_heddle_multiplies(result.backward)

    def test_a_frozen_layer_keeps_no_input(self) -> None:
        x = trained((8, 8))[0] * 2
        storage = weakref.ref(x.untyped_storage())
        result = heddle.linear(x, integers(16, 8))
        del x
        self.assertTrue(result.requires_grad and storage() is None)

    def test_missing_derivatives_are_refused(self) -> None:
        x = integers(16, 16)
        with forward_ad.dual_level(), self.assertRaisesRegex(NotImplementedError, "forward-mode"):
            heddle.matmul(x, forward_ad.make_dual(x, x))
        a, scale = x.to(torch.float8_e4m3fn), trained((), dtype=torch.float32)[0]
        result = heddle.scaled_mm(a, a.t(), scale, scale).sum()
        with self.assertRaisesRegex(NotImplementedError, "no derivative"):
            result.backward()

    def test_autocast(self) -> None:
        def autocast_linear(dtype: torch.dtype, *tensors: Tensor) -> Tensor:
            with torch.autocast(DEVICE, dtype):
                result = heddle.linear(*tensors)
                with torch.no_grad():
                    others = heddle.linear(*tensors), heddle.matmul(tensors[0], result)
            self.assertEqual({each.dtype for each in (result, *others)}, {dtype})
            return result

        for dtype in (torch.bfloat16, torch.float16):
            tensors = trained((8, 8), (16, 8), (16,), dtype=torch.float32)
            self.assert_same_gradients(partial(autocast_linear, dtype), F.linear, tensors)

    def test_autocast_leaves_f64(self) -> None:
        x = integers(8, 8, dtype=torch.float64)
        with torch.autocast(DEVICE, torch.bfloat16):
            self.assertEqual(heddle.matmul(x, x).dtype, torch.float64)


def everything(x: Tensor, weight: Tensor, bias: Tensor, fp8: Tensor, scale: Tensor) -> Tensor:
    hidden = heddle.linear(x, weight, bias, activation="relu")
    return heddle.matmul(hidden, heddle.scaled_mm(fp8, fp8.t(), scale, scale))


class Compiling(OnDevice):
    def setUp(self) -> None:
        super().setUp()
        torch.compiler.reset()
        self.fp8 = integers(16, 16, dtype=torch.float8_e4m3fn, largest=1)
        self.scale = torch.tensor(0.5, device=DEVICE)

    def test_opcheck(self) -> None:
        operators = torch.ops.heddle
        x, weight, bias = trained((2, 4, 8), (16, 8), (16,))
        scaled = (self.fp8, self.fp8.t(), self.scale, self.scale, bias.detach(), torch.float16)
        switched = (*scaled, True, True)
        torch.library.opcheck(operators.linear, (x, weight, bias, True))
        torch.library.opcheck(
            operators.linear_inference, (x.detach(), weight.detach(), None, False, 1)
        )
        for activation in (1, 2):
            torch.library.opcheck(operators.activated_linear, (x, weight, bias, False, activation))
        rows = integers(4, 8), integers(4, 8)
        torch.library.opcheck(operators.activation_gradient, (*rows, 2, True))
        torch.library.opcheck(operators.weight_and_bias_gradients, rows)
        torch.library.opcheck(operators.matmul, (*trained((2, 1, 8, 8), (3, 8, 16)), False))
        torch.library.opcheck(operators.matmul_inference, (integers(8), integers(2, 8, 16), True))
        # The fourth check, of the schema, calls allclose on the inputs, and PyTorch has none for fp8.
        checks = ("test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic")
        torch.library.opcheck(operators.scaled_mm, switched, test_utils=checks)
        torch.library.opcheck(operators.scaled_mm_inference, switched, test_utils=checks)

    def test_one_graph_serves_every_token_count(self) -> None:
        compiled = torch.compile(everything, fullgraph=True, dynamic=True, backend="aot_eager")
        weight, bias = trained((16, 8), (16,))
        for tokens, stance in ((5, "default"), (24, "fail_on_recompile")):
            tensors = [*trained((3, tokens, 8)), weight, bias, self.fp8, self.scale]
            with torch.compiler.set_stance(stance):
                result, expected = compiled(*tensors), everything(*tensors)
            self.assert_same(result, expected)
            ones = torch.ones_like(result)
            for pair in zip(
                gradients(result, ones, tensors), gradients(expected, ones, tensors), strict=True
            ):
                self.assert_same(*pair)

    def test_inductor(self) -> None:
        tensors = [*trained((4, 8), (16, 8), (16,)), self.fp8, self.scale]
        compiled = partial(torch.compile(everything, fullgraph=True), *tensors)
        with torch.inference_mode():
            self.assert_same(compiled(), everything(*tensors))
            self.assertIn("heddle::linear_inference", operators_run(compiled))

    def test_a_swapped_model_under_autocast(self) -> None:
        model = heddle.swap_linears(torch.nn.Linear(8, 16, device=DEVICE))
        x = integers(4, 8, dtype=torch.float32)
        compiled = torch.compile(lambda x: model(x), fullgraph=True, backend="aot_eager")
        with torch.autocast(DEVICE, torch.bfloat16):
            result, expected = compiled(x), model(x)
        self.assertEqual(result.dtype, torch.bfloat16)
        self.assert_same(result, expected)
        self.assert_only_heddle_multiplies(result.sum().backward)

    def test_a_model_exported_without_gradients_can_be_trained(self) -> None:
        model = heddle.swap_linears(torch.nn.Linear(8, 16, device=DEVICE, dtype=torch.bfloat16))
        x = integers(4, 8)
        with torch.no_grad():
            exported = torch.export.export(model, (x,)).module()
        self.assert_only_heddle_multiplies(lambda: exported(x).sum().backward())
        self.assert_same(exported.get_parameter("weight").grad, x.sum(0).expand(16, 8))

    def test_meta_tensors(self) -> None:
        x = torch.empty(2, 3, 8, device="meta")
        self.assertEqual(heddle.linear(x, x[0]).shape, (2, 3, 3))
        with self.assertRaisesRegex(RuntimeError, "cannot be multiplied"):
            heddle.matmul(x, x)
        with self.assertRaisesRegex(RuntimeError, "same device"):
            heddle.linear(integers(3, 8), integers(1, 8), x[0, 0, :1])
