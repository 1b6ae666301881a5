"""Gates, fused and as a step of their own, beside their formulas."""

import itertools
from functools import partial
from typing import get_args

import heddle
import torch
import torch.nn.functional as F
from products import OnDevice, exactly, gated, gradients, integers, operators_run, scales, trained
from torch import Tensor

# With room for a result that is rounded at each of the separate steps.
assert_close = partial(torch.testing.assert_close, rtol=4e-3, atol=4e-3, check_dtype=False)


class Gates(OnDevice):
    def test_each_gate_order_and_limit(self) -> None:
        x, weight, bias = (
            integers(*shape, dtype=torch.float16) for shape in ((2, 5, 16), (48, 16), (48,))
        )
        outputs = exactly(F.linear, x, weight, bias)
        self.assertTrue(outputs.max() > 7 and outputs.min() < -7)
        choices = zip(
            itertools.product(get_args(heddle.Gate), (None, 2.5)),
            itertools.cycle(get_args(heddle.GateOrder)),
        )
        for ((gate, limit), order), is_trained in itertools.product(choices, (False, True)):
            weight.requires_grad_(is_trained)
            with self.subTest(gate=gate, order=order, limit=limit, is_trained=is_trained):
                result = heddle.linear(
                    x, weight, bias, gate=gate, gate_order=order, gate_limit=limit
                )
                assert_close(result.cpu(), gated(outputs, gate, order, limit))

    def test_it_is_fused(self) -> None:
        names = operators_run(partial(heddle.linear, integers(3, 8), integers(16, 8), gate="silu"))
        self.assertFalse(names & {"aten::silu", "aten::mul"})

    def test_odd_shapes(self) -> None:
        for shapes in (
            ((7,), (2, 7), ()),
            ((3, 5), (6, 5), (3, 6)),
            ((0, 8), (4, 8), (4,)),
            ((3, 0), (4, 0), (4,)),
            ((3, 8), (0, 8), (0,)),
        ):
            x, weight, bias = (integers(*shape, dtype=torch.float16) for shape in shapes)
            with self.subTest(shapes):
                assert_close(
                    heddle.linear(x, weight, bias, gate="silu").cpu(),
                    gated(exactly(lambda x, w, b: F.linear(x, w) + b, x, weight, bias), "silu"),
                )

    def test_after_scales(self) -> None:
        a, b = (integers(rows, 32, dtype=torch.float8_e4m3fn) for rows in (5, 32))
        of_a, of_b = scales(5, 1), scales(1, 32)
        assert_close(
            heddle.scaled_mm(a, b.t(), of_a, of_b, out_dtype=torch.float16, gate="silu").cpu(),
            gated(exactly(F.linear, a, b) * (of_a * of_b).cpu(), "silu"),
        )

    def test_gradients(self) -> None:
        tensors = trained((8, 8), (16, 8), (16,), dtype=torch.float16)
        of_result = integers(8, 8, largest=1)
        result = heddle.linear(*tensors, gate="oss", gate_order="interleaved", gate_limit=2.5)
        expected = gated(exactly(F.linear, *tensors), "oss", "interleaved", 2.5)
        assert_close(*(gradients(each, of_result, tensors) for each in (result, expected)))

    def test_compiled(self) -> None:
        def function(x: Tensor, weight: Tensor) -> Tensor:
            return heddle.linear(x, weight, gate="gelu", gate_order="ups-first", gate_limit=3.0)

        torch.compiler.reset()
        compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
        x, weight = trained((5, 8), (16, 8))
        for has_gradients in (False, True):
            with torch.set_grad_enabled(has_gradients):
                self.assert_same(compiled(x, weight), function(x, weight))
        torch.library.opcheck(
            torch.ops.heddle.linear_inference,
            (x.detach(), weight.detach(), None, False, 0, 1, 2, 3.0),
        )

    def test_refusals(self) -> None:
        linear = partial(heddle.linear, integers(3, 8))
        for is_trained, shape in itertools.product((False, True), ((5, 8), (8,))):
            with self.assertRaisesRegex(RuntimeError, "as many gates as ups.* [15] outputs"):
                linear(integers(*shape).requires_grad_(is_trained), gate="silu")
        for words, options in (
            ("'relu', not None, 'silu'", {"gate": "relu"}),
            ("'odd', not 'gates-first'", {"gate": "silu", "gate_order": "odd"}),
            ("gate_limit is 0", {"gate": "silu", "gate_limit": 0}),
            ("but no gate", {"gate_limit": 7}),
            ("both are given", {"gate": "silu", "activation": "relu"}),
        ):
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                linear(integers(4, 8), **options)
