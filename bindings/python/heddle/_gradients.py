"""The operators' derivatives. They are Heddle's products too, and so have derivatives in turn."""

from functools import partial
from math import prod
from typing import Protocol

import torch
from torch import Tensor

from heddle import _operators
from heddle._experts import multiply_groups
from heddle._functions import multiply

Gradients = tuple[Tensor | None, ...]


class Context(Protocol):
    needs_input_grad: tuple[bool, ...]
    saved_tensors: tuple[Tensor, ...]
    shapes: list[torch.Size]
    batch_invariant: bool
    right_is_transposed: bool

    def save_for_backward(self, *tensors: Tensor | None) -> None: ...


def _save_operands(
    ctx: Context, inputs: tuple[Tensor, ...], output: Tensor, others: tuple[Tensor, ...] = ()
) -> None:
    """Each operand is kept only for the other's gradient, so a frozen layer keeps no input."""
    needs_left, needs_right = ctx.needs_input_grad[:2]
    ctx.save_for_backward(
        inputs[0] if needs_right else None, inputs[1] if needs_left else None, *others
    )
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


def _save_groups(ctx: Context, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    _save_operands(ctx, inputs, output, others=(inputs[2],))
    ctx.right_is_transposed = inputs[1].stride(-1) != 1


def _grouped_mm_backward(ctx: Context, gradient: Tensor) -> Gradients:
    a, b, offs = ctx.saved_tensors
    needs_a, needs_b, _, needs_bias = ctx.needs_input_grad[:4]
    by_rows = partial(multiply_groups, offs=offs, batch_invariant=ctx.batch_invariant)
    by_k = partial(multiply_groups, offs=offs, batch_invariant=False)
    gradient = gradient.contiguous()
    of_a = of_b = of_bias = None
    if gradient.dim() == 3:
        of_a = by_rows(b, gradient.mT).t() if needs_a else None
        of_b = by_rows(a.t(), gradient) if needs_b else None
        return of_a, of_b, None, gradient.sum(1) if needs_bias else None, None
    if needs_a:
        of_a = by_rows(gradient, b.mT)
    if needs_b:  # in b's own layout, which spares autograd a copy
        of_b = by_k(gradient.t(), a).mT if ctx.right_is_transposed else by_k(a.t(), gradient)
    if needs_bias:
        of_bias = by_k(gradient.new_ones(1, gradient.shape[0]), gradient).squeeze(1)
    return of_a, of_b, None, of_bias, None


def _refuse_backward(ctx: Context, gradient: Tensor) -> Gradients:
    raise NotImplementedError("heddle: a product with scales or a packed weight has no derivative")


for _operator, _backward, _save in (
    (_operators.linear, _linear_backward, _save_operands),
    (_operators.matmul, _matmul_backward, _save_operands),
    (_operators.grouped_mm, _grouped_mm_backward, _save_groups),
    (_operators.scaled_mm, _refuse_backward, None),
    (_operators.scaled_grouped_mm, _refuse_backward, None),
    (_operators.packed_linear, _refuse_backward, None),
    (_operators.packed_grouped_mm, _refuse_backward, None),
    (_operators.moe, _refuse_backward, None),
):
    torch.library.register_autograd(
        _operator, _backward, setup_context=_save, lib=_operators.library
    )
