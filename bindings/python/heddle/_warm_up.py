"""Compiles a model's kernels ahead of its first calls."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from heddle import _native
from heddle._devices import native_device, native_dtype
from heddle._invariance import is_batch_invariant
from heddle._layers import is_left_to_pytorch
from heddle._operators import autocast_dtype

_FULL_ALIGNMENT = 16


class Matrix(NamedTuple):
    rows: int
    k: int
    row_stride: int
    k_stride: int
    misalignment: int = 0

    def transposed(self) -> "Matrix":
        return Matrix(self.k, self.rows, self.k_stride, self.row_stride, self.misalignment)


class Problem(NamedTuple):
    """left @ transpose(right), with or without a bias or its gradient."""

    dtype: str
    left: Matrix
    right: Matrix
    batch_invariant: bool
    has_bias: bool = False
    bias_misalignment: int = 0
    sums_left: bool = False


class _Layer(NamedTuple):
    """All that a layer's kernels depend on."""

    dtype: str
    weight: Matrix
    has_bias: bool
    bias_misalignment: int
    is_trained: bool
    bias_is_trained: bool

    def problems(self, tokens: int, backward: bool) -> Iterator[Problem]:
        x = Matrix(tokens, self.weight.k, self.weight.k, 1)
        gradient = Matrix(tokens, self.weight.rows, self.weight.rows, 1)
        invariant = is_batch_invariant()
        yield Problem(self.dtype, x, self.weight, invariant, self.has_bias, self.bias_misalignment)
        if backward:
            yield Problem(self.dtype, gradient, self.weight.transposed(), invariant)
        if backward and self.is_trained:
            sums = self.bias_is_trained and tokens > 0
            yield Problem(self.dtype, gradient.transposed(), x.transposed(), False, sums_left=sums)


def _as_multiplied(tensor: Tensor) -> Tensor:
    """The tensor, or the likeness of the copy that autocast would make."""
    dtype = autocast_dtype(tensor)
    return tensor if dtype == tensor.dtype else torch.empty_like(tensor, dtype=dtype, device="meta")


def _describe(layer: nn.Linear) -> _Layer:
    weight, bias = _as_multiplied(layer.weight), layer.bias
    (outputs, inputs), (row_stride, k_stride) = weight.shape, weight.stride()
    return _Layer(
        native_dtype(weight.dtype),
        Matrix(outputs, inputs, row_stride, k_stride, weight.data_ptr() % _FULL_ALIGNMENT),
        bias is not None,
        0 if bias is None else _as_multiplied(bias).data_ptr() % _FULL_ALIGNMENT,
        layer.weight.requires_grad,
        bias is not None and bias.requires_grad,
    )


def _token_counts(tokens: int | Iterable[int]) -> list[int]:
    if isinstance(tokens, int):
        tokens = range(min(tokens, 1), tokens + 1)
    counts = sorted({operator.index(count) for count in tokens})
    if counts and counts[0] < 0:
        raise ValueError(f"a token count is {counts[0]}, below 0")
    return counts


def _build(device: torch.device, problems: list[Problem], progress: bool) -> None:
    with tqdm(desc=f"Heddle, {device}", unit="kernel", disable=not progress) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        _native.warm_up(native_device(device), problems, show)


def warm_up(
    model: nn.Module, tokens: int | Iterable[int], *, backward: bool = False, progress: bool = True
) -> None:
    """Compiles, on all cores, the kernels that the model's linear layers need. It runs nothing.

    `tokens` lists the numbers of tokens in a call, or is the largest of 1, 2, 3... With `backward`,
    the gradients' kernels are compiled too. Call it inside `torch.autocast` and
    `heddle.batch_invariant` if the model runs so.
    """
    counts = _token_counts(tokens)
    layers: defaultdict[torch.device, set[_Layer]] = defaultdict(set)
    for module in model.modules():
        if isinstance(module, nn.Linear) and not is_left_to_pytorch(module.weight, module.weight):
            layers[module.weight.device].add(_describe(module))
    for device, distinct in layers.items():
        problems = [
            problem
            for layer in distinct
            for count in counts
            for problem in layer.problems(count, backward)
        ]
        _build(device, problems, progress)
