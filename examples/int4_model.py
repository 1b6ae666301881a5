#!/usr/bin/env python3
"""Quantises a transformers model's layers to int4, and checks that Heddle generates the same tokens
from the packed weights as PyTorch does from their values. It needs `pip install transformers`.

Without a GPU, each of those layers runs as a gfx950 kernel on the emulator.
"""

import argparse
import sys

import heddle
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer


class Int4Linear(nn.Module):  # type: ignore[misc]
    def __init__(self, weight: heddle.PackedWeight, bias: Tensor | None) -> None:
        super().__init__()
        self.packed, self.bias = weight, bias

    def forward(self, x: Tensor) -> Tensor:
        return heddle.linear(x, self.packed, self.bias)


def quantise(weight: Tensor, group_size: int) -> heddle.PackedWeight:
    """Spreads 16 levels over each group's range, and rounds to the nearest."""
    groups = weight.float().unflatten(1, (-1, group_size))
    low, high = groups.amin(2).clamp(max=0), groups.amax(2).clamp(min=0)
    scales = ((high - low) / 15).clamp(min=1e-4).to(weight.dtype)
    zeros = (-low / scales).round().clamp(0, 15)
    codes = (groups / scales[..., None] + zeros[..., None]).round().clamp(0, 15)
    return heddle.int4_weight(codes.flatten(1).byte(), scales, zeros.byte())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", default="A loom is a machine that")
    parser.add_argument("--tokens", type=int, default=4, help="how many to generate")
    parser.add_argument("--group-size", type=int, default=32, help="weights to a scale")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float16")
    model.to(arguments.device).requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    prompt = tokenizer(arguments.prompt, return_tensors="pt").to(arguments.device)

    packed = {}
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear) and layer is not model.get_output_embeddings():
            packed[name] = Int4Linear(quantise(layer.weight, arguments.group_size), layer.bias)
            layer.weight.copy_(packed[name].packed.dequantize())

    if not packed:
        sys.exit("The model has no nn.Linear to quantise.")

    def generate(label: str) -> Tensor:
        with heddle.emulator():  # tensors on a GPU stay there
            tokens = model.generate(**prompt, max_new_tokens=arguments.tokens, do_sample=False)[0]
        print(f"{label}: {tokenizer.decode(tokens)!r}")
        return tokens

    expected = generate("PyTorch, dequantised")
    for name, layer in packed.items():
        model.set_submodule(name, layer)
    if not torch.equal(generate(f"Heddle, {len(packed)} int4 layers"), expected):
        sys.exit("The tokens differ.")
    print("The tokens are the same.")


if __name__ == "__main__":
    main()
