"""Whether the calling thread is inside `with batch_invariant():`.

The operators take it as an argument, so that a recorded program or a gradient keeps it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch


class _State(threading.local):
    def __init__(self) -> None:
        self.is_on = False  # torch.compile 2.9 would take a class's attribute for a constant


_state = _State()


def is_batch_invariant() -> bool:
    return _state.is_on


@contextmanager
def batch_invariant() -> Iterator[None]:
    """Makes the bits of a token's result independent of the tokens beside it, and of their number.

    It holds for the calling thread, and for the gradients of the products made in the block.
    """
    # A checkpointed layer runs again in backward(), and autograd's own threads are not in the block.
    tracing = torch.compiler.is_compiling()
    was_on = _state.is_on
    _state.is_on = True
    try:
        with nullcontext() if tracing else torch.autograd.set_multithreading_enabled(False):
            yield
    finally:
        _state.is_on = was_on
