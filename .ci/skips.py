"""Which skipped tests this machine excuses. It is asked directly, not through the tests."""

import ctypes.util
import importlib.util
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path


def lacks(*parts: str) -> bool:
    return not Path(*parts).exists()


# By what the skip's name and reason match. Whatever ./dev installs is never an excuse.
EXCUSES: dict[str, Callable[[], bool]] = {
    r"\.\./shared": lambda: lacks("../shared"),
    r"needs Triton": lambda: importlib.util.find_spec("triton") is None,
    r"HEDDLE_AITER": lambda: "HEDDLE_AITER" not in os.environ,
    r"HEDDLE_HIPBLASLT": lambda: "HEDDLE_HIPBLASLT" not in os.environ,
    r"HIP finds|cannot load the HIP runtime": lambda: lacks("/dev/kfd"),
    r"CUDA finds|cannot load .*(CUDA|NVIDIA)": lambda: lacks("/dev/nvidiactl"),
    r"holds no cuda\.h|no CUDA toolkit": lambda: lacks(
        os.environ.get("CUDA_HOME", "/usr/local/cuda")
    ),
    r"ptxas is not on the PATH": lambda: shutil.which("ptxas") is None,
    r"holds no HIP headers": lambda: lacks("build-tools/hip-include"),
    r"build-tools/hip/.* is absent": lambda: lacks("build-tools/hip"),
    r"ROCm is installed": lambda: ctypes.util.find_library("amdhip64") is not None,
    r"only one core": lambda: len(os.sched_getaffinity(0)) == 1,
}


def is_expected(skip: str) -> bool:
    return any(re.search(pattern, skip) and holds() for pattern, holds in EXCUSES.items())
