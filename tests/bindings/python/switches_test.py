"""Batch invariance and fast accumulation, on data whose sums are rounded."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import heddle
import torch
from products import DEVICE, ON_HOPPER, OnDevice, exactly, integers
from torch import Tensor
from torch.utils.checkpoint import checkpoint

# Deep enough for K to be split, and in f16, which keeps more of a difference than bf16.
TOKENS, OUTPUTS, INPUTS = 40, 128, 16384


def normal(*shape: int, dtype: torch.dtype = torch.float16) -> Tensor:
    return torch.randn(shape).to(dtype).to(DEVICE)


class BatchInvariance(OnDevice):
    def setUp(self) -> None:
        super().setUp()
        torch.compiler.reset()
        self.x, self.weight = normal(TOKENS, INPUTS), normal(OUTPUTS, INPUTS)
        self.free = self.layer(self.x)
        with heddle.batch_invariant():
            self.fixed = self.layer(self.x)
        self.assertFalse(torch.equal(self.free, self.fixed), "these data cannot tell the two apart")

    def layer(self, x: Tensor) -> Tensor:
        return heddle.linear(x, self.weight)

    def assert_invariant(self, of_tokens: Callable[[slice], Tensor]) -> None:
        with heddle.batch_invariant():
            whole = of_tokens(slice(None))
            for part in (slice(7, 8), slice(3, 20)):
                self.assert_same(of_tokens(part), whole[part])

    def test_linear_and_matmul(self) -> None:
        self.assert_invariant(lambda part: self.layer(self.x[part]))
        self.assert_invariant(lambda part: heddle.matmul(self.x[part], self.weight.t()))

    def test_scaled_mm_with_a_scale_and_a_bias_for_each_token(self) -> None:
        a, b = (each[:, :2048].to(torch.float8_e4m3fn) for each in (self.x, self.weight))
        scale_a, scale_b, bias = (
            normal(*shape, dtype=torch.float32)
            for shape in ((TOKENS, 1), (1, OUTPUTS), (TOKENS, OUTPUTS))
        )
        self.assert_invariant(
            lambda part: heddle.scaled_mm(
                a[part], b.t(), scale_a[part], scale_b, bias[part], torch.float32
            )
        )

    def test_it_holds_for_one_thread_and_ends_with_its_block(self) -> None:
        with heddle.batch_invariant(), ThreadPoolExecutor(1) as pool:
            with self.assertRaises(threading.ThreadError), heddle.batch_invariant():
                raise threading.ThreadError
            self.assert_same(pool.submit(self.layer, self.x).result(), self.free)
            self.assert_same(self.layer(self.x), self.fixed)
        self.assert_same(self.layer(self.x), self.free)

    def test_a_compiled_function_follows_its_caller(self) -> None:
        compiled = torch.compile(self.layer, fullgraph=True, backend="aot_eager")
        self.assert_same(compiled(self.x), self.free)
        with heddle.batch_invariant(), ThreadPoolExecutor(1) as pool:
            self.assert_same(compiled(self.x), self.fixed)
            self.assert_same(pool.submit(compiled, self.x).result(), self.free)
        self.assert_same(compiled(self.x), self.free)

    def test_a_compiled_function_can_open_the_block(self) -> None:
        def both(x: Tensor) -> tuple[Tensor, Tensor]:
            with heddle.batch_invariant():
                fixed = self.layer(x)
            return fixed, self.layer(x)

        fixed, free = torch.compile(both, fullgraph=True, backend="aot_eager")(self.x)
        self.assert_same(fixed, self.fixed)
        self.assert_same(free, self.free)
        self.assert_same(self.layer(self.x), self.free)

    def test_a_gradient_follows_its_product_out_of_the_block(self) -> None:
        def layer(x: Tensor) -> Tensor:
            return heddle.linear(x, self.weight.t())

        for function in (layer, torch.compile(layer, fullgraph=True, backend="aot_eager")):
            x = normal(TOKENS, OUTPUTS).requires_grad_()
            with heddle.batch_invariant():
                result = function(x)
            result.backward(self.x)
            self.assert_same(x.grad, self.fixed)

    def test_a_checkpointed_layer_runs_again_as_it_did(self) -> None:
        factor = torch.ones_like(self.fixed, requires_grad=True)
        with heddle.batch_invariant():
            result = checkpoint(lambda x: self.layer(x) * factor, self.x, use_reentrant=False)
            result.backward(torch.ones_like(result))
        self.assert_same(factor.grad, self.fixed)

    def test_warming_up_inside_the_block_leaves_nothing_to_compile(self) -> None:
        model = heddle.swap_linears(torch.nn.Linear(328, 88, device=DEVICE, dtype=torch.float16))
        with heddle.batch_invariant():
            heddle.warm_up(model, [8], backward=True, progress=False)
            before = heddle.statistics(DEVICE)
            model(normal(8, 328).requires_grad_()).sum().backward()
        self.assertEqual(heddle.statistics(DEVICE), before)


class FastAccumulation(OnDevice):
    def test_it_loses_bits_only_on_hopper_and_only_of_long_sums(self) -> None:
        one = torch.ones((), device=DEVICE)

        def product(a: Tensor, fast: bool) -> Tensor:
            return heddle.scaled_mm(a, a.t(), one, one, None, torch.float32, use_fast_accum=fast)

        small = integers(32, 1024, dtype=torch.float8_e4m3fn)
        self.assert_same(product(small, True), exactly(torch.matmul, small, small.t()))
        a = normal(32, 4096, dtype=torch.float8_e4m3fn)
        self.assertEqual(torch.equal(product(a, True), product(a, False)), not ON_HOPPER)
