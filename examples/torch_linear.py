#!/usr/bin/env python3
"""Usage: torch_linear.py LIBHEDDLE.SO. A linear layer on PyTorch tensors, through ctypes.

Without PyTorch and an AMD GPU, the same calls run on the emulator with plain arrays."""

import ctypes
import importlib.util
import sys
from array import array
from ctypes import byref, c_bool, c_double, c_float, c_int, c_int64, c_size_t, c_uint32, c_void_p
from types import ModuleType
from typing import Any

F32, BF16 = 2, 5  # of HeddleType


def fields(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Gemm(ctypes.Structure):
    _fields_ = (
        *fields(c_size_t, "struct_size"),
        *fields(c_void_p, "epilogue"),
        *fields(c_int64, "m n k batch lda ldb ldc ldd stride_a stride_b stride_c stride_d"),
        *fields(c_double, "alpha beta"),
        *fields(c_int, "type_a type_b type_c type_d compute_type bias_type"),
        *fields(c_int, "scale_a scale_b activation"),
        *fields(c_float * 2, "activation_arg"),
        *fields(c_bool, "trans_a trans_b scale_c scale_d"),
        *fields(c_uint32, "alignment logic_flags"),
        *fields(ctypes.c_uint64, "workspace_bytes"),
        *fields(c_int64 * 4, "ld_input stride_input"),
    )


class Operands(ctypes.Structure):
    _fields_ = (
        *fields(c_size_t, "struct_size"),
        *fields(c_void_p, "a b c d bias scale_a scale_b scale_c scale_d"),
        *fields(c_void_p * 4, "input"),
        *fields(c_void_p, "workspace"),
    )


class Heddle:
    def __init__(self, path: str, device: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.heddle_error_message.restype = ctypes.c_char_p
        self.context = c_void_p()
        self.check(self.library.heddle_context_create(device.encode(), None, byref(self.context)))

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.library.heddle_error_message().decode())

    def linear(
        self, shape: tuple[int, int, int], kind: int, pointers: list[int], stream: int
    ) -> None:
        """y = x @ w.T for row-major tensors. `shape` is tokens, inputs and outputs, and `pointers`
        holds x, w and y. Column-major, that is y = transpose(w) x."""
        (tokens, inputs, outputs), (x, w, y) = shape, pointers
        gemm = Gemm(ctypes.sizeof(Gemm), m=outputs, n=tokens, k=inputs, batch=1, alpha=1)
        gemm.trans_a, gemm.type_a, gemm.type_d = True, kind, kind
        operands = Operands(ctypes.sizeof(Operands), a=w, b=x, d=y)
        self.check(
            self.library.heddle_gemm(self.context, byref(gemm), byref(operands), c_void_p(stream))
        )

    def close(self) -> None:
        self.library.heddle_context_destroy(self.context)


def with_torch(path: str, torch: ModuleType) -> bool:
    # PyTorch was imported first, so Heddle uses its copy of HIP.
    heddle = Heddle(path, f"hip:{torch.cuda.current_device()}")
    x, w, y = (
        torch.randn(*shape, dtype=torch.bfloat16, device="cuda")
        for shape in ((48, 512), (256, 512), (48, 256))
    )
    stream = torch.cuda.current_stream().cuda_stream
    heddle.linear((48, 512, 256), BF16, [each.data_ptr() for each in (x, w, y)], stream)
    right = bool(torch.allclose(y.float(), x.float() @ w.float().T, rtol=0.01, atol=0.01))
    heddle.close()
    return right


def with_arrays(path: str) -> bool:
    heddle = Heddle(path, "emu")
    x, w, y = array("f", [1, 2, 3]), array("f", [1, 0, 1, 4, 5, 6]), array("f", [0, 0])
    heddle.linear((1, 3, 2), F32, [each.buffer_info()[0] for each in (x, w, y)], 0)
    heddle.close()
    return list(y) == [4, 32]


def main(path: str) -> int:
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    on_gpu = torch is not None and torch.version.hip and torch.cuda.is_available()
    right = with_torch(path, torch) if torch and on_gpu else with_arrays(path)
    print(
        "PyTorch tensors on the GPU" if on_gpu else "Arrays on the emulator",
        "right" if right else "wrong",
        sep=": ",
    )
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
