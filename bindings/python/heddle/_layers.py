"""Puts Heddle into a model's linear layers."""

import warnings
from functools import cache
from types import MethodType
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from heddle import _native
from heddle._devices import native_device, native_dtype
from heddle._functions import linear
from heddle._operators import autocast_dtype

Model = TypeVar("Model", bound=nn.Module)


@cache
def _ask_library(device: torch.device, dtype: torch.dtype) -> bool:
    if device.type not in ("cuda", "cpu"):
        return True
    refusal = _native.refusal(native_device(device), native_dtype(dtype))
    if refusal:
        warnings.warn(f"PyTorch runs the {dtype} layers on {device}: {refusal}", stacklevel=1)
    return not refusal


def _multiplies(device: torch.device, dtype: torch.dtype) -> bool:
    # Heddle's f32 is exact, and several times slower than the TF32 that the program has allowed.
    if dtype == torch.float32 and device.type == "cuda":
        return torch.backends.cuda.matmul.fp32_precision != "tf32" and _ask_library(device, dtype)
    return _ask_library(device, dtype)


# What torch.compiler.assume_constant_result sets; calling that would import Dynamo, for a second.
_multiplies._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _has_its_own_product(tensor: Tensor) -> bool:
    """Sparse and nested tensors have, and subclasses that wrap shards or quantised values."""
    return bool(
        tensor.layout != torch.strided or tensor.is_nested or hasattr(tensor, "__tensor_flatten__")
    )


def is_left_to_pytorch(x: Tensor, weight: Tensor) -> bool:
    if _has_its_own_product(x) or _has_its_own_product(weight):
        return True
    dtype = autocast_dtype(weight) if torch._C._is_any_autocast_enabled() else weight.dtype
    return not _multiplies(weight.device, dtype)


class Linear(nn.Linear):  # type: ignore[misc]
    """`nn.Linear`, with Heddle's kernels."""

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight
        if is_left_to_pytorch(input, weight):
            return F.linear(input, weight, self.bias)
        return linear(input, weight, self.bias)


def _new_swapped(original: type) -> object:
    return object.__new__(_swapped_class(original))


@cache
def _swapped_class(original: type) -> type:
    """A subclass keeps its own methods, and reaches Heddle where it calls nn.Linear's forward."""
    if original is nn.Linear:
        return Linear
    if issubclass(original, Linear):
        return original

    def reduce(self: nn.Linear, protocol: int) -> tuple[object, ...]:
        return _new_swapped, (original,), self.__getstate__()

    members: dict[str, object] = {"__reduce_ex__": reduce}  # pickle cannot find it by its name
    if getattr(original, "cls_to_become", None) is nn.Linear:
        members["cls_to_become"] = Linear  # a lazy layer's class, once it knows its sizes
    return type(original.__name__, (original, Linear), members)


def _swap(layer: nn.Linear) -> None:
    original: type = type(layer)
    if is_parametrized(layer):
        # PyTorch expects a class of the layer's own, directly above the one that it had.
        base = _swapped_class(original.__bases__[0])
        layer.__class__ = type(original.__name__, (base,), dict(vars(original)))
    else:
        layer.__class__ = _swapped_class(original)
    # Wrappers such as accelerate's keep the bound method that they replaced.
    for name, value in vars(layer).items():
        if isinstance(value, MethodType) and value.__func__ is nn.Linear.forward:
            vars(layer)[name] = MethodType(Linear.forward, layer)


def swap_linears(model: Model) -> Model:
    """Makes every `nn.Linear` of the model use Heddle, in place, and returns the model.

    Only the layers' classes change, so parameters, hooks, optimisers and `state_dict` are kept.
    """
    for module in model.modules():
        if isinstance(module, nn.Linear) and not isinstance(module, Linear):
            _swap(module)
    return model
