"""moe beside a loop over each token's experts."""

import itertools
import random
from collections.abc import Callable
from functools import partial

import heddle
import torch
from products import (
    DEVICE,
    ON_GPU,
    ON_HOPPER,
    OnDevice,
    draw_size,
    gated,
    gradients,
    integers,
    operators_run,
    run_example,
    scattered,
)
from torch import Tensor

EXPERTS, WIDTH, HIDDEN = 5, 32, 24
DRAWS = 8 if ON_HOPPER else 60


def layer(*tokens: int, dtype: torch.dtype = torch.float16) -> list[Tensor]:
    """x, w13, w2, bias13, bias2 and the routing weights, with two choices for each token."""
    shapes = (
        (*tokens, WIDTH),
        (EXPERTS, 2 * HIDDEN, WIDTH),
        (EXPERTS, WIDTH, HIDDEN),
        (EXPERTS, 2 * HIDDEN),
        (EXPERTS, WIDTH),
    )
    tensors = [(torch.randn(shape) / 2).to(DEVICE, dtype) for shape in shapes]
    return [*tensors, torch.rand(*tokens, 2).to(DEVICE)]


def choices(*tokens: int) -> Tensor:
    """A token may name one expert twice, and none names the last."""
    return torch.randint(EXPERTS - 1, (*tokens, 2), dtype=torch.int32).to(DEVICE)


def ours(
    ids: Tensor,
    *tensors: Tensor,
    gate: heddle.Gate = "silu",
    order: heddle.GateOrder = "gates-first",
) -> Tensor:
    x, w13, w2, bias13, bias2, weights = tensors
    return heddle.moe(
        x, w13, w2, ids, weights, bias13=bias13, bias2=bias2, gate=gate, gate_order=order
    )


def looped(ids: Tensor, *tensors: Tensor, gate: str = "silu", order: str = "gates-first") -> Tensor:
    x, w13, w2, bias13, bias2, weights = (each.cpu().double() for each in tensors)
    result = x.new_zeros(*x.shape[:-1], w2.shape[1])
    for *token, choice in itertools.product(*map(range, ids.shape)):
        if 0 <= (i := int(ids[(*token, choice)])) < len(w13):
            hidden = gated(w13[i] @ x[tuple(token)] + bias13[i], gate, order)
            result[tuple(token)] += weights[(*token, choice)] * (w2[i] @ hidden + bias2[i])
    return result


