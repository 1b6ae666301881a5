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
    operator: Callable[..., Tensor], keys: torch._C.DispatchKeySet, count: int, *arguments: object
) -> Tensor:
    cast = [
        each.to(autocast_dtype(each)) if isinstance(each, Tensor) else each
        for each in arguments[:count]
    ]
    with torch._C._ExcludeDispatchKeyGuard(keys):
        return operator(*cast, *arguments[count:])


def _define(
    name: str, parameters: str, fake: Callable[..., Tensor], *, autocast: int = 0
) -> torch._ops.OpOverload:
    """`autocast` counts the first arguments, whose tensors it converts."""
    library.define(f"{name}({parameters}) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
    operator: torch._ops.OpOverload = getattr(torch.ops.heddle, name).default
    torch.library.register_fake(operator, fake, lib=library)
    for key in _AUTOCAST_KEYS.values() if autocast else ():
        library.impl(
            name,
            partial(_call_autocast, operator, torch._C.DispatchKeySet(key), autocast),
            key.name,
        )
    return operator


_GATE = "int gate=0, int gate_order=0, float gate_limit=0."

_LINEAR = "Tensor x, Tensor weight, Tensor? bias, bool batch_invariant"
linear = _define("linear", _LINEAR, _shapes.linear, autocast=3)
linear_inference = _define(
    "linear_inference", f"{_LINEAR}, int activation, {_GATE}", _shapes.linear, autocast=3
)

_MATMUL = "Tensor a, Tensor b, bool batch_invariant"
matmul = _define("matmul", _MATMUL, _shapes.matmul, autocast=2)
matmul_inference = _define("matmul_inference", _MATMUL, _shapes.matmul, autocast=2)

_SCALED_MM = (
    "Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, Tensor? bias, ScalarType out_dtype, "
    f"bool batch_invariant, bool use_fast_accum, {_GATE}"
)
scaled_mm = _define("scaled_mm", _SCALED_MM, _shapes.scaled_mm)
scaled_mm_inference = _define("scaled_mm_inference", _SCALED_MM, _shapes.scaled_mm)

_GROUPED = "Tensor a, Tensor b, Tensor offs, Tensor? bias, bool batch_invariant"
# This one also zeroes the rows that are in no group, lest they reach a gradient.
grouped_mm = _define("grouped_mm", _GROUPED, _shapes.grouped_mm, autocast=4)
grouped_mm_inference = _define(
    "grouped_mm_inference", f"{_GROUPED}, {_GATE}", _shapes.grouped_mm, autocast=4
)

_SCALED_GROUPED = f"{_GROUPED}, Tensor scale_a, Tensor scale_b, ScalarType out_dtype, bool use_fast_accum, {_GATE}"
scaled_grouped_mm = _define("scaled_grouped_mm", _SCALED_GROUPED, _shapes.scaled_grouped_mm)
scaled_grouped_mm_inference = _define(
    "scaled_grouped_mm_inference", _SCALED_GROUPED, _shapes.scaled_grouped_mm
)

# With gradients, a layer is made of grouped products instead.
_MOE = (
    "Tensor x, Tensor w13, Tensor w2, Tensor? bias13, Tensor? bias2, Tensor topk_ids, "
    f"Tensor topk_weights, bool batch_invariant, {_GATE}"
)
moe_inference = _define("moe_inference", _MOE, _shapes.moe, autocast=5)

_native.load(torch._C.__file__, torch.version.cuda is not None, torch.version.hip is not None)
