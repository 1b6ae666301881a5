#!/usr/bin/env python3
"""Times PyTorch programs that know nothing of Heddle. Run it with and without `heddle exec`.

Each run saves its results, and compares them with those of an earlier one. The models have random
weights, and it needs a GPU with 40 GB.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

ROUNDS, ROUND_SECONDS = 5, 0.08
Step = Callable[[], Tensor]


def llama() -> nn.Module:
    """Four layers of Llama 3 8B."""
    config = transformers.LlamaConfig(
        hidden_size=4096,
        intermediate_size=14336,
        num_hidden_layers=4,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=128256,
    )
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def gpt2() -> nn.Module:
    config = transformers.GPT2Config(resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def tokens(sequences: int, length: int) -> Tensor:
    return torch.randint(50000, (sequences, length))


def prefill(model: nn.Module, prompt: Tensor) -> Tensor:
    with torch.no_grad():
        return model(prompt).logits[:, -8:]


def decode(model: nn.Module, text: Tensor) -> Tensor:
    """Token by token, but with given ones: a tie between two must not part the runs."""
    cache = None
    with torch.no_grad():
        for token in text.split(1, 1):
            output = model(token, past_key_values=cache, use_cache=True)
            cache = output.past_key_values
    return output.logits


def train(model: nn.Module, text: Tensor) -> Tensor:
    model.zero_grad()
    model(text, labels=text).loss.backward()
    return torch.cat([each.grad.flatten()[:4096] for each in model.parameters() if each.dim() == 2])


def in_a_graph(model: nn.Module, count: int) -> Step:
    """The feed-forward layers, whose shapes first appear during the capture."""
    layers = nn.Sequential(*(each.mlp for each in model.model.layers))
    x, graph, stream = (
        torch.randn(count, 4096).bfloat16(),
        torch.cuda.CUDAGraph(),
        torch.cuda.Stream(),
    )
    with torch.no_grad(), torch.cuda.graph(graph, stream=stream):
        y = torch.stack([layer(x) for layer in layers])

    def replay() -> Tensor:
        graph.replay()
        return y

    return replay


def scaled_mm(count: int, is_fast: bool) -> Step:
    x, weight = (torch.randn(rows, 4096).to(torch.float8_e4m3fn) for rows in (count, 14336))
    scale = torch.tensor(0.25)
    options = {"out_dtype": torch.bfloat16, "use_fast_accum": is_fast}
    return partial(torch._scaled_mm, x, weight.t(), scale, scale, **options)


def steps() -> Iterator[tuple[str, Step]]:
    model = llama()
    for length in (512, 2048):
        yield f"Llama: prefill of {length}", partial(prefill, model, tokens(1, length))
    yield "Llama: decoding 8 tokens of 16", partial(decode, model, tokens(16, 8))
    for count in (4, 64):
        yield f"Llama: MLPs in a graph, {count} tokens", in_a_graph(model, count)
    yield "Llama: training step, 4096 tokens", partial(train, model, tokens(2, 2048))
    model = gpt2()
    yield "GPT-2: decoding 8 tokens of 4", partial(decode, model, tokens(4, 8))
    yield "GPT-2: training step, 8192 tokens", partial(train, model, tokens(8, 1024))
    for count, is_fast in ((16, False), (4096, False), (4096, True)):
        yield f"_scaled_mm: {count} tokens{', fast' * is_fast}", scaled_mm(count, is_fast)


def seconds_each(step: Step, count: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def milliseconds(step: Step) -> float:
    count = max(1, round(ROUND_SECONDS / seconds_each(step, 1)))
    return 1000 * statistics.median(seconds_each(step, count) for _ in range(ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path)
    parser.add_argument("--compare", type=Path, help="a file that another run saved")
    parser.add_argument("--untimed", action="store_true", help="run each step once")
    arguments = parser.parse_args()
    earlier = torch.load(arguments.compare) if arguments.compare else {}
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    found = {}
    for name, step in steps():
        result = step().float()
        found[name] = result, (taken := 0.0 if arguments.untimed else milliseconds(step))
        line = f"{name:40}{taken:9.3f} ms"
        if name in earlier:
            other, others_time = earlier[name]
            line += f", against {others_time:.3f}; results differ by "
            line += f"{(result - other).norm() / other.norm():.1e} of their norm"
        print(line, flush=True)
    if arguments.save:
        torch.save(found, arguments.save)


if __name__ == "__main__":
    main()
