"""Whether the calling thread is inside `with batch_invariant():`.

The operators take it as an argument, so that a recorded program or a gradient keeps it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch


class _State(threading.local):
    is_on = False


# torch.compile guards on the first. The second is among what PyTorch hands on to autograd's own
# threads, where a checkpointed layer runs again.
_state = _State()
_KEY = "heddle.batch_invariant"


def is_batch_invariant() -> bool:
    return _state.is_on or (not torch.compiler.is_compiling() and torch._C._is_key_in_tls(_KEY))


@contextmanager
def batch_invariant() -> Iterator[None]:
    """Makes the bits of a token's result independent of the tokens beside it, and of their number.

    It holds for the calling thread, and for the gradients of the products made in the block.
    """
    was_on = _state.is_on
    hands_on = not torch.compiler.is_compiling() and not is_batch_invariant()
    _state.is_on = True
    if hands_on:
        torch._C._stash_obj_in_tls(_KEY, True)
    try:
        yield
    finally:
        _state.is_on = was_on
        if hands_on:
            torch._C._remove_obj_from_tls(_KEY)