class Layers(OnDevice):
    def assert_near(self, result: Tensor, expected: Tensor, dtype: torch.dtype) -> None:
        self.assertEqual(result.shape, expected.shape)
        error = (result.cpu().double() - expected.cpu()).detach().norm()
        self.assertLessEqual(error, 2 * torch.finfo(dtype).eps * expected.detach().cpu().norm())

    def assert_both_ways(self, ids: Tensor, tensors: list[Tensor], **options: str) -> None:
        """Fused, and as it is made when a gradient is needed."""
        expected, dtype = looped(ids, *tensors, **options), tensors[0].dtype
        for is_trained in (False, True):
            result = ours(ids, tensors[0].requires_grad_(is_trained), *tensors[1:], **options)  # type: ignore[arg-type]
            self.assertEqual(result.dtype, dtype)
            self.assert_near(result, expected, dtype)

    def test_token_counts(self) -> None:
        for tokens in ((), (1,), (2, 3), (150,), (0,)):
            with self.subTest(tokens):
                self.assert_both_ways(choices(*tokens), layer(*tokens, dtype=torch.bfloat16))

    def test_tokens_deep_enough_for_a_pipeline(self) -> None:
        x, w13, *rest = layer(40)
        deep = [(torch.randn(*each.shape[:-1], 2048) / 8).to(each) for each in (x, w13)]
        self.assert_both_ways(choices(40), [*deep, *rest])

    def test_gpt_oss(self) -> None:
        x, w13, w2, *rest = layer(9)
        tensors = [4 * x, w13.mT.contiguous().mT, w2.mT.contiguous().mT, *rest]
        self.assert_both_ways(choices(9), tensors, gate="oss", order="interleaved")

    def test_an_id_that_names_no_expert_adds_nothing(self) -> None:
        few = torch.tensor([[-1, 0], [-1, -1], [EXPERTS, 1], [2**32, 2], [3, 1 - 2**32]]).to(DEVICE)
        for ids in (few, few.repeat(30, 1)):  # so many are sorted
            tensors = layer(len(ids))
            tensors[-1][(ids < 0) | (ids >= EXPERTS)] = tensors[0][1] = torch.nan
            self.assert_both_ways(ids, tensors)

    def test_each_dtype_of_routing_weights(self) -> None:
        *tensors, weights = layer(3)
        for dtype in (torch.bfloat16, torch.float16, torch.float64):
            self.assert_both_ways(choices(3), [*tensors, weights.to(dtype)])

    def test_random_shapes_and_layouts(self) -> None:
        for seed in range(DRAWS):
            draw = random.Random(seed)
            t, k, i, n = (draw_size(draw) for _ in range(4))
            e, top_k = draw.choice([1, 3]), draw.choice([1, 3])
            shapes = ((t, k), (e, 2 * i, k), (e, n, i), (e, 2 * i), (e, n), (t, top_k))
            ids = torch.randint(-1, e + 1, (top_k, t), dtype=torch.int32).to(DEVICE).t()
            with self.subTest(seed=seed, shapes=shapes):
                self.assert_both_ways(ids, [scattered(draw, *shape) for shape in shapes])

    def test_it_is_one_operator(self) -> None:
        *tensors, weights = layer(4)
        names = operators_run(partial(ours, choices(4).long(), *tensors, weights.bfloat16()))
        self.assertIn("heddle::moe_inference", names)
        self.assertFalse(names & {"aten::sort", "aten::copy_", "aten::clamp"})

    def test_batch_invariance(self) -> None:
        ids, (x, *parameters, weights) = choices(70), layer(70)
        for is_trained in (False, True):
            with heddle.batch_invariant():
                x.requires_grad_(is_trained)
                self.assert_same(
                    ours(ids[5:6], x[5:6], *parameters, weights[5:6]),
                    ours(ids, x, *parameters, weights)[5:6],
                )

    def test_gradients(self) -> None:
        ids, tensors = choices(2, 6), [each.requires_grad_() for each in layer(2, 6)]
        ids[0, :2, 1] = ids[1, 3] = -1
        of_result = integers(2, 6, WIDTH)
        found = [gradients(each(ids, *tensors), of_result, tensors) for each in (ours, looped)]
        for result, expected in zip(*found, strict=True):
            self.assert_near(result, expected, torch.float16)

    def test_autocast(self) -> None:
        ids, tensors = choices(6), layer(6, dtype=torch.float32)
        rounded = [*(each.half() for each in tensors[:-1]), tensors[-1]]
        for is_trained in (False, True):
            tensors[-1].requires_grad_(is_trained)
            with torch.autocast(DEVICE, torch.float16):
                result = ours(ids, *tensors)
            self.assertEqual(result.dtype, torch.float16)
            self.assert_same(result, ours(ids, *rounded))

    def test_compiled(self) -> None:
        x, *parameters, weights = layer(6)
        unpacked = (None, None, 0, 0) * 2
        arguments = (*unpacked, x, *parameters, choices(6), weights, False, 1)
        torch.library.opcheck(torch.ops.heddle.moe_inference, arguments)
        for is_trained in (False, True):
            torch.compiler.reset()
            compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
            for tokens, stance in ((7, "default"), (19, "fail_on_recompile")):
                ids = choices(tokens).long()
                tensors = [each.requires_grad_(is_trained) for each in layer(tokens)]
                with torch.compiler.set_stance(stance):
                    self.assert_same(compiled(ids, *tensors), ours(ids, *tensors))

    def test_a_graph_is_replayed_with_other_choices(self) -> None:
        if not ON_GPU:
            self.skipTest("PyTorch has no GPU")
        for tokens in (1, 150):
            ids, tensors, graph = choices(tokens).long(), layer(tokens), torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                result = ours(ids, *tensors)
            for _ in range(3):
                ids.copy_(choices(tokens))
                graph.replay()
                self.assert_same(result, ours(ids, *tensors))

    def test_bad_input_names_its_cause(self) -> None:
        ids, (x, w13, w2, bias13, _, weights) = choices(3), layer(3)
        moe = partial(heddle.moe, x)
        cases: list[tuple[str, Callable[[], object]]] = [
            (r"must be \[E, 2I, K\] and \[E, K, I\]", lambda: moe(w13, w2[1:], ids, weights)),
            ("inner sizes", lambda: moe(w13[..., 1:], w2, ids, weights)),
            ("inner sizes", lambda: moe(w13, w2.mT, ids, weights)),
            ("as many gates as ups", lambda: moe(w13[:, 1:], w2, ids, weights)),
            ("is float16, but .* is bfloat16", lambda: moe(w13, w2.bfloat16(), ids, weights)),
            (r"\[5, 48\], but must be \[5, 32\]", lambda: moe(w13, w2, ids, weights, bias2=bias13)),
            (r"topk_ids is \[2, 2\].* x \[3, 32\]", lambda: moe(w13, w2, ids[1:], weights[1:])),
            (r"topk_weights \[3, 1\]", lambda: moe(w13, w2, ids, weights[:, :1])),
            ("topk_ids is .*float32, but", lambda: moe(w13, w2, weights, ids)),
        ]
        for is_trained, (words, call) in itertools.product((False, True), cases):
            x.requires_grad_(is_trained)
            with self.subTest(words), self.assertRaisesRegex(RuntimeError, words):
                call()

    def test_the_example(self) -> None:
        for kind in ("qwen3_moe", "mixtral", "gpt_oss"):
            self.assertIn("The logits match", run_example("moe_model.py", "--kind", kind))
