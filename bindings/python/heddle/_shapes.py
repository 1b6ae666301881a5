"""The operators' results for tensors without data, as torch.compile and the meta device have.

The kernels check the rest of their arguments when they run.
"""

# ruff: noqa: ANN401
from typing import Any

import torch
from torch import Tensor

from heddle import _native
from heddle._gates import gated_width
from heddle._packed import unpacked_shape


def _check_devices(*tensors: Tensor | None) -> None:
    # One meta tensor among real ones leads here too, and must not give a result of garbage.
    devices = sorted({str(each.device) for each in tensors if each is not None})
    if len(devices) > 1:
        raise RuntimeError(f"heddle: the tensors are on {devices}; all must be on the same device")


def _check(left: Tensor, right: Tensor, right_axis: int, *others: Tensor | None) -> None:
    _check_devices(left, right, *others)
    torch._check(
        left.dim() > 0
        and right.dim() > 0
        and left.shape[-1] == right.shape[max(right_axis, -right.dim())],
        lambda: f"heddle: {list(left.shape)} and {list(right.shape)} cannot be multiplied",
    )


def _unpacked(codes: Tensor, packing: tuple[Any, ...]) -> Tensor:
    scales, zeros, code_type, _ = packing
    _check_devices(codes, scales, zeros)
    return codes if scales is None else codes.new_empty(unpacked_shape(codes, code_type))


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


def activated_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, batch_invariant: bool, activation: int
) -> tuple[Tensor, Tensor]:
    result = linear(x, weight, bias, batch_invariant)
    return result, x.new_empty(0 if activation == _native.RELU else result.shape)


def activation_gradient(
    gradient: Tensor, aux: Tensor, activation: int, sums: bool
) -> tuple[Tensor, Tensor]:
    return gradient.new_empty(gradient.shape), gradient.new_empty(gradient.shape[1] if sums else 0)


def weight_and_bias_gradients(gradient: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    return x.new_empty((gradient.shape[1], x.shape[1])), x.new_empty(gradient.shape[1])


def packed_linear(*arguments: Any) -> Tensor:
    x, codes, *rest = arguments[4:]
    return linear(x, _unpacked(codes, arguments[:4]), *rest)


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


def packed_grouped_mm(*arguments: Any) -> Tensor:
    a, codes, *rest = arguments[4:]
    return grouped_mm(a, _unpacked(codes, arguments[:4]).mT, *rest)


def moe(*arguments: Any) -> Tensor:
    x, w13, w2, *others = arguments[8:15]
    _check(x, _unpacked(w13, arguments[:4]), -1, _unpacked(w2, arguments[4:8]), *others)
    return x.new_empty((*x.shape[:-1], *w2.shape[1:2]))
