"""Applies a function of vectors to arguments of any shapes that broadcast."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.numerics.jit import Array


def elementwise(fill: Callable[..., object], rows: int, *arguments: ArrayLike) -> Array:
    """Broadcast `arguments` and call `fill(*vectors, out)`, which writes `rows` results per element."""
    shape = np.broadcast(*arguments).shape
    vectors = np.empty((len(arguments), *shape))
    for k, argument in enumerate(arguments):
        vectors[k] = argument
    out = np.empty((rows, *shape))
    fill(*vectors.reshape(len(arguments), -1), out.reshape(rows, -1))
    return out


def in_blocks(function: Callable[..., ArrayLike], size: int, *arguments: ArrayLike) -> Array:
    """Apply `function` to the broadcast `arguments`, `size` elements at a time, to bound its memory.

    It takes vectors and returns one result per element, or rows of them.
    """
    arrays = np.broadcast_arrays(*(np.asarray(argument, dtype=float) for argument in arguments))
    vectors = [array.ravel() for array in arrays]
    starts = range(0, max(vectors[0].size, 1), size)
    results = np.concatenate([function(*(v[k : k + size] for v in vectors)) for k in starts], axis=-1)
    return results.reshape(results.shape[:-1] + arrays[0].shape)[()]
