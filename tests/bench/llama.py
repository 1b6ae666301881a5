#!/usr/bin/env python3
"""Times a model of Llama 3 8B's shape, with random bf16 weights, as it is and after swap_linears.

It also times a warm-up, and the host's share of one call. It needs a GPU with 80 GB.
"""

import argparse
import copy
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial

import heddle
import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, HIDDEN, VOCABULARY = 4096, 14336, 128256
HEADS, KV_HEADS, HEAD_WIDTH = 32, 8, 128
CACHED_TOKENS = 128  # of each sequence that is decoded
DECODED, PREFILLED = (1, 16, 64, 256), 2048
ROUNDS, ROUND_SECONDS = 7, 0.1

Step = Callable[[], object]


def rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return torch.addcmul(heads * cos, heads.roll(HEAD_WIDTH // 2, -1), sin)


class Block(nn.Module):  # type: ignore[misc]
    """As servers have it: one layer for queries, keys and values, and one for gates and ups."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.RMSNorm(WIDTH, 1e-5), nn.RMSNorm(WIDTH, 1e-5)
        self.qkv = nn.Linear(WIDTH, (HEADS + 2 * KV_HEADS) * HEAD_WIDTH, bias=False)
        self.out = nn.Linear(HEADS * HEAD_WIDTH, WIDTH, bias=False)
        self.gate_up = nn.Linear(WIDTH, 2 * HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, cache: Tensor | None) -> Tensor:
        heads = self.qkv(self.attention_norm(x)).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
        rotated, values = heads.split([HEADS + KV_HEADS, KV_HEADS], 1)
        queries, keys = rotate(rotated, cos, sin).split([HEADS, KV_HEADS], 1)
        if cache is not None:
            cache[0, :, :, -1:], cache[1, :, :, -1:] = keys, values
            keys, values = cache
        attended = F.scaled_dot_product_attention(
            queries, keys, values, is_causal=cache is None, enable_gqa=True
        )
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        gates, ups = self.gate_up(self.mlp_norm(x)).chunk(2, -1)
        result: Tensor = x + self.down(F.silu(gates) * ups)
        return result


class Llama(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(layers))
        self.norm = nn.RMSNorm(WIDTH, 1e-5)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        rates = 500000 ** torch.arange(0, -1, -2 / HEAD_WIDTH, dtype=torch.float32)
        angles = torch.outer(torch.arange(PREFILLED), rates)
        self.cos = torch.cat([angles.cos(), angles.cos()], -1).bfloat16()
        self.sin = torch.cat([-angles.sin(), angles.sin()], -1).bfloat16()

    def forward(self, tokens: Tensor, caches: Tensor | None = None) -> Tensor:
        """With caches, each sequence has one new token. Without gradients, only its last logits."""
        places = (
            slice(tokens.shape[1]) if caches is None else slice(CACHED_TOKENS, CACHED_TOKENS + 1)
        )
        x, cos, sin = self.embedding(tokens), self.cos[places], self.sin[places]
        for i, block in enumerate(self.blocks):
            x = block(x, cos, sin, None if caches is None else caches[i])
        logits: Tensor = self.head(self.norm(x if torch.is_grad_enabled() else x[:, -1:]))
        return logits


def infer(tokens: Tensor, caches: Tensor | None, model: Llama) -> Tensor:
    with torch.inference_mode():
        logits: Tensor = model(tokens, caches)
    return logits


def train(tokens: Tensor, model: Llama) -> Tensor:
    """A step of plain SGD. Returns one of the gradients."""
    parameters = list(model.parameters())
    loss = F.cross_entropy(model(tokens)[0], tokens[0].roll(-1))
    gradients = torch.autograd.grad(loss, parameters)
    with torch.no_grad():
        torch._foreach_add_(list(parameters), gradients, alpha=-1e-6)
    return gradients[3]


def seconds_per_step(step: Step, repeats: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def duel(steps: Sequence[Step]) -> str:
    """The two take turns, so that they meet the same clocks and temperature."""
    repeats = 1 + int(ROUND_SECONDS / max(seconds_per_step(step, 1) for step in steps))
    rounds = [[seconds_per_step(step, repeats) for step in steps] for _ in range(ROUNDS)]
    stock, ours = (1e3 * statistics.median(times) for times in zip(*rounds, strict=True))
    return f"{stock:.2f} | {ours:.2f} | {stock / ours:.3f}"


def captured(steps: Sequence[Step]) -> list[Step]:
    """The graphs share their memory: two training steps would not fit apart."""
    pool = torch.cuda.graph_pool_handle()
    replays: list[Step] = []
    for step in steps:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool):
            step()
        replays.append(graph.replay)
    return replays


def compare(name: str, run: Callable[[Llama], Tensor], models: Sequence[Llama]) -> None:
    steps = [partial(run, model) for model in models]
    stock, ours = (step().float() for step in steps)
    difference = (ours - stock).norm() / stock.norm()
    print(f"| {name} | {duel(steps)} | {duel(captured(steps))} | {difference:.1e} |", flush=True)


def host_microseconds(call: Step) -> float:
    """Too few calls to fill the GPU's queue, so that none waits for it."""
    calls = 100
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return 1e6 * (time.perf_counter() - start) / calls


def compare_host_times() -> None:
    print("\n| Host µs of a call, T x N x K | PyTorch | Heddle | nn.Linear | Swapped |")
    print("|---|--:|--:|--:|--:|")
    for tokens, outputs, inputs in ((16, 512, 512), (16, WIDTH, HIDDEN), (512, WIDTH, WIDTH)):
        for has_bias in (False, True):
            x = torch.randn(tokens, inputs, device="cuda")
            layer = nn.Linear(inputs, outputs, has_bias, device="cuda")
            calls = [
                partial(each, x, layer.weight, layer.bias) for each in (F.linear, heddle.linear)
            ]
            calls += [partial(each, x) for each in (layer, heddle.swap_linears(copy.copy(layer)))]
            with torch.no_grad():
                rounds = [[host_microseconds(call) for call in calls] for _ in range(15)]
            medians = (f"{statistics.median(times):.1f}" for times in zip(*rounds, strict=True))
            name = f"{tokens}x{outputs}x{inputs}{', bias' if has_bias else ''}"
            print(f"| {name} | {' | '.join(medians)} |", flush=True)


def time_warm_up(model: Llama) -> None:
    start, start_of_cpu = time.perf_counter(), time.process_time()
    heddle.warm_up(model, PREFILLED, progress=False)
    print(
        f"Warming up for 1 to {PREFILLED} tokens: {heddle.statistics('cuda').kernels_compiled}"
        f" kernels in {time.perf_counter() - start:.2f} s, with"
        f" {time.process_time() - start_of_cpu:.2f} s of CPU time"
        f" on {len(os.sched_getaffinity(0))} cores"
    )


def main(layers: int) -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.bfloat16)
    with torch.device("cuda"):
        stock, sequence = Llama(layers), torch.randint(VOCABULARY, (1, PREFILLED))
    shared = {id(parameter): parameter for parameter in stock.parameters()}
    models = stock, heddle.swap_linears(copy.deepcopy(stock, shared))

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {layers} layers")
    time_warm_up(models[1])
    compare_host_times()
    print(
        "\n| ms | Eager: PyTorch | Heddle | Ratio | Graph: PyTorch | Heddle | Ratio | Difference |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for count in DECODED:
        caches = torch.randn(
            layers, 2, count, KV_HEADS, CACHED_TOKENS + 1, HEAD_WIDTH, device="cuda"
        )
        compare(f"Decode, {count}", partial(infer, sequence[:, :count].t(), caches), models)
        del caches
    compare(f"Prefill, {PREFILLED}", partial(infer, sequence, None), models)
    compare(f"Training, {PREFILLED}", partial(train, sequence), models)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=32)
    # Neither Heddle's disk cache nor the NVIDIA driver's may shorten the warm-up.
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(XDG_CACHE_HOME=empty, CUDA_CACHE_DISABLE="1")
        main(parser.parse_args().layers)
