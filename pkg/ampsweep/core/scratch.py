"""Large blocks of memory that one run can pass on to the next.

The operating system clears each new page, which takes longer than a matrix-free sampler needs to fill it.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

# A page costs nothing until it is written, so a sampler may reserve this much. Larger blocks are not kept.
RESERVED_BYTES = 2**28

# About so many vectors are alive at once in an iteration.
_VECTORS = 30

# Each block, with a weak reference to the array that was last handed out on it.
_BLOCKS: ContextVar[list[tuple[Bytes, weakref.ref[Bytes]]] | None] = ContextVar("blocks", default=None)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Within this context, `allocate` reuses the blocks that nothing refers to. It frees them at its end."""
    outer = _BLOCKS.get()
    token = _BLOCKS.set([] if outer is None else outer)
    try:
        yield
    finally:
        _BLOCKS.reset(token)


@contextmanager
def reserving_heap(size: int) -> Iterator[None]:
    """Within this context, the vectors of runs with `size` unknowns are not given back to the system.

    glibc shrinks the heap whenever its top is free, and the next vector then needs new pages. A free stretch
    below a block in use is kept. Unlike `tuning`, this leaves no setting behind in a user's process.
    """
    # Pieces this small come from the heap, and not from mappings of their own.
    piece, stretch = 100_000, min(_VECTORS * 8 * size, RESERVED_BYTES // 4)
    top = [np.empty(piece, np.uint8) for _ in range(stretch // piece)][-1:]
    yield
    top.clear()


def allocate(size: int) -> Bytes:
    """`size` bytes of any content."""
    blocks = _BLOCKS.get()
    if blocks is None or size > RESERVED_BYTES:
        return np.empty(size, np.uint8)
    free = [block for block, user in blocks if user() is None]
    if large := [block for block in free if len(block) >= size]:
        memory = min(large, key=len)
        blocks[:] = [entry for entry in blocks if entry[0] is not memory]
    else:
        blocks[:] = [entry for entry in blocks if entry[1]() is not None]
        memory = np.empty(size, np.uint8)
    # Views of a slice would refer to `memory` directly. Views of this array keep it alive.
    array = np.frombuffer(memory.data, np.uint8, size)
    blocks.append((memory, weakref.ref(array)))
    return array
