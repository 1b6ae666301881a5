"""Streams, graphs and devices, which the emulator does not have."""

from concurrent.futures import ThreadPoolExecutor

import heddle
import torch
import torch.nn.functional as F
from products import ON_GPU, OnDevice, exactly, integers
from torch import Tensor

SLEEP_CYCLES = 20_000_000


class OnGpu(OnDevice):
    def setUp(self) -> None:
        if not ON_GPU:
            self.skipTest("PyTorch has no GPU")
        super().setUp()
        # Deep enough to need a workspace.
        self.weight = integers(64, 8192, largest=1)

    def test_each_thread_follows_its_current_stream(self) -> None:
        def on_a_stream(x: Tensor) -> Tensor:
            with torch.cuda.stream(torch.cuda.Stream()):
                late = torch.zeros_like(x)
                torch.cuda._sleep(SLEEP_CYCLES)
                late.copy_(x)
                return torch.stack([heddle.linear(late, self.weight) for _ in range(50)]).cpu()

        inputs = [integers(4, 8192, largest=1) for _ in range(8)]
        heddle.linear(inputs[0], self.weight)
        torch.cuda.synchronize()
        with ThreadPoolExecutor(8) as pool:
            for x, results in zip(inputs, pool.map(on_a_stream, inputs), strict=True):
                self.assert_same(results, exactly(F.linear, x, self.weight).expand(50, 4, 64))

    def test_a_graph_can_capture_kernels_that_are_not_yet_compiled(self) -> None:
        x, weight = integers(3, 16382, largest=1)[:, ::2], self.weight[:, 1:]
        graph, before = torch.cuda.CUDAGraph(), heddle.statistics("cuda")
        with torch.cuda.graph(graph):
            result = heddle.linear(x, weight, activation="relu")
        self.assertNotEqual(heddle.statistics("cuda"), before)
        for _ in range(3):
            x.copy_(integers(*x.shape, largest=1))
            graph.replay()
            self.assert_same(result, exactly(F.linear, x, weight).relu())

    def test_inductor_with_graphs(self) -> None:
        def function(x: Tensor) -> Tensor:
            return heddle.linear(-x, self.weight) * 2

        compiled = torch.compile(function, fullgraph=True, mode="reduce-overhead")
        for _ in range(4):
            x = integers(4, 8192, largest=1)
            self.assert_same(compiled(x), function(x))

    def test_no_memory_is_kept(self) -> None:
        x = integers(4, 16384)[:, ::2]
        before = torch.cuda.memory_allocated()
        heddle.linear(x, self.weight)
        self.assertEqual(torch.cuda.memory_allocated(), before)

    def test_tensors_on_two_devices_are_refused(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "x is on cpu, but the weight is on cuda:0"):
            heddle.linear(self.weight.cpu(), self.weight)

    def test_a_gpu_that_is_not_the_current_one(self) -> None:
        if torch.cuda.device_count() < 2:
            self.skipTest("PyTorch has only one GPU")
        weight = self.weight.to("cuda:1")
        self.assert_same(heddle.linear(weight, weight), exactly(F.linear, weight, weight))
        self.assertEqual(torch.cuda.current_device(), 0)
