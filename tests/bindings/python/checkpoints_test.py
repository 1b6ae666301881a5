"""The loaders, on tensors from AutoGPTQ's, AutoAWQ's and compressed-tensors' own packers."""

import importlib
import itertools
import sys
import types
from pathlib import Path
from unittest import mock

import heddle
import torch
import torch.nn.functional as F
from products import DEVICE, OnDevice, exactly, integers
from torch import Tensor, nn

PACKERS = Path(__file__).parents[3] / "build-tools/packers"
OUTPUTS, INPUTS = 64, 192


class Quantised:
    """A layer whose weights are exactly what 4-bit codes can stand for."""

    def __init__(self, group: int, is_reordered: bool = False, is_symmetric: bool = False) -> None:
        groups = -(-INPUTS // group)
        self.g_idx = (torch.randperm(INPUTS) if is_reordered else torch.arange(INPUTS)) // group
        self.scales = 2.0 ** torch.randint(-4, 0, (OUTPUTS, groups))
        # AutoGPTQ cannot pack a zero point of 0.
        self.zeros = torch.randint(*((8, 9) if is_symmetric else (1, 16)), (OUTPUTS, groups))
        codes = torch.randint(16, (OUTPUTS, INPUTS))
        self.layer = nn.Linear(INPUTS, OUTPUTS, bias=False)
        self.layer.weight.data = (codes - self.zeros[:, self.g_idx]) * self.scales[:, self.g_idx]


class Loaders(OnDevice):
    def packer(self, name: str, *, alone: bool) -> types.ModuleType:
        """Alone, it skips its packages' own imports, which need other versions of transformers."""
        parts = name.split(".")
        if not (PACKERS / parts[0]).is_dir():
            self.skipTest(f"build-tools/packers/{parts[0]} is absent")
        stand_ins = {"accelerate": types.ModuleType("accelerate")} if alone else {}
        for depth in range(1, len(parts) if alone else 0):
            package = stand_ins[".".join(parts[:depth])] = types.ModuleType(parts[depth - 1])
            package.__path__ = [str(PACKERS.joinpath(*parts[:depth]))]
        added = stand_ins.keys() - sys.modules.keys()
        sys.modules.update({each: stand_ins[each] for each in added})
        try:
            with mock.patch.object(sys, "path", [*sys.path, str(PACKERS)]):
                return importlib.import_module(name)
        finally:
            for each in added:
                del sys.modules[each]

    def assert_loaded(self, weight: heddle.PackedWeight, values: Tensor) -> None:
        self.assert_same(weight.dequantize(), values)
        x = integers(3, INPUTS, dtype=torch.float16)
        self.assert_same(heddle.linear(x, weight.to(DEVICE)), exactly(F.linear, x, values))

    def gptq(self, made: Quantised, group: int) -> list[Tensor]:
        module = self.packer("auto_gptq.nn_modules.qlinear.qlinear_cuda", alone=True)
        packed = module.QuantLinear(4, group, INPUTS, OUTPUTS, bias=False)
        packed.pack(made.layer, made.scales.clone(), made.zeros.clone(), made.g_idx.int())
        return [packed.qweight, packed.scales.half(), packed.qzeros, packed.g_idx]

    def awq(self, made: Quantised, group: int) -> list[Tensor]:
        module = self.packer("awq.modules.linear.gemm", alone=True)
        packed = module.WQLinear_GEMM.from_linear(
            made.layer, 4, group, scales=made.scales.t(), zeros=made.zeros.t()
        )
        return [packed.qweight, packed.scales, packed.qzeros.cpu()]

    def test_gptq(self) -> None:
        for group, is_reordered in itertools.product((32, 128, INPUTS), (False, True)):
            made = Quantised(group, is_reordered, is_symmetric=group == 128)
            with self.subTest(group=group, is_reordered=is_reordered):
                self.assert_loaded(heddle.gptq_weight(*self.gptq(made, group)), made.layer.weight)

    def test_gptq_v2_holds_the_zero_points_themselves(self) -> None:
        made = Quantised(64)
        qweight, scales, qzeros, _ = self.gptq(made, 64)
        weight = heddle.gptq_weight(
            qweight, scales, qzeros + 0x11111111, checkpoint_format="gptq_v2"
        )
        self.assert_loaded(weight, made.layer.weight)

    def test_awq(self) -> None:
        made = Quantised(64)
        self.assert_loaded(heddle.awq_weight(*self.awq(made, 64)), made.layer.weight)

    def test_compressed_tensors(self) -> None:
        module = self.packer("compressed_tensors", alone=False)
        for group, is_symmetric in itertools.product((32, INPUTS), (False, True)):
            made = Quantised(group, is_symmetric=is_symmetric)
            layout = {"strategy": "channel"} if group == INPUTS else {"group_size": group}
            scheme = module.quantization.QuantizationScheme(
                targets=["Linear"], weights={"num_bits": 4, "symmetric": is_symmetric, **layout}
            )
            tensors = {
                "weight": made.layer.weight.data,
                "weight_scale": made.scales.bfloat16(),
                "weight_zero_point": (made.zeros - 8).char(),
            }
            packed = module.compressors.PackedQuantizationCompressor.compress(tensors, scheme)
            with self.subTest(group=group, is_symmetric=is_symmetric):
                self.assert_loaded(heddle.compressed_tensors_weight(**packed), made.layer.weight)

    def test_stacked_experts(self) -> None:
        experts = [Quantised(64) for _ in range(2)]
        for pack, load in ((self.gptq, heddle.gptq_weight), (self.awq, heddle.awq_weight)):
            tensors = zip(*(pack(each, 64) for each in experts), strict=True)
            self.assert_same(
                load(*map(torch.stack, tensors)).dequantize(),
                torch.stack([each.layer.weight for each in experts]),
            )

    def test_other_formats_are_refused(self) -> None:
        made = Quantised(64)
        gptq, awq = self.gptq(made, 64), self.awq(made, 64)
        self.assertRaisesRegex(ValueError, "for GPTQ, qweight", heddle.gptq_weight, *awq)
        self.assertRaisesRegex(ValueError, "for AWQ, qweight", heddle.awq_weight, *gptq[:3])
        qweight, scales, qzeros, g_idx = gptq
        eight_bit = qweight.repeat(2, 1), scales, qzeros.repeat(1, 2)
        self.assertRaisesRegex(ValueError, "for 4 bits", heddle.gptq_weight, *eight_bit)
        uneven = (*gptq[:3], g_idx.clamp(min=1))
        self.assertRaisesRegex(ValueError, "same number of inputs", heddle.gptq_weight, *uneven)
