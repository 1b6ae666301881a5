"""int4 weights from the tensors of checkpoints. Any leading axes are experts."""

from dataclasses import replace

import torch
from torch import Tensor

from heddle._packed import PackedWeight, check_shape, check_tensor, int4_weight, nibbles


def _codes(name: str, words: Tensor, axis: int) -> Tensor:
    """Unpacks eight from each int32, along one of the last two axes, which becomes the last."""
    check_tensor(name, words, torch.int32)
    return nibbles(words.transpose(axis, -1))


def _with_groups(
    codes: Tensor, scales: Tensor, zeros: Tensor | None, group_of_input: Tensor | None
) -> PackedWeight:
    """Sorts the inputs by their groups, which quantising in the order of activations scatters."""
    if group_of_input is None:
        return int4_weight(codes, scales, zeros)
    k = codes.shape[-1]
    if group_of_input.shape[-1:] != (k,) or not group_of_input.numel():
        raise ValueError(f"g_idx is {list(group_of_input.shape)}, but the weight has {k} inputs")
    rows = group_of_input.reshape(-1, k)
    if (rows != rows[0]).any():
        raise ValueError("g_idx differs among the experts, but they must share one order of inputs")
    groups, inputs = rows[0].sort(stable=True)
    size, places = int((groups == 0).sum()), torch.arange(k, device=groups.device)
    if not size or (groups != places // size).any():
        raise ValueError("g_idx must give each group but the last the same number of inputs")
    if (inputs == places).all():
        return int4_weight(codes, scales, zeros, group_size=size)
    return replace(int4_weight(codes[..., inputs], scales, zeros, group_size=size), inputs=inputs)


def gptq_weight(
    qweight: Tensor,
    scales: Tensor,
    qzeros: Tensor,
    g_idx: Tensor | None = None,
    *,
    checkpoint_format: str = "gptq",
) -> PackedWeight:
    """From a 4-bit GPTQ layer's tensors of these names.

    `checkpoint_format` is that of the quantisation's config: "gptq", which stores each zero point
    less 1, or "gptq_v2".
    """
    if checkpoint_format not in ("gptq", "gptq_v2"):
        raise ValueError(f"checkpoint_format is {checkpoint_format!r}, not 'gptq' or 'gptq_v2'")
    codes, zeros = _codes("qweight", qweight, -2), _codes("qzeros", qzeros, -1)
    check_shape("for 4 bits, scales", scales, *zeros.shape)
    check_shape("for GPTQ, qweight", qweight, *qweight.shape[:-1], scales.shape[-1])
    return _with_groups(codes, scales.mT, zeros.mT + int(checkpoint_format == "gptq"), g_idx)


def awq_weight(qweight: Tensor, scales: Tensor, qzeros: Tensor) -> PackedWeight:
    """From an AWQ layer's tensors of these names, in its usual version, "gemm"."""

    def unpacked(name: str, words: Tensor) -> Tensor:
        # A word holds its four even outputs, and then the odd ones.
        return _codes(name, words, -1).unflatten(-1, (-1, 2, 4)).mT.flatten(-3)

    codes, zeros = unpacked("qweight", qweight), unpacked("qzeros", qzeros)
    check_shape("for 4 bits, scales", scales, *zeros.shape)
    check_shape("for AWQ, qweight", qweight, *qweight.shape[:-1], qzeros.shape[-1])
    return int4_weight(codes.mT, scales.mT, zeros.mT)


def compressed_tensors_weight(
    weight_packed: Tensor,
    weight_scale: Tensor,
    weight_shape: Tensor,
    weight_zero_point: Tensor | None = None,
    weight_g_idx: Tensor | None = None,
) -> PackedWeight:
    """From the tensors of these names of a 4-bit layer in the format "pack-quantized"."""
    codes = _codes("weight_packed", weight_packed, -1)
    if weight_shape.numel() < 2:
        raise ValueError(f"weight_shape is {weight_shape.tolist()}, but must end in N and K")
    n, k = weight_shape.flatten()[-2:].tolist()
    check_shape("for 4 bits, weight_packed", weight_packed, *codes.shape[:-2], n, -(-k // 8))
    zeros = None
    if weight_zero_point is not None:
        zeros = _codes("weight_zero_point", weight_zero_point, -2)[..., :n].mT
    return _with_groups(codes[..., :k], weight_scale, zeros, weight_g_idx)
