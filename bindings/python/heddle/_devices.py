"""PyTorch's devices and dtypes as the C module knows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from heddle import _native

EMULATOR = -1


@contextmanager
def emulator() -> Iterator[None]:
    """Runs products of CPU tensors as gfx950 kernels on the emulator.

    It holds for every thread, as long as any block is open. Otherwise CPU tensors are refused.
    """
    _native.count_emulator_blocks(1)
    try:
        yield
    finally:
        _native.count_emulator_blocks(-1)


def native_device(device: torch.device) -> int:
    if device.type == "cpu":
        return EMULATOR
    if device.type != "cuda":
        raise ValueError(f"Heddle runs on GPUs and its emulator, not on '{device}'")
    index: int = torch.cuda.current_device() if device.index is None else device.index
    return index


def native_dtype(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class Statistics(NamedTuple):
    kernels_compiled: int
    kernels_read_from_disk: int
    kernels_loaded: int


def statistics(device: torch.device | str | int) -> Statistics:
    """Counts this process's kernels on a GPU or, for "cpu", on the emulator."""
    return Statistics(*_native.statistics(native_device(torch.device(device))))
