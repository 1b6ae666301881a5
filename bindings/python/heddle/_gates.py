"""A gate as the operators take it, and as a step of its own for when a gradient needs its input."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from heddle import _native

Gate = Literal["silu", "gelu", "oss"]
GateOrder = Literal["gates-first", "ups-first", "interleaved"]
Gating = tuple[int, int, float]  # a HeddleGate, a HeddleGateOrder, and the limit or 0

_GATES = {"silu": _native.GATE_SILU, "gelu": _native.GATE_GELU, "oss": _native.GATE_OSS}
_ORDERS = {
    "gates-first": _native.GATES_FIRST,
    "ups-first": _native.UPS_FIRST,
    "interleaved": _native.GATES_INTERLEAVED,
}
_OSS_LIMIT, _OSS_SLOPE = 7.0, 1.702


def gating(gate: Gate | None, order: GateOrder, limit: float | None) -> Gating:
    if gate is None:
        if order != "gates-first" or limit is not None:
            raise ValueError("gate_order or gate_limit is given, but no gate")
        return 0, 0, 0.0
    if gate not in _GATES:
        raise ValueError(f"gate is {gate!r}, not None, 'silu', 'gelu' or 'oss'")
    if order not in _ORDERS:
        raise ValueError(
            f"gate_order is {order!r}, not 'gates-first', 'ups-first' or 'interleaved'"
        )
    if limit is None:
        limit = _OSS_LIMIT if gate == "oss" else 0.0
    elif not limit > 0:
        raise ValueError(f"gate_limit is {limit}, but must be above 0, or None")
    return _GATES[gate], _ORDERS[order], limit


def apply_gate(outputs: Tensor, gate: int, order: int, limit: float) -> Tensor:
    if not gate:
        return outputs
    half = gated_width(outputs.shape[-1], gate)
    if order == _native.GATES_INTERLEAVED:
        gates, ups = outputs.unflatten(-1, (half, 2)).unbind(-1)
    else:
        gates, ups = outputs.unflatten(-1, (2, half)).unbind(-2)
    if order == _native.UPS_FIRST:
        gates, ups = ups, gates
    if limit:
        gates, ups = gates.clamp(max=limit), ups.clamp(-limit, limit)
    if gate == _native.GATE_OSS:
        return gates * torch.sigmoid(_OSS_SLOPE * gates) * (ups + 1)
    return (F.silu(gates) if gate == _native.GATE_SILU else F.gelu(gates, approximate="tanh")) * ups


def gated_width(outputs: int, gate: int) -> int:
    if not gate:
        return outputs
    if outputs % 2:
        raise RuntimeError(
            f"heddle: a gate needs as many gates as ups, but there are {outputs} outputs"
        )
    return outputs // 2
