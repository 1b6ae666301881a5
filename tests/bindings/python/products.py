"""What the package's tests share. They run on the GPU if PyTorch has one, else on the emulator.

The data are small integers, whose sums every type holds or rounds once, so results must be exact.
"""

import io
import random
import runpy
import sys
import unittest
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from unittest import mock

import heddle
import torch
from torch import Tensor

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
ON_HOPPER = ON_GPU and torch.version.hip is None
DTYPES = [torch.bfloat16, torch.float16, torch.float32, torch.float64]
HOST = [torch.profiler.ProfilerActivity.CPU]


def integers(*shape: int, dtype: torch.dtype = torch.bfloat16, largest: int = 2) -> Tensor:
    return torch.randint(-largest, largest + 1, shape).to(dtype).to(DEVICE)


def scattered(draw: random.Random, *shape: int) -> Tensor:
    """A tensor whose axes are permuted, padded, strided or repeated. NaN fills the gaps."""
    kinds = [draw.choice(["tight"] * 4 + ["padded", "strided", "repeated"]) for _ in shape]
    room = [
        {"padded": n + 3, "strided": 2 * n}.get(kind, n)
        for n, kind in zip(shape, kinds, strict=True)
    ]
    order = list(range(len(shape)))
    if draw.random() < 0.5:
        draw.shuffle(order)
    whole = torch.empty_permuted(room, order, dtype=torch.bfloat16, device=DEVICE).fill_(torch.nan)
    picks = {"padded": slice(1, -2), "strided": slice(None, None, 2), "repeated": slice(1)}
    part = whole[tuple(picks.get(kind, slice(None)) for kind in kinds)]
    return part.copy_(integers(*part.shape)).expand(shape)


def draw_size(draw: random.Random) -> int:
    return draw.choice([0, *[1, 2, 5, 8, 16] * 4])


def scales(*shape: int) -> Tensor:
    return 2 ** integers(*shape, dtype=torch.float32)


def trained(*shapes: tuple[int, ...], dtype: torch.dtype = torch.bfloat16) -> list[Tensor]:
    return [integers(*shape, dtype=dtype, largest=1).requires_grad_() for shape in shapes]


def gradients(result: Tensor, of_result: Tensor, tensors: list[Tensor]) -> tuple[Tensor, ...]:
    wanted = [each for each in tensors if each.requires_grad]
    return tuple(torch.autograd.grad(result, wanted, of_result.to(result)))


def exactly(function: Callable[..., Tensor], *tensors: Tensor | None) -> Tensor:
    """The function's result, computed in f64 on the CPU."""
    return function(*(None if each is None else each.cpu().double() for each in tensors))


def gated(
    outputs: Tensor, gate: str, order: str = "gates-first", limit: float | None = None
) -> Tensor:
    half = outputs.shape[-1] // 2
    g, u = {
        "gates-first": (outputs[..., :half], outputs[..., half:]),
        "ups-first": (outputs[..., half:], outputs[..., :half]),
        "interleaved": (outputs[..., ::2], outputs[..., 1::2]),
    }[order]
    limit = limit or (7 if gate == "oss" else torch.inf)
    g, u = g.clamp(max=limit), u.clamp(-limit, limit)
    if gate == "gelu":
        return g / 2 * (1 + ((2 / torch.pi) ** 0.5 * (g + 0.044715 * g**3)).tanh()) * u
    return g * (1.702 * g).sigmoid() * (u + 1) if gate == "oss" else g * g.sigmoid() * u


def operators_run(function: Callable[[], object]) -> set[str]:
    with torch.profiler.profile(activities=HOST) as profile:
        function()
    return {event.key for event in profile.key_averages()}


def run_example(name: str, *arguments: str) -> str:
    """Returns what it prints."""
    path = str(Path(__file__).parents[3] / "examples" / name)
    with mock.patch.object(sys, "argv", [path, *arguments]), redirect_stdout(io.StringIO()) as out:
        runpy.run_path(path, run_name="__main__")
    return out.getvalue()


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

    def assert_same_gradients(
        self, ours: Callable[..., Tensor], theirs: Callable[..., Tensor], tensors: list[Tensor]
    ) -> None:
        result, expected = ours(*tensors), exactly(theirs, *tensors)
        self.assert_same(result, expected)
        of_result = integers(*result.shape, largest=1)
        for got, wanted in zip(
            gradients(result, of_result, tensors),
            gradients(expected, of_result, tensors),
            strict=True,
        ):
            self.assert_same(got, wanted)

    def assert_only_heddle_multiplies(self, function: Callable[[], object]) -> None:
        names = operators_run(function)
        self.assertTrue(any(name.startswith("heddle::") for name in names), names)
        self.assertFalse(names & {"aten::mm", "aten::addmm", "aten::bmm", "aten::linear"})
