"""Print how long Triton takes over the first call of two new GEMM kernels, with its cache empty."""

import os
import tempfile
import time

import torch
import triton
import triton.language as tl

SIZE = 4096


@triton.jit  # type: ignore[misc, untyped-decorator, unused-ignore]
def gemm(
    a: tl.tensor, b: tl.tensor, d: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor
) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 256 + tl.arange(0, 256)[None, :]
    sums = tl.zeros((128, 256), tl.float32)
    for start in range(0, k, 64):
        ks = start + tl.arange(0, 64)
        left = tl.load(a + rows * k + ks[None, :], (rows < m) & (ks[None, :] < k), 0.0)
        right = tl.load(b + columns * k + ks[:, None], (columns < n) & (ks[:, None] < k), 0.0)
        sums = tl.dot(left, right, sums)
    tl.store(d + rows * n + columns, sums.to(d.dtype.element_ty), (rows < m) & (columns < n))


def first_call_ms(element: torch.dtype) -> float:
    a, b, d = (torch.randn(SIZE, SIZE, dtype=element, device="cuda") for _ in range(3))
    torch.cuda.synchronize()
    start = time.perf_counter()
    gemm[SIZE // 128, SIZE // 256](a, b, d, SIZE, SIZE, SIZE, num_warps=8, num_stages=3)
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start)


with tempfile.TemporaryDirectory() as cache:
    os.environ["TRITON_CACHE_DIR"] = cache
    first, second = first_call_ms(torch.bfloat16), first_call_ms(torch.float16)
    print(f"Triton first {first:.0f} ms next {second:.0f} ms")
