"""The C module. A device is a GPU's index, or -1 for the emulator; a dtype is PyTorch's name."""

from collections.abc import Callable

from heddle._warm_up import Problem

VERSION: str
RELU: int
GELU: int
SILU: int
GATE_SILU: int
GATE_GELU: int
GATE_OSS: int
GATES_FIRST: int
UPS_FIRST: int
GATES_INTERLEAVED: int
I4: int
F4: int
F8: int

def load(torch_library: str, has_cuda: bool, has_hip: bool, /) -> None:
    """Finds PyTorch's C functions through that loaded library, and registers the kernels."""

def count_emulator_blocks(change: int, /) -> None:
    """CPU tensors are accepted while the changes add up to more than zero."""

def statistics(device: int, /) -> tuple[int, int, int]:
    """The kernels compiled, read from disk, and now loaded."""

def refusal(device: int, dtype: str, /) -> str:
    """Why the device cannot multiply that dtype; empty if it can."""

def load_tuning(device: int, path: str, is_logic: bool, notes: list[str], /) -> None:
    """Loads logic or overrides, and appends to `notes` what was skipped."""

def warm_up(
    device: int, problems: list[Problem], progress: Callable[[int, int], object], /
) -> None:
    """Builds the problems' kernels. `progress` hears how many are done, and of how many."""
