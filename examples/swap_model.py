#!/usr/bin/env python3
"""Generates text with a transformers model, first as it comes and then with Heddle in its linear
layers, and checks that the tokens are the same. It needs `pip install transformers`.

Without a GPU, each of those layers runs as a gfx950 kernel on the emulator.
"""

import argparse
import sys

import heddle
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", default="A loom is a machine that")
    parser.add_argument("--tokens", type=int, default=4, help="how many to generate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--dtype",
        choices=["float32", "float16", "bfloat16"],
        help="default: float32, or float16 on NVIDIA GPUs, where Heddle has no float32",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    device = torch.device(arguments.device)
    on_nvidia = device.type == "cuda" and not torch.version.hip
    dtype = arguments.dtype or ("float16" if on_nvidia else "float32")
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=dtype).to(device)
    prompt = tokenizer(arguments.prompt, return_tensors="pt").to(device)

    def generate(label: str) -> torch.Tensor:
        tokens = model.generate(**prompt, max_new_tokens=arguments.tokens, do_sample=False)[0]
        print(f"{label}: {tokenizer.decode(tokens)!r}")
        return tokens

    expected = generate("PyTorch")

    heddle.swap_linears(model)
    heddle.warm_up(model, tokens=[1, prompt.input_ids.numel()])
    with heddle.emulator():  # tensors on a GPU stay there
        tokens = generate("Heddle ")

    layers = sum(isinstance(module, heddle.Linear) for module in model.modules())
    kernels = heddle.statistics(device).kernels_loaded
    if not kernels:
        sys.exit(f"Heddle has no {dtype} kernels for this GPU.")
    place = torch.cuda.get_device_name(device) if device.type == "cuda" else "gfx950 emulator"
    print(f"Heddle ran {layers} layers in {dtype}, with {kernels} kernels, on the {place}.")
    if not torch.equal(tokens, expected):
        sys.exit("The tokens differ.")
    print("The tokens are the same.")


if __name__ == "__main__":
    main()
