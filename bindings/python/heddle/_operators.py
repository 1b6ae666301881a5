"""The operators in torch.ops.heddle. Their kernels are in the C module.

Autograd in Python costs microseconds even when nothing needs a gradient. So each operator has a
twin without it, NAME_inference, for such calls.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from heddle import _native, _shapes

library = torch.library.Library("heddle", "DEF")
_AUTOCAST_KEYS = {
    "cpu": torch._C.DispatchKey.AutocastCPU,
    "cuda": torch._C.DispatchKey.AutocastCUDA,
}


def autocast_dtype(tensor: Tensor) -> torch.dtype:
    """The dtype in which PyTorch would now multiply the tensor."""
    kind = tensor.device.type
    if (
        kind in _AUTOCAST_KEYS
        and torch.is_autocast_enabled(kind)
        and tensor.is_floating_point()
        and tensor.dtype != torch.float64
    ):
        return torch.get_autocast_dtype(kind)
    return tensor.dtype


def _call_autocast(
    operator: Callable[..., object], keys: torch._C.DispatchKeySet, cast: range, *arguments: object
) -> object:
    converted = [
        each.to(autocast_dtype(each)) if i in cast and isinstance(each, Tensor) else each
        for i, each in enumerate(arguments)
    ]
    with torch._C._ExcludeDispatchKeyGuard(keys):
        return operator(*converted)


def _define(
    name: str,
    parameters: str,
    fake: Callable[..., object],
    autocast: range = range(0),
    results: str = "Tensor",
) -> torch._ops.OpOverload:
    """`autocast` numbers the arguments that it converts."""
    library.define(f"{name}({parameters}) -> {results}", tags=[torch.Tag.pt2_compliant_tag])
    operator: torch._ops.OpOverload = getattr(torch.ops.heddle, name).default
    torch.library.register_fake(operator, fake, lib=library)
    for key in _AUTOCAST_KEYS.values() if autocast else ():
        keys = torch._C.DispatchKeySet(key)
        library.impl(name, partial(_call_autocast, operator, keys, autocast), key.name)
    return operator


def _define_twins(
    name: str,
    parameters: str,
    fake: Callable[..., Tensor],
    *,
    fused: str = "",
    autocast: range = range(0),
) -> tuple[torch._ops.OpOverload, torch._ops.OpOverload]:
    """`fused` are the parameters that only the twin for inference has."""
    return (
        _define(name, parameters, fake, autocast),
        _define(f"{name}_inference", parameters + fused, fake, autocast),
    )


def _packing(suffix: str = "") -> str:
    return f"Tensor? scales{suffix}, Tensor? zeros{suffix}, int type{suffix}, int block{suffix}, "


_GATE = ", int gate=0, int gate_order=0, float gate_limit=0."

_LINEAR = "Tensor x, Tensor weight, Tensor? bias, bool batch_invariant"
_ENDING = ", int activation" + _GATE
linear, linear_inference = _define_twins(
    "linear", _LINEAR, _shapes.linear, fused=_ENDING, autocast=range(3)
)
packed_linear, packed_linear_inference = _define_twins(
    "packed_linear", _packing() + _LINEAR + _ENDING, _shapes.packed_linear, autocast=range(4, 7)
)

_PAIR = "(Tensor, Tensor)"
# Also gives the activation's input; for ReLU, whose result serves, an empty tensor.
activated_linear = _define(
    "activated_linear", _LINEAR + ", int activation", _shapes.activated_linear, range(3), _PAIR
)
# The second result of these two is the bias's gradient. They have no derivatives.
activation_gradient = _define(
    "activation_gradient",
    "Tensor gradient, Tensor aux, int activation, bool sums",
    _shapes.activation_gradient,
    results=_PAIR,
)
weight_and_bias_gradients = _define(
    "weight_and_bias_gradients",
    "Tensor gradient, Tensor x",
    _shapes.weight_and_bias_gradients,
    results=_PAIR,
)

matmul, matmul_inference = _define_twins(
    "matmul", "Tensor a, Tensor b, bool batch_invariant", _shapes.matmul, autocast=range(2)
)

_SCALED_MM = (
    "Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, Tensor? bias, ScalarType out_dtype, "
    "bool batch_invariant, bool use_fast_accum"
)
scaled_mm, scaled_mm_inference = _define_twins("scaled_mm", _SCALED_MM + _GATE, _shapes.scaled_mm)

_GROUPED = "Tensor a, Tensor b, Tensor offs, Tensor? bias, bool batch_invariant"
_SCALES = ", Tensor scale_a, Tensor scale_b, ScalarType out_dtype, bool use_fast_accum"
# The first also zeroes the rows that are in no group, lest they reach a gradient.
grouped_mm, grouped_mm_inference = _define_twins(
    "grouped_mm", _GROUPED, _shapes.grouped_mm, fused=_GATE, autocast=range(4)
)
scaled_grouped_mm, scaled_grouped_mm_inference = _define_twins(
    "scaled_grouped_mm", _GROUPED + _SCALES + _GATE, _shapes.scaled_grouped_mm
)
packed_grouped_mm, packed_grouped_mm_inference = _define_twins(
    "packed_grouped_mm",
    _packing() + _GROUPED + _GATE,
    _shapes.packed_grouped_mm,
    autocast=range(4, 8),
)

_MOE = (
    "Tensor x, Tensor w13, Tensor w2, Tensor? bias13, Tensor? bias2, Tensor topk_ids, "
    "Tensor topk_weights, bool batch_invariant"
)
# The first is for packed weights: others are trained through grouped products.
moe, moe_inference = _define_twins(
    "moe", _packing("13") + _packing("2") + _MOE + _GATE, _shapes.moe, autocast=range(8, 13)
)

_native.load(torch._C.__file__, torch.version.cuda is not None, torch.version.hip is not None)
