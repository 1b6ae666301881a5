"""Quantised weights, in the layouts that the kernels read."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from heddle import _native

Format = Literal["int4", "mxfp4", "fp8"]
Packing = tuple[Tensor | None, Tensor | None, int, int]  # scales, zero points, HeddleType, block

_TYPES = {"int4": _native.I4, "mxfp4": _native.F4, "fp8": _native.F8}
_BLOCKS = (128, 64, 32)  # the lengths that the kernels have
_FP8_BLOCK, _MX_BLOCK = 128, 32
_FP4_VALUES = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
USUAL_ZERO = 8


@dataclass(frozen=True, eq=False)
class PackedWeight:
    """A quantised [..., N, K] weight. `int4_weight`, `mxfp4_weight` and `fp8_weight` make them."""

    format: Format
    codes: Tensor  # uint8; of two 4-bit codes, the first is the low nibble
    scales: Tensor
    block: int  # values of k to a scale
    zeros: Tensor | None = None
    inputs: Tensor | None = None  # which input each column of the codes meets, if not its own

    @property
    def shape(self) -> torch.Size:
        return unpacked_shape(self.codes, _TYPES[self.format])

    def to(self, device: torch.device | str | int) -> "PackedWeight":
        """The same weight on another device."""
        device = torch.device(device)
        tensors = {name: each for name, each in vars(self).items() if isinstance(each, Tensor)}
        return replace(self, **{name: each.to(device) for name, each in tensors.items()})

    def dequantize(self, dtype: torch.dtype = torch.float32) -> Tensor:
        """The values that it stands for."""

        def spread(blocks: Tensor) -> Tensor:
            return blocks.float().repeat_interleave(self.block, -1)[..., : self.shape[-1]]

        if self.format == "fp8":
            scales = self.scales.repeat_interleave(_FP8_BLOCK, -2)[..., : self.shape[-2], :]
            values = self.codes.view(torch.float8_e4m3fn).float() * spread(scales)
        elif self.format == "mxfp4":
            magnitudes = torch.tensor(_FP4_VALUES, device=self.codes.device)
            values = torch.cat([magnitudes, -magnitudes])[nibbles(self.codes).int()]
            values *= spread(self.scales.view(torch.float8_e8m0fnu))
        else:
            zeros = USUAL_ZERO if self.zeros is None else spread(self.zeros)
            values = (nibbles(self.codes).float() - zeros) * spread(self.scales)
        return (values if self.inputs is None else values[..., self.inputs.argsort()]).to(dtype)


torch.serialization.add_safe_globals([PackedWeight])


def unpacked_shape(codes: Tensor, code_type: int) -> torch.Size:
    is_4_bit = code_type in (_native.I4, _native.F4)
    return torch.Size((*codes.shape[:-1], codes.shape[-1] * (2 if is_4_bit else 1)))


def as_arguments(weight: Tensor | PackedWeight) -> tuple[Tensor, Packing]:
    if not isinstance(weight, PackedWeight):
        return weight, (None, None, 0, 0)
    return weight.codes, (weight.scales, weight.zeros, _TYPES[weight.format], weight.block)


def in_order_of(weight: Tensor | PackedWeight, x: Tensor) -> Tensor:
    """Tokens of the wrong width are left for the operator to refuse."""
    if not isinstance(weight, PackedWeight) or weight.inputs is None:
        return x
    return x.index_select(-1, weight.inputs) if x.shape[-1:] == weight.inputs.shape else x


def nibbles(words: Tensor) -> Tensor:
    """Splits each integer of the last axis, from its lowest 4 bits on."""
    # A tensor counts as contiguous whatever the stride of a last axis of size 1.
    as_bytes = words.contiguous().flatten().view(torch.uint8)
    split = torch.stack([as_bytes & 15, as_bytes >> 4], -1)
    return split.view(*words.shape[:-1], words.shape[-1] * 2 * words.itemsize)


def check_tensor(name: str, tensor: Tensor, *dtypes: torch.dtype) -> None:
    if tensor.dtype not in dtypes:
        raise ValueError(f"{name} is {tensor.dtype}, but must be {' or '.join(map(str, dtypes))}")
    if tensor.dim() < 2:
        raise ValueError(f"{name} is {list(tensor.shape)}, but must have two or more dimensions")


def check_shape(name: str, tensor: Tensor, *shape: int) -> None:
    if tensor.shape != shape:
        raise ValueError(f"{name} is {list(tensor.shape)}, but must be {list(shape)}")


def _blocks(size: int, block: int) -> int:
    return -(-size // block)


def int4_weight(
    codes: Tensor, scales: Tensor, zeros: Tensor | None = None, *, group_size: int | None = None
) -> PackedWeight:
    """`(codes - zeros) * scales`, from uint8 codes [..., N, K] in 0 to 15 and scales [..., N, K/G].

    The zero points are uint8 and shaped like the scales, and 8 by default. G is a multiple of 32, or
    all of K. `group_size` gives it, and is needed only if the last group is short.
    """
    check_tensor("codes", codes, torch.uint8)
    check_tensor("scales", scales, torch.bfloat16, torch.float16, torch.float32)
    k, groups = codes.shape[-1], scales.shape[-1]
    if k % 2:
        raise ValueError(f"codes is {list(codes.shape)}, but two share a byte, so K must be even")
    if group_size is None and (not groups or k % groups):
        raise ValueError(f"{groups} scales do not divide K, which is {k}; give the group_size")
    group_size = k // groups if group_size is None else group_size
    block = next((each for each in _BLOCKS if group_size % each == 0 or group_size >= k), 0)
    if group_size < 1 or not block:
        raise ValueError(f"a group has {group_size} values, but must have a multiple of 32, or all")
    check_shape("scales", scales, *codes.shape[:-1], _blocks(k, group_size))
    if (codes > 15).any():
        raise ValueError(f"a code is {int(codes.max())}, above 15; each needs a byte of its own")
    if zeros is not None:
        check_tensor("zeros", zeros, torch.uint8)
        check_shape("zeros", zeros, *scales.shape)
        if (zeros > 16).any():
            raise ValueError(f"a zero point is {int(zeros.max())}, above 16")
    group_of_block = torch.arange(0, k, block, device=scales.device) // group_size
    return PackedWeight(
        "int4",
        (codes[..., ::2] | codes[..., 1::2] << 4).contiguous(),
        scales.detach().index_select(-1, group_of_block).contiguous(),
        block,
        None
        if zeros is None or (zeros == USUAL_ZERO).all()
        else zeros.index_select(-1, group_of_block).contiguous(),
    )


def mxfp4_weight(blocks: Tensor, scales: Tensor) -> PackedWeight:
    """From uint8 blocks [..., N, K/32, 16] and scales [..., N, K/32], as gpt-oss stores them."""
    check_tensor("blocks", blocks, torch.uint8)
    check_tensor("scales", scales, torch.uint8, torch.float8_e8m0fnu)
    check_shape("blocks", blocks, *scales.shape, _MX_BLOCK // 2)
    scales = scales.detach().view(torch.uint8).contiguous()
    return PackedWeight("mxfp4", blocks.flatten(-2).contiguous(), scales, _MX_BLOCK)


def fp8_weight(codes: Tensor, scales: Tensor) -> PackedWeight:
    """From float8_e4m3fn codes [..., N, K] and a float32 scale for each 128 x 128 of them.

    The scales multiply, as a checkpoint's `weight_scale_inv` does. Tokens that meet the weight are
    quantised to fp8, with a scale for each 128 values.
    """
    check_tensor("codes", codes, torch.float8_e4m3fn)
    check_tensor("scales", scales, torch.float32, torch.bfloat16, torch.float8_e8m0fnu)
    *leading, n, k = codes.shape
    check_shape("scales", scales, *leading, _blocks(n, _FP8_BLOCK), _blocks(k, _FP8_BLOCK))
    as_bytes = codes.detach().view(torch.uint8).contiguous()
    return PackedWeight("fp8", as_bytes, scales.detach().float().contiguous(), _FP8_BLOCK)
