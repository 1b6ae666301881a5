"""Matrix products for PyTorch, by kernels that are compiled while the program runs."""

from heddle import _gradients, _native  # noqa: F401 (the first registers the derivatives)
from heddle._checkpoints import awq_weight, compressed_tensors_weight, gptq_weight
from heddle._devices import Statistics, emulator, statistics
from heddle._experts import grouped_mm, moe
from heddle._functions import Activation, linear, matmul, scaled_mm
from heddle._gates import Gate, GateOrder
from heddle._invariance import batch_invariant
from heddle._layers import Linear, swap_linears
from heddle._packed import PackedWeight, fp8_weight, int4_weight, mxfp4_weight
from heddle._tuning import load_logic, load_overrides
from heddle._warm_up import warm_up

__version__ = _native.VERSION
__all__ = [
    "Activation",
    "Gate",
    "GateOrder",
    "Linear",
    "PackedWeight",
    "Statistics",
    "awq_weight",
    "batch_invariant",
    "compressed_tensors_weight",
    "emulator",
    "fp8_weight",
    "gptq_weight",
    "grouped_mm",
    "int4_weight",
    "linear",
    "load_logic",
    "load_overrides",
    "matmul",
    "moe",
    "mxfp4_weight",
    "scaled_mm",
    "statistics",
    "swap_linears",
    "warm_up",
]
