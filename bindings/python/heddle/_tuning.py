"""Files that choose kernels in place of the built-in model."""

import os
import warnings

import torch

from heddle import _native
from heddle._devices import native_device


def load_logic(path: str | os.PathLike[str], device: torch.device | str | int = "cuda") -> None:
    """Loads `heddle tune`'s or Tensile's logic, from a file or a folder, for one device."""
    _load(path, device, is_logic=True)


def load_overrides(path: str | os.PathLike[str], device: torch.device | str | int = "cuda") -> None:
    """Loads an override file for one device. Each row that is not applied draws a warning."""
    _load(path, device, is_logic=False)


def _load(path: str | os.PathLike[str], device: torch.device | str | int, is_logic: bool) -> None:
    notes: list[str] = []
    try:
        _native.load_tuning(native_device(torch.device(device)), os.fspath(path), is_logic, notes)
    finally:
        for note in notes:
            warnings.warn(f"heddle: {note}", stacklevel=3)
