"""The tables of experts.py that are measured on a GPU."""

import argparse
import math
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import heddle
import torch
import torch.nn.functional as F
from experts_tables import Times, gate_of, print_times, problems, read_table, routing, skews
from torch import Tensor

# The method by which the peers were timed.
ROTATED_BYTES = 400e6  # of weights that are read, so that none stays in the cache
BURST_US, SEPARATOR_US, REST_SECONDS, REPLAYS, ROUNDS = 4000, 1.0, 0.04, 7, 2
BYTES_PER_US = 3.1e6
GEMM_TOLERANCE, LAYER_TOLERANCE = 0.005, 0.01  # RMS; a layer rounds three times

E4M3 = torch.float8_e4m3fn
BF16_BYTES = 2
POOL_BYTES = 23 * 10**9
WEIGHT_DEVIATION = 0.02
TOKENS = (1, 2, 4, 16, 64, 256, 1024, 4096)


class Model(NamedTuple):
    name: str
    width: int
    hidden: int
    experts: int
    top_k: int

    @property
    def expert_bytes(self) -> int:
        return 3 * self.width * self.hidden * BF16_BYTES


MODELS = (
    Model("qwen3_30b", 2048, 768, 128, 8),
    Model("mixtral_8x7b", 4096, 14336, 8, 2),
    Model("dsv3", 7168, 2048, 256, 8),
)


class Case(NamedTuple):
    calls: Sequence[Callable[[], Tensor]]  # one for each copy of the weights
    error: Callable[[Tensor], float]  # of the first call's result, on a sample
    tolerance: float


class Row(NamedTuple):
    name: str
    ours: Case
    other: Case | float  # or its µs


