"""The operators' derivatives. They are Heddle's products too, and so have derivatives in turn."""

from functools import partial
from math import prod
from typing import Any, Protocol

import torch
from torch import Tensor

from heddle import _native, _operators
from heddle._experts import multiply_groups
from heddle._functions import call, multiply, needs_gradient

Gradients = tuple[Tensor | None, ...]


class Context(Protocol):
    needs_input_grad: tuple[bool, ...]
    saved_tensors: tuple[Tensor, ...]
    shapes: list[torch.Size]
    batch_invariant: bool
    right_is_transposed: bool
    activation: int

    def set_materialize_grads(self, value: bool) -> None: ...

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


def _as_rows(ctx: Context, outputs: Tensor) -> Tensor:
    x_shape, weight_shape = ctx.shapes[:2]
    return outputs.reshape(prod(x_shape[:-1]), prod(weight_shape[:-1]))


def _needs_column_sums(ctx: Context) -> bool:
    """Whether the bias needs a gradient, and has one value for each output."""
    return ctx.needs_input_grad[2] and ctx.shapes[2] == ctx.shapes[1][:-1]


def _can_fuse(*tensors: Tensor) -> bool:
    return not needs_gradient(*tensors) and all(each.numel() for each in tensors)


def _linear_backward(ctx: Context, gradient: Tensor, of_bias: Tensor | None = None) -> Gradients:
    x, weight = ctx.saved_tensors[:2]
    x_shape, weight_shape = ctx.shapes[:2]
    needs_x, needs_weight, needs_bias = ctx.needs_input_grad[:3]
    # One copy of a broadcast gradient serves both products, with the kernels that warm_up expects.
    rows = _as_rows(ctx, gradient).contiguous()
    of_x = of_weight = None
    if needs_x:
        of_x = multiply(rows, _as_matrix(weight), ctx.batch_invariant).view(x_shape)
    if needs_weight:
        if of_bias is None and _needs_column_sums(ctx) and _can_fuse(rows, x):
            of_weight, of_bias = call(_operators.weight_and_bias_gradients, rows, _as_matrix(x))
        else:  # a sum over the tokens cannot be independent of them
            of_weight = multiply(rows.t(), _as_matrix(x), False)
        of_weight = of_weight.view(weight_shape)
    if needs_bias:
        shape = ctx.shapes[2]
        of_bias = gradient.sum_to_size(shape) if of_bias is None else of_bias.view(shape)
    return of_x, of_weight, of_bias, None


def _save_activation(ctx: Context, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.activation = inputs[-1]
    aux = output[0] if ctx.activation == _native.RELU else output[1]
    _save_operands(ctx, inputs[:-1], aux, others=(aux,))
    ctx.set_materialize_grads(False)


def _activation_gradient(gradient: Tensor, aux: Tensor, activation: int) -> Tensor:
    """By PyTorch's operators, which have derivatives in turn."""
    if activation == _native.RELU:
        return torch.ops.aten.threshold_backward(gradient, aux, 0)
    if activation == _native.GELU:
        return torch.ops.aten.gelu_backward(gradient, aux, approximate="tanh")
    sigmoid = aux.sigmoid()
    return gradient * sigmoid * (1 + aux * (1 - sigmoid))


def _activated_backward(ctx: Context, gradient: Tensor | None, of_aux: Tensor | None) -> Gradients:
    """Only in a second derivative does `aux` have a gradient, or the result none."""
    aux, of_bias = ctx.saved_tensors[2], None
    of_aux = None if ctx.activation == _native.RELU else of_aux
    if gradient is None:
        gradient = torch.zeros_like(aux)
    if of_aux is None and _can_fuse(gradient, aux):
        sums, rows = _needs_column_sums(ctx), (_as_rows(ctx, gradient), _as_rows(ctx, aux))
        gradient, summed = call(_operators.activation_gradient, *rows, ctx.activation, sums)
        gradient, of_bias = gradient.view(aux.shape), summed if sums else None
    else:
        gradient = _activation_gradient(gradient, aux, ctx.activation)
        gradient = gradient if of_aux is None else gradient + of_aux
    return *_linear_backward(ctx, gradient, of_bias), None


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
    (_operators.activated_linear, _activated_backward, _save_activation),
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
