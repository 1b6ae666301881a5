"""Starts the `heddle` command. This lies beside the package, whose import would load PyTorch."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # The command would inherit Python's ignoring of these.
    for each in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(each, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "heddle/heddle", sys.argv)