@cache
def pool(dtype: torch.dtype) -> Tensor:
    """Normal values, of which all weights are views, so that every case can exist at once."""
    if dtype == E4M3:
        return (pool(torch.bfloat16)[: POOL_BYTES // 12] / WEIGHT_DEVIATION).to(dtype)
    return torch.empty(POOL_BYTES // BF16_BYTES, dtype=dtype).normal_(0, WEIGHT_DEVIATION)


def rotation(dtype: torch.dtype, shape: Sequence[int], used_bytes: int) -> Tensor:
    copies = math.ceil(ROTATED_BYTES / used_bytes)
    count = copies * math.prod(shape)
    if count > len(pool(dtype)):
        sys.exit(f"There is no room for {copies} copies of {list(shape)} in {dtype}.")
    return pool(dtype)[:count].view(copies, *shape)


def gated(outputs: Tensor, gate: heddle.Gate | None) -> Tensor:
    if not gate:
        return outputs
    gates, ups = outputs.chunk(2, -1)
    return (F.silu(gates) if gate == "silu" else F.gelu(gates, approximate="tanh")) * ups


def relative_error(result: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    wanted = torch.stack(expected)
    return float((torch.stack(result) - wanted).norm() / wanted.norm())


def gemm_case(problem: dict[str, str], sizes: Sequence[int]) -> Case:
    experts, outputs, inputs = len(sizes), int(problem["n_out"]), int(problem["k_in"])
    gate = gate_of(problem)
    dtype = {"bf16:bf16:bf16": torch.bfloat16, "fp8row:fp8row:bf16": E4M3}[problem["types"]]
    used_bytes = sum(map(bool, sizes)) * outputs * inputs * dtype.itemsize
    weights = rotation(dtype, (experts, outputs, inputs), used_bytes)
    x = torch.randn(sum(sizes), inputs, dtype=torch.bfloat16).to(dtype)
    ends = list(accumulate(sizes))
    offs = torch.tensor(ends, dtype=torch.int32)
    of_x, of_weights = torch.ones(len(x), 1), torch.ones(experts, 1, outputs)
    if dtype == E4M3:
        of_x.uniform_(0.5, 1.5), of_weights.uniform_(0.5, 1.5).mul_(WEIGHT_DEVIATION)

    def call(weight: Tensor) -> Tensor:
        if experts == 1 and dtype == E4M3:
            return heddle.scaled_mm(x, weight[0].t(), of_x, of_weights[0], gate=gate)
        if experts == 1:
            return heddle.linear(x, weight[0], gate=gate)
        if dtype == E4M3:
            return heddle.grouped_mm(
                x, weight.mT, offs, scale_a=of_x, scale_b=of_weights, gate=gate
            )
        return heddle.grouped_mm(x, weight.mT, offs, gate=gate)

    def error(result: Tensor) -> float:
        groups = [(i, *pair) for i, pair in enumerate(pairwise([0, *ends])) if pair[0] < pair[1]]
        sample = [(i, row) for i, start, end in (groups[0], groups[-1]) for row in (start, end - 1)]
        expected = [
            gated(weights[0, i].float() @ x[row].float() * of_x[row] * of_weights[i, 0], gate)
            for i, row in sample
        ]
        return relative_error([result[row] for _, row in sample], expected)

    return Case([partial(call, weight) for weight in weights], error, GEMM_TOLERANCE)


@cache
def expert_numbers(experts: int) -> Tensor:
    return torch.arange(experts, dtype=torch.int32)


def pytorch_moe(x: Tensor, w13: Tensor, w2: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    keys, order = ids.flatten().sort()
    offs = torch.searchsorted(keys, expert_numbers(len(w13)), right=True, out_int32=True)
    rows = x.index_select(0, order // ids.shape[1])
    outputs = torch._grouped_mm(gated(torch._grouped_mm(rows, w13.mT, offs), "silu"), w2.mT, offs)
    unsorted = torch.empty_like(outputs).index_copy_(0, order, outputs)
    return (unsorted.view(*ids.shape, -1) * weights[..., None]).sum(1)


def layer_case(model: Model, tokens: int, is_pytorch: bool = False) -> Case:
    choices = routing(model.experts, model.top_k, tokens)
    used_bytes = len({each for choice in choices for each in choice}) * model.expert_bytes
    copies = [
        (
            each[:2].view(model.experts, -1, model.width),
            each[2].view(model.experts, model.width, -1),
        )
        for each in rotation(
            torch.bfloat16, (3, model.experts, model.width, model.hidden), used_bytes
        )
    ]
    x = torch.randn(tokens, model.width, dtype=torch.bfloat16)
    ids = torch.tensor(choices, dtype=torch.int32)
    # Each gets the routing weights in the dtype that suits it.
    weights = torch.randn(ids.shape).softmax(1).to(torch.bfloat16 if is_pytorch else torch.float32)

    def expected(token: int) -> Tensor:
        w13, w2 = copies[0]
        terms = [
            w2[i].float() @ gated(w13[i].float() @ x[token].float(), "silu") for i in ids[token]
        ]
        return weights[token].float() @ torch.stack(terms)

    def error(result: Tensor) -> float:
        return relative_error([result[0], result[-1]], [expected(0), expected(-1)])

    moe = pytorch_moe if is_pytorch else heddle.moe
    return Case([partial(moe, x, *copy, ids, weights) for copy in copies], error, LAYER_TOLERANCE)


def gemm_rows(arguments: argparse.Namespace) -> Iterator[Row]:
    peers = read_table(arguments.shared / "data/h100-peer-times.csv")
    for problem, sizes in problems(arguments):
        peer = peers[problem["name"]]
        name = f"{problem['name']}, beside {peer['best_peer']}"
        yield Row(name, gemm_case(problem, sizes), float(peer["best_us"]))


def skew_rows(arguments: argparse.Namespace) -> Iterator[Row]:
    for problem, skewed, even in skews(arguments):
        yield Row(problem["name"], gemm_case(problem, skewed), gemm_case(problem, even))


def layers(
    arguments: argparse.Namespace, counts: Sequence[int]
) -> Iterator[tuple[str, Model, int]]:
    for model in MODELS:
        for tokens in counts:
            if re.search(arguments.rows, name := f"{model.name}_layer_t{tokens}"):
                yield name, model, tokens


def layer_rows(arguments: argparse.Namespace) -> Iterator[Row]:
    for name, model, tokens in layers(arguments, TOKENS):
        yield Row(name, layer_case(model, tokens), layer_case(model, tokens, is_pytorch=True))


def decode_rows(arguments: argparse.Namespace) -> Iterator[Row]:
    for name, model, tokens in layers(arguments, [1]):
        yield Row(name, layer_case(model, tokens), model.top_k * model.expert_bytes / BYTES_PER_US)


@cache
def separator() -> Callable[[], object]:
    """A tiny kernel, so that no call overlaps the next."""
    return partial(torch.zeros(1).add_, 1)


def captured(calls: Sequence[Callable[[], Tensor]]) -> Callable[[], float]:
    """Gives a function that replays the calls, and returns the µs of each."""
    graph, separate = torch.cuda.CUDAGraph(), separator()
    with torch.cuda.graph(graph):
        for call in calls:
            call()
            separate()

    def burst() -> float:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
        time.sleep(REST_SECONDS)
        for event in events:  # the first replay warms up
            graph.replay()
            event.record()
        torch.cuda.synchronize()
        milliseconds: float = statistics.median(a.elapsed_time(b) for a, b in pairwise(events))
        return 1e3 * milliseconds / len(calls) - SEPARATOR_US

    return burst


def microseconds(case: Case | float) -> float:
    if not isinstance(case, Case):
        return case
    burst = captured(case.calls)
    repeats = int(BURST_US / ((burst() + SEPARATOR_US) * len(case.calls)))
    if repeats > 1:
        burst = captured([*case.calls] * repeats)
    return statistics.mean(burst() for _ in range(ROUNDS))


def fault(row: Row) -> str:
    """Runs its cases once, which compiles them, and says what is wrong."""
    for case in (row.ours, row.other):
        try:
            if (
                isinstance(case, Case)
                and not (error := case.error(case.calls[0]())) < case.tolerance
            ):
                return f"{row.name}: a result is off by {error:.2%}"
        except RuntimeError as refusal:
            return f"{row.name}: {refusal}"
    return ""


class Table(NamedTuple):
    rows: Callable[[argparse.Namespace], Iterator[Row]]
    ours: str
    other: str
    shows_speedup: bool  # and not how many times as long it takes


TABLES = {
    "gemms": Table(gemm_rows, "Heddle", "Best peer", shows_speedup=True),
    "layers": Table(layer_rows, "Heddle", "PyTorch", shows_speedup=True),
    "decode": Table(decode_rows, "Heddle", "Reading at 3.1 TB/s", shows_speedup=False),
    "skew": Table(skew_rows, "Skewed", "Even", shows_speedup=False),
}


def print_table(table: Table, rows: Sequence[Row]) -> None:
    times = [Times(row.name, microseconds(row.ours), microseconds(row.other)) for row in rows]
    print_times(("Measured µs", table.ours, table.other), times, table.shows_speedup)


def print_tables(arguments: argparse.Namespace, names: Sequence[str]) -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    torch.manual_seed(0)
    torch.set_default_device("cuda")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    faults: list[str] = []
    for table in (TABLES[name] for name in names):
        rows = list(table.rows(arguments))
        with ThreadPoolExecutor(
            8, initializer=torch.set_default_device, initargs=("cuda",)
        ) as threads:
            found = list(threads.map(fault, rows))
        faults += filter(None, found)
        if sound := [row for row, each in zip(rows, found, strict=True) if not each]:
            print_table(table, sound)
    if faults:
        sys.exit("\n".join(["\nNot timed:", *faults]))
