"""Matrix products for PyTorch, by kernels that are compiled while the program runs."""

from heddle import _gradients, _native  # noqa: F401 (the first registers the derivatives)
from heddle._devices import Statistics, emulator, statistics
from heddle._experts import grouped_mm, moe
from heddle._functions import Activation, linear, matmul, scaled_mm
from heddle._gates import Gate, GateOrder
from heddle._invariance import batch_invariant
from heddle._layers import Linear, swap_linears
from heddle._tuning import load_logic, load_overrides
from heddle._warm_up import warm_up

__version__ = _native.VERSION
__all__ = [
    "Activation",
    "Gate",
    "GateOrder",
    "Linear",
    "Statistics",
    "batch_invariant",
    "emulator",
    "grouped_mm",
    "linear",
    "load_logic",
    "load_overrides",
    "matmul",
    "moe",
    "scaled_mm",
    "statistics",
    "swap_linears",
    "warm_up",
]
