#!/usr/bin/env python3
"""Usage: triton_tiles.py PEER_SCRIPT FOLDER. Compiles the Triton peer's GEMM in each configuration
that its autotuner might try, so that `bench-speed triton` can take the best for each shape."""

# The peer is loaded by its path, so its types are unknown.
# ruff: noqa: ANN401

import importlib.util
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

KINDS = {
    "bf16": "bf16_128",
    "bf16_nt": "bf16_128_nt",
    "fp8": "fp8_256",
    "mxfp8": "mxfp8_128",
    "mxfp4": "mxfp4_256",
}
TILES = (32, 64), (64, 64), (128, 64), (128, 128), (256, 128), (256, 256)
LDS_BYTES = 160 << 10


def load(path: str) -> Any:
    spec = importlib.util.spec_from_file_location("peer", path)
    assert spec and spec.loader, path
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def variants(case: Any) -> Iterator[tuple[Any, int]]:
    steps = case.tile[2], 2 * case.tile[2]
    for tile, step, waves, mfma, stages in itertools.product(
        TILES, steps, (4, 8), (16, 32), (2, 3)
    ):
        if waves == 4 or min(tile) >= 128:
            yield case._replace(tile=(*tile, step), waves=waves, mfma_size=mfma), stages


def compile_with_stages(peer: Any, case: Any, stages: int) -> Any:
    usual = peer.triton.compile

    def staged(source: object, target: object, options: dict[str, int]) -> object:
        return usual(source, target, options | {"num_stages": stages})

    with patch.object(peer.triton, "compile", staged):
        return peer.compile_case(case, "gfx950")


def main(script: str, folder: Path) -> None:
    peer = load(script)
    folder.mkdir(parents=True, exist_ok=True)
    for kind, usual in KINDS.items():
        for case, stages in variants(peer.CASES[usual]):
            kernel = compile_with_stages(peer, case, stages)
            if kernel.metadata.shared > LDS_BYTES:
                continue
            tile = "x".join(map(str, case.tile))
            stem = folder / f"{kind}-{tile}_w{case.waves}_mfma{case.mfma_size}_stages{stages}"
            facts = case._asdict() | {"shared_bytes": kernel.metadata.shared, "compile_cpu_ms": 0}
            stem.with_suffix(".hsaco").write_bytes(kernel.asm["hsaco"])
            stem.with_suffix(".json").write_text(json.dumps(facts))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        main(sys.argv[1], Path(sys.argv[2]))
