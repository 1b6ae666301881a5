#!/usr/bin/env python3
"""Usage: triton_quantised.py FOLDER. Has Triton compile kernels for quantised weights and results
to NAME.hsaco, with their bytes of LDS in NAME.lds. Each runs as one workgroup of four waves."""

# Triton's language has no types that mypy can follow.
# mypy: ignore-errors

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

ROWS = tl.constexpr(64)
K = tl.constexpr(512)
STEP = tl.constexpr(128)


@triton.jit
def tile(base, step, per_element: tl.constexpr):  # noqa: ANN001, ANN201
    """Where one step of k lies, in a matrix whose elements each cover several k."""
    width: tl.constexpr = STEP // per_element
    rows = tl.arange(0, ROWS)[:, None] * (K // per_element)
    return base + rows + step * width + tl.arange(0, width)[None, :]


@triton.jit
def store_product(d, total):  # noqa: ANN001, ANN201
    tl.store(d + tl.arange(0, ROWS)[:, None] * ROWS + tl.arange(0, ROWS)[None, :], total)


@triton.jit
def mx_weights(tokens, weights, scales, d, wide: tl.constexpr, narrow: tl.constexpr):  # noqa: ANN001, ANN201
    total = tl.zeros((ROWS, ROWS), tl.float32)
    for step in range(K // STEP):
        x = tl.load(tile(tokens, step, 1))
        w = tl.load(tile(weights, step, 2 if narrow == "e2m1" else 1))
        total = tl.dot_scaled(x, None, wide, w.T, tl.load(tile(scales, step, 32)), narrow, total)
    store_product(d, total)


@triton.jit
def int4_weights(tokens, weights, scales, d):  # noqa: ANN001, ANN201
    """A nibble q stands for (q - 8) times the scale of its 128."""
    total = tl.zeros((ROWS, ROWS), tl.float32)
    for step in range(K // STEP):
        x = tl.load(tile(tokens, step, 1))
        pairs = tl.load(tile(weights, step, 2))
        q = tl.interleave(pairs & 15, pairs >> 4).to(x.dtype)
        w = (q - 8) * tl.load(tile(scales, step, STEP)).to(x.dtype)
        total = tl.dot(x, w.T, total)
    store_product(d, total)


@triton.jit
def quantise(values, codes, scales, restored):  # noqa: ANN001, ANN201
    """To 8 bits with a scale for each 128, and the codes back to the type of the values."""
    for step in range(K // STEP):
        x = tl.load(tile(values, step, 1))
        scale = tl.maximum(tl.max(tl.abs(x).to(tl.float32), 1, keep_dims=True), 1e-4) / 448
        code = (x / scale).to(x.dtype).to(codes.dtype.element_ty)
        tl.store(tile(codes, step, 1), code)
        tl.store(tile(scales, step, STEP), scale)
        tl.store(tile(restored, step, 1), code.to(x.dtype))


def compile_to(stem: Path, kernel: triton.JITFunction, types: list[str], **constants: str) -> None:
    signature = {name: "*" + kind for name, kind in zip(kernel.arg_names, types, strict=False)}
    signature |= dict.fromkeys(constants, "constexpr")
    aligned = {(i,): [["tt.divisibility", 16], ["tt.pointer_range", 32]] for i in range(len(types))}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    compiled = triton.compile(source, GPUTarget("hip", "gfx950", 64), {"num_warps": 4})
    stem.with_suffix(".hsaco").write_bytes(compiled.asm["hsaco"])
    stem.with_suffix(".lds").write_text(str(compiled.metadata.shared))


def main(folder: Path) -> None:
    """The names have Heddle's words for the types."""
    folder.mkdir(parents=True, exist_ok=True)
    halves = {"f16": "fp16", "bf16": "bf16"}
    for name, wide in halves.items():
        types = [wide, "u8", "u8", "fp32"]
        for short, narrow in {"f4": "e2m1", "f8": "e4m3", "bf8": "e5m2"}.items():
            compile_to(folder / f"mx-{name}-{short}", mx_weights, types, wide=wide, narrow=narrow)
        compile_to(folder / f"int4-{name}", int4_weights, [wide, "u8", "fp32", "fp32"])
    for name, wide in (halves | {"f32": "fp32"}).items():
        for short, narrow in {"f8": "fp8e4nv", "bf8": "fp8e5"}.items():
            compile_to(folder / f"quantise-{name}-{short}", quantise, [wide, narrow, "fp32", wide])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
