"""The operators' derivatives. They are Heddle's products too, and so have derivatives in turn."""

from functools import partial
from math import prod
from typing import Protocol

import torch
from torch import Tensor

from heddle import _operators
from heddle._functions import multiply

Gradients = tuple[Tensor | None, ...]


class Context(Protocol):
    needs_input_grad: tuple[bool, ...]
    saved_tensors: tuple[Tensor, ...]
    shapes: list[torch.Size]
    batch_invariant: bool

    def save_for_backward(self, *tensors: Tensor | None) -> None: ...


def _save_operands(ctx: Context, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    """Each operand is kept only for the other's gradient, so a frozen layer keeps no input."""
    needs_left, needs_right = ctx.needs_input_grad[:2]
    ctx.save_for_backward(inputs[0] if needs_right else None, inputs[1] if needs_left else None)
    ctx.shapes = [each.shape for each in inputs if isinstance(each, Tensor)]
    ctx.batch_invariant = bool(inputs[-1])


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(prod(tensor.shape[:-1]), tensor.shape[-1])


def _linear_backward(ctx: Context, gradient: Tensor) -> Gradients:
    x, weight = ctx.saved_tensors
    x_shape, weight_shape = ctx.shapes[:2]
    needs_x, needs_weight, needs_bias = ctx.needs_input_grad[:3]
    # One copy of a broadcast gradient serves both products, with the kernels that warm_up expects.
    rows = gradient.reshape(prod(x_shape[:-1]), prod(weight_shape[:-1])).contiguous()
    return (
        multiply(rows, _as_matrix(weight), ctx.batch_invariant).view(x_shape) if needs_x else None,
        # A sum over the tokens cannot be independent of them.
        multiply(rows.t(), _as_matrix(x), False).view(weight_shape) if needs_weight else None,
        gradient.sum_to_size(ctx.shapes[2]) if needs_bias else None,
        None,
    )


def _matmul_backward(ctx: Context, gradient: Tensor) -> Gradients:
    a, b = ctx.saved_tensors
    a_shape, b_shape = ctx.shapes
    matmul = partial(multiply, batch_invariant=ctx.batch_invariant)
    of_a = of_b = None
    if len(b_shape) == 1:
        gradient = gradient.unsqueeze(-1)
    if len(a_shape) == 1:
        gradient = gradient.unsqueeze(-2)
    if ctx.needs_input_grad[0]:
        of_a = matmul(gradient, b.mT if b.dim() > 1 else b.unsqueeze(0)).sum_to_size(a_shape)
    if ctx.needs_input_grad[1] and len(b_shape) <= 2:
        of_b = matmul(_as_matrix(a).t(), _as_matrix(gradient)).view(b_shape)
    elif ctx.needs_input_grad[1]:
        of_b = matmul(a.mT if a.dim() > 1 else a.unsqueeze(1), gradient).sum_to_size(b_shape)
    return of_a, of_b, None


def _scaled_mm_backward(ctx: Context, gradient: Tensor) -> Gradients:
    raise NotImplementedError("heddle.scaled_mm has no derivative, as torch._scaled_mm has none")


for _operator, _backward, _save in (
    (_operators.linear, _linear_backward, _save_operands),
    (_operators.matmul, _matmul_backward, _save_operands),
    (_operators.scaled_mm, _scaled_mm_backward, None),
):
    torch.library.register_autograd(
        _operator, _backward, setup_context=_save, lib=_operators.library
    )
