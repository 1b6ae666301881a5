"""The operators' results for tensors without data, as torch.compile and the meta device have.

The kernels check the rest of their arguments when they run.
"""

import torch
from torch import Tensor

from heddle._gates import gated_width


def _check(left: Tensor, right: Tensor, right_axis: int, *others: Tensor | None) -> None:
    # One meta tensor among real ones leads here too, and must not give a result of garbage.
    devices = sorted({str(each.device) for each in (left, right, *others) if each is not None})
    if len(devices) > 1:
        raise RuntimeError(f"heddle: the tensors are on {devices}; all must be on the same device")
    torch._check(
        left.dim() > 0
        and right.dim() > 0
        and left.shape[-1] == right.shape[max(right_axis, -right.dim())],
        lambda: f"heddle: {list(left.shape)} and {list(right.shape)} cannot be multiplied",
    )


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    batch_invariant: bool,
    activation: int = 0,
    gate: int = 0,
    *options: float,
) -> Tensor:
    _check(x, weight, -1, bias)
    return x.new_empty((*x.shape[:-1], *(gated_width(each, gate) for each in weight.shape[:-1])))


def matmul(a: Tensor, b: Tensor, *options: bool) -> Tensor:
    _check(a, b, -2)
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    columns = b.shape[-1:] if b.dim() > 1 else ()
    return a.new_empty((*batch, *a.shape[-2:-1], *columns))


def scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None,
    out_dtype: torch.dtype,
    batch_invariant: bool,
    use_fast_accum: bool,
    gate: int = 0,
    *options: float,
) -> Tensor:
    _check(a, b, -2, scale_a, scale_b, bias)
    return a.new_empty((a.shape[0], gated_width(b.shape[-1], gate)), dtype=out_dtype)


def grouped_mm(
    a: Tensor,
    b: Tensor,
    offs: Tensor,
    bias: Tensor | None,
    batch_invariant: bool,
    gate: int = 0,
    *options: float,
) -> Tensor:
    _check(a, b, -2, offs, bias)
    groups = offs.shape if b.dim() == 2 else ()
    return a.new_empty((*groups, a.shape[0], gated_width(b.shape[-1], gate)))


def scaled_grouped_mm(
    a: Tensor,
    b: Tensor,
    offs: Tensor,
    bias: Tensor | None,
    batch_invariant: bool,
    scale_a: Tensor,
    scale_b: Tensor,
    out_dtype: torch.dtype,
    use_fast_accum: bool,
    gate: int = 0,
    *options: float,
) -> Tensor:
    _check(a, b, -2, scale_a, scale_b)
    return torch.empty_like(grouped_mm(a, b, offs, bias, batch_invariant, gate), dtype=out_dtype)


def moe(
    x: Tensor,
    w13: Tensor,
    w2: Tensor,
    bias13: Tensor | None,
    bias2: Tensor | None,
    ids: Tensor,
    weights: Tensor,
    *options: float,
) -> Tensor:
    _check(x, w13, -1, w2, bias13, bias2, ids, weights)
    return x.new_empty((*x.shape[:-1], *w2.shape[1:2]))
