#!/usr/bin/env python3
"""Runs a small mixture-of-experts model from transformers, with random weights, first as it comes
and then with heddle.moe for its experts, and compares the logits. It needs transformers 5.

Without a GPU, the experts run as gfx950 kernels on the emulator.
"""

import argparse
import sys

import heddle
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM

VOCABULARY, TOKENS = 256, (2, 12)


class Experts(nn.Module):  # type: ignore[misc]
    """Takes the place of a model's own `experts`, and shares their parameters."""

    def __init__(self, stock: nn.Module) -> None:
        super().__init__()
        self.stock = stock

    def forward(self, x: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
        stock = self.stock
        if stock.config.model_type != "gpt_oss":
            return heddle.moe(x, stock.gate_up_proj, stock.down_proj, ids, weights)
        return heddle.moe(
            x,
            stock.gate_up_proj.mT,
            stock.down_proj.mT,
            ids,
            weights,
            bias13=stock.gate_up_proj_bias,
            bias2=stock.down_proj_bias,
            gate="oss",
            gate_order="interleaved",
        )


def small_model(kind: str) -> nn.Module:
    config = AutoConfig.for_model(
        kind,
        vocab_size=VOCABULARY,
        hidden_size=128,
        intermediate_size=96,
        moe_intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=32,
        num_local_experts=8,
        num_experts_per_tok=2,
    )
    model: nn.Module = AutoModelForCausalLM.from_config(config, experts_implementation="eager")
    for name, parameter in model.named_parameters():
        if ".mlp." in name:  # large enough to decide the logits, and with biases that are not zero
            nn.init.normal_(parameter, std=0.1)
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=["qwen3_moe", "mixtral", "gpt_oss"], default="qwen3_moe")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    device, dtype = torch.device(arguments.device), torch.float16
    torch.manual_seed(0)
    model = small_model(arguments.kind).to(device, dtype)
    tokens = torch.randint(VOCABULARY, TOKENS).to(device)

    with torch.inference_mode(), heddle.emulator():  # tensors on a GPU stay there
        expected = model(tokens).logits.float()
        for layer in model.model.layers:
            layer.mlp.experts = Experts(layer.mlp.experts)
        logits = model(tokens).logits.float()

    kernels = heddle.statistics(device).kernels_loaded
    place = torch.cuda.get_device_name(device) if device.type == "cuda" else "gfx950 emulator"
    print(f"Heddle ran the experts of {arguments.kind}, with {kernels} kernels, on the {place}.")
    difference = float((logits - expected).norm() / expected.norm())
    if not difference < 4 * torch.finfo(dtype).eps:
        sys.exit(f"The logits differ by {difference:.2%}.")
    print(f"The logits match, to {difference:.2%}.")


if __name__ == "__main__":
    main()
