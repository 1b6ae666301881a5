"""Grouped products, and the layers of experts that they make up."""

import torch
from torch import Tensor

from heddle import _operators
from heddle._functions import call, needs_gradient
from heddle._gates import Gate, GateOrder, Gating, apply_gate, gating
from heddle._invariance import is_batch_invariant
from heddle._packed import PackedWeight, as_arguments, in_order_of


def multiply_groups(
    a: Tensor,
    b: Tensor,
    offs: Tensor,
    batch_invariant: bool,
    bias: Tensor | None = None,
    gated: Gating = (0, 0, 0.0),
) -> Tensor:
    """With derivatives, and with zeros in the rows of no group."""
    return apply_gate(call(_operators.grouped_mm, a, b, offs, bias, batch_invariant), *gated)


def grouped_mm(
    a: Tensor,
    b: Tensor | PackedWeight,
    offs: Tensor,
    *,
    bias: Tensor | None = None,
    scale_a: Tensor | None = None,
    scale_b: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
    gate: Gate | None = None,
    gate_order: GateOrder = "gates-first",
    gate_limit: float | None = None,
) -> Tensor:
    """`torch._grouped_mm`: [T, K] by [E, K, N] gives [T, N], and [M, T] by [T, N] gives [E, M, N].

    `offs` holds the ends of the E groups along T. As in PyTorch, rows of a [T, N] result that lie
    past the last end hold anything. The bias is [E, N], and the gate is as in `linear`.

    fp8 factors need both scales, in float32. Each is one value, or `scale_a` is [T] (or [E, M]) and
    `scale_b` [E, N]; for blocks, [T, K/128] and [E, K/128, N/128]. Their `out_dtype` is bfloat16 by
    default. A packed weight of [E, N, K] stands for its transpose, and brings its own scales.
    """
    gated, invariant = gating(gate, gate_order, gate_limit), is_batch_invariant()
    right, packing = as_arguments(b)
    is_trained = needs_gradient(a, right, bias, scale_a, scale_b)
    if (scale_a is None) != (scale_b is None):
        raise ValueError("one of scale_a and scale_b is given, but not the other")
    if scale_a is not None and isinstance(b, PackedWeight):
        raise ValueError("scales are given, but b is packed and has its own")
    if scale_a is not None:
        operator = (
            _operators.scaled_grouped_mm if is_trained else _operators.scaled_grouped_mm_inference
        )
        options = (scale_a, scale_b, out_dtype or torch.bfloat16, use_fast_accum)
        return call(operator, a, b, offs, bias, invariant, *options, *gated)
    if out_dtype not in (None, a.dtype):
        raise ValueError(f"out_dtype is {out_dtype}, but without scales it must be a's, {a.dtype}")
    if isinstance(b, PackedWeight):
        operator = (
            _operators.packed_grouped_mm if is_trained else _operators.packed_grouped_mm_inference
        )
        return call(operator, *packing, in_order_of(b, a), right, offs, bias, invariant, *gated)
    if is_trained:
        return multiply_groups(a, b, offs, invariant, bias, gated)
    return call(_operators.grouped_mm_inference, a, b, offs, bias, invariant, *gated)


def _check_layer(x: Tensor, w13: Tensor, w2: Tensor, ids: Tensor, weights: Tensor) -> None:
    """What the grouped products cannot see."""
    if w13.dim() != 3 or w2.dim() != 3 or w13.shape[0] != w2.shape[0]:
        raise RuntimeError(
            f"heddle.moe: w13 is {list(w13.shape)} and w2 is {list(w2.shape)}, but they must be "
            "[E, 2I, K] and [E, K, I]"
        )
    if ids.dim() != x.dim() or ids.shape[:-1] != x.shape[:-1] or weights.shape != ids.shape:
        raise RuntimeError(
            f"heddle.moe: topk_ids is {list(ids.shape)} and topk_weights {list(weights.shape)}, "
            f"but both must have top_k values for each token of x {list(x.shape)}"
        )
    if ids.dtype not in (torch.int32, torch.int64):
        raise RuntimeError(f"heddle.moe: topk_ids is {ids.dtype}, but must be int32 or int64")


def _trained_moe(
    x: Tensor,
    w13: Tensor,
    w2: Tensor,
    bias13: Tensor | None,
    bias2: Tensor | None,
    ids: Tensor,
    weights: Tensor,
    batch_invariant: bool,
    gated: Gating,
) -> Tensor:
    """Sorts the choices by expert. Those that name none come last, and so are in no group."""
    _check_layer(x, w13, w2, ids, weights)
    experts, width = w2.shape[:2]
    is_routed = (ids >= 0) & (ids < experts)
    keys, order = ids.where(is_routed, experts).flatten().sort(stable=True)
    numbers = torch.arange(experts, dtype=keys.dtype, device=keys.device)
    ends = torch.searchsorted(keys, numbers, right=True, out_int32=True)
    # With a copy for each choice, no two rows add to one gradient in an order that may vary.
    copies = x.unsqueeze(-2).expand(*ids.shape, -1).flatten(0, -2)
    hidden = multiply_groups(copies[order], w13.mT, ends, batch_invariant, bias13, gated)
    outputs = multiply_groups(hidden, w2.mT, ends, batch_invariant, bias2)
    unsorted = torch.empty_like(outputs).index_copy(0, order, outputs).view(*ids.shape, width)
    terms = unsorted * weights.float().where(is_routed, 0).unsqueeze(-1)
    # A reduction's order would depend on the number of tokens.
    return sum(terms.unbind(-2), terms.new_zeros(*ids.shape[:-1], width)).to(outputs.dtype)


def moe(
    x: Tensor,
    w13: Tensor | PackedWeight,
    w2: Tensor | PackedWeight,
    topk_ids: Tensor,
    topk_weights: Tensor,
    *,
    bias13: Tensor | None = None,
    bias2: Tensor | None = None,
    gate: Gate = "silu",
    gate_order: GateOrder = "gates-first",
    gate_limit: float | None = None,
) -> Tensor:
    """A layer of experts: for each token, the weighted sum of its experts' `w2(gate(w13(x)))`.

    `x` is [..., K], `w13` [E, 2I, K] and `w2` [E, K, I], and the biases [E, 2I] and [E, K]. The ids
    and weights are [..., top_k]; an id that names no expert, such as -1, adds nothing. The gate
    is as in `linear`.
    """
    gated, invariant = gating(gate, gate_order, gate_limit), is_batch_invariant()
    if topk_weights.dtype not in (torch.float32, torch.bfloat16, torch.float16):
        topk_weights = topk_weights.float()
    if isinstance(w2, PackedWeight) and w2.inputs is not None:
        raise ValueError("w2's inputs are reordered by its g_idx, which a layer cannot follow")
    (up, of_up), (down, of_down) = as_arguments(w13), as_arguments(w2)
    tensors = (in_order_of(w13, x), up, down, bias13, bias2, topk_ids, topk_weights)
    is_trained = needs_gradient(*tensors)
    if is_trained and not isinstance(w13, PackedWeight) and not isinstance(w2, PackedWeight):
        return _trained_moe(*tensors, invariant, gated)
    operator = _operators.moe if is_trained else _operators.moe_inference
    return call(operator, *of_up, *of_down, *tensors, invariant, *gated)
