"""Grouped products, and the layers of experts that they make up."""

import torch
from torch import Tensor

from heddle import _operators
from heddle._functions import call, needs_gradient
from heddle._gates import Gate, GateOrder, Gating, apply_gate, gating
from heddle._invariance import is_batch_invariant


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
    b: Tensor,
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

    `offs` holds the int32 ends of the E groups along T. As in PyTorch, rows of a [T, N] result that
    lie past the last end hold anything. The bias is [E, N], and the gate is as in `linear`.

    fp8 factors need both scales, in float32. Each is one value, or `scale_a` is [T] (or [E, M]) and
    `scale_b` [E, N]. Their `out_dtype` is bfloat16 by default.
    """
    gated, invariant = gating(gate, gate_order, gate_limit), is_batch_invariant()
    is_trained = needs_gradient(a, b, bias, scale_a, scale_b)
    if (scale_a is None) != (scale_b is None):
        raise ValueError("one of scale_a and scale_b is given, but not the other")
    if scale_a is not None:
        operator = (
            _operators.scaled_grouped_mm if is_trained else _operators.scaled_grouped_mm_inference
        )
        options = (scale_a, scale_b, out_dtype or torch.bfloat16, use_fast_accum)
        return call(operator, a, b, offs, bias, invariant, *options, *gated)
    if out_dtype not in (None, a.dtype):
        raise ValueError(f"out_dtype is {out_dtype}, but without scales it must be a's, {a.dtype}")
    if is_trained:
        return multiply_groups(a, b, offs, invariant, bias, gated)
    return call(_operators.grouped_mm_inference, a, b, offs, bias, invariant, *gated)
