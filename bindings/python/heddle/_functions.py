"""The products as users call them."""

from collections.abc import Callable
from typing import Literal, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

from heddle import _native, _operators
from heddle._gates import Gate, GateOrder, apply_gate, gating
from heddle._invariance import is_batch_invariant
from heddle._packed import PackedWeight, as_arguments, in_order_of

Activation = Literal["relu", "gelu", "silu"]
Result = TypeVar("Result")

_ACTIVATIONS = {None: 0, "relu": _native.RELU, "gelu": _native.GELU, "silu": _native.SILU}


def needs_gradient(*tensors: Tensor | None) -> bool:
    # PyTorch would drop an unknown operator's tangents without a word.
    if forward_ad._current_level >= 0 and any(
        each is not None and forward_ad.unpack_dual(each).tangent is not None for each in tensors
    ):
        raise NotImplementedError("Heddle's products have no forward-mode derivatives")
    if torch.is_grad_enabled():
        for each in tensors:
            if getattr(each, "requires_grad", False):
                return True
    # vmap hides requires_grad, and a program that is being recorded may be trained later.
    return bool(
        torch._C._are_functorch_transforms_active()
        or torch.compiler._is_exporting_flag  # up to 2.11, is_exporting() holds in any compile
        or torch.jit.is_tracing()
    )


def call(operator: Callable[..., Result], *arguments: object) -> Result:
    try:
        return operator(*arguments)
    except RuntimeError as error:
        # A C kernel can raise only this type, and programs catch the other to shrink their batch.
        if " out of memory. " in str(error):
            raise torch.OutOfMemoryError(str(error)) from None
        raise


def linear(
    x: Tensor,
    weight: Tensor | PackedWeight,
    bias: Tensor | None = None,
    *,
    activation: Activation | None = None,
    gate: Gate | None = None,
    gate_order: GateOrder = "gates-first",
    gate_limit: float | None = None,
) -> Tensor:
    """`torch.nn.functional.linear`, and then "relu", "gelu" (the tanh form) or "silu"; or a gate.

    A gate makes one result of two outputs g and u: "silu" is `silu(g) * u`, "gelu" likewise, and
    "oss" `g * sigmoid(1.702 * g) * (u + 1)`. First g is cut off above `gate_limit`, and u on both
    sides; "oss" has 7 by default. Either step is fused, but a gate not when a gradient is needed.
    """
    if activation not in _ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}, not None, 'relu', 'gelu' or 'silu'")
    if activation and gate:
        raise ValueError("a gate takes the place of an activation, but both are given")
    fused = _ACTIVATIONS[activation]
    gated, invariant = gating(gate, gate_order, gate_limit), is_batch_invariant()
    if isinstance(weight, PackedWeight):
        is_trained = needs_gradient(x, bias)
        operator = _operators.packed_linear if is_trained else _operators.packed_linear_inference
        codes, packing = as_arguments(weight)
        return call(
            operator, *packing, in_order_of(weight, x), codes, bias, invariant, fused, *gated
        )
    if needs_gradient(x, weight, bias):
        if activation:
            return call(_operators.activated_linear, x, weight, bias, invariant, fused)[0]
        outputs = call(_operators.linear, x, weight, bias, invariant)
        return apply_gate(outputs.unsqueeze(-1) if gate and weight.dim() < 2 else outputs, *gated)
    return call(_operators.linear_inference, x, weight, bias, invariant, fused, *gated)


def multiply(a: Tensor, b: Tensor, batch_invariant: bool) -> Tensor:
    operator = _operators.matmul if needs_gradient(a, b) else _operators.matmul_inference
    return call(operator, a, b, batch_invariant)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`torch.matmul`, for vectors, matrices and broadcast batches of matrices."""
    return multiply(a, b, is_batch_invariant())


def scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    out_dtype: torch.dtype = torch.bfloat16,
    use_fast_accum: bool = False,
    *,
    gate: Gate | None = None,
    gate_order: GateOrder = "gates-first",
    gate_limit: float | None = None,
) -> Tensor:
    """`torch._scaled_mm`: `(a @ b) * scale_a * scale_b + bias`, for fp8 [T, K] and [K, N].

    The scales are float32. Each is one value, or else `scale_a` is [T, 1] and `scale_b` [1, N].
    For blocks, `scale_a` is [T, K/128], and `scale_b` [K/128, N/128] or [K/128, N], rounded up.
    With `use_fast_accum`, Hopper keeps only about 14 bits of the running sums. The gate is as
    in `linear`.
    """
    tensors = (a, b, scale_a, scale_b, bias)
    operator = _operators.scaled_mm if needs_gradient(*tensors) else _operators.scaled_mm_inference
    gated = gating(gate, gate_order, gate_limit)
    return call(operator, *tensors, out_dtype, is_batch_invariant(), use_fast_accum, *gated)
