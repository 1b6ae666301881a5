"""What the package's tests share. They run on the GPU if PyTorch has one, else on the emulator.

The data are small integers, whose sums every type holds or rounds once, so results must be exact.
"""

import unittest
from collections.abc import Callable
from contextlib import ExitStack

import heddle
import torch
from torch import Tensor

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
ON_HOPPER = ON_GPU and torch.version.hip is None
DTYPES = [torch.bfloat16, torch.float16, *([] if ON_HOPPER else [torch.float32, torch.float64])]
HOST = [torch.profiler.ProfilerActivity.CPU]


def integers(*shape: int, dtype: torch.dtype = torch.bfloat16, largest: int = 2) -> Tensor:
    return torch.randint(-largest, largest + 1, shape).to(dtype).to(DEVICE)


def exactly(function: Callable[..., Tensor], *tensors: Tensor | None) -> Tensor:
    """The function's result, computed in f64 on the CPU."""
    return function(*(None if each is None else each.cpu().double() for each in tensors))


def operators_run(function: Callable[[], object]) -> set[str]:
    with torch.profiler.profile(activities=HOST) as profile:
        function()
    return {event.key for event in profile.key_averages()}


class OnDevice(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)
        self.contexts = ExitStack()
        self.addCleanup(self.contexts.close)
        if not ON_GPU:
            self.contexts.enter_context(heddle.emulator())

    def assert_same(self, result: Tensor | None, expected: Tensor | None) -> None:
        """`expected` is first rounded to the result's dtype."""
        assert result is not None and expected is not None
        rounded = expected.to(result.dtype).cpu().double()
        torch.testing.assert_close(result.cpu().double(), rounded, rtol=0, atol=0)

    def assert_only_heddle_multiplies(self, function: Callable[[], object]) -> None:
        names = operators_run(function)
        self.assertTrue(any(name.startswith("heddle::") for name in names), names)
        self.assertFalse(names & {"aten::mm", "aten::addmm", "aten::bmm", "aten::linear"})
