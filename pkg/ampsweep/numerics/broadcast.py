"""Applies a function of vectors to arguments of any shapes that broadcast."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.numerics.jit import Array


def elementwise(fill: Callable[..., object], rows: int, *arguments: ArrayLike) -> Array:
    """Apply a kernel that works on vectors to arguments that broadcast.

    Parameters
    ----------
    fill
        `fill(*vectors, out)` writes the results for element i to the column `out[:, i]`.
    rows
        The number of results for each element.
    arguments
        Numbers or arrays.

    Returns
    -------
    An array of the shape (`rows`, *broadcast shape).
    """
    shape = np.broadcast(*arguments).shape
    vectors = np.empty((len(arguments), *shape))
    for k, argument in enumerate(arguments):
        vectors[k] = argument
    out = np.empty((rows, *shape))
    fill(*vectors.reshape(len(arguments), -1), out.reshape(rows, -1))
    return out


def in_blocks(function: Callable[..., ArrayLike], size: int, *arguments: ArrayLike) -> Array:
    """Apply a function to a few elements at a time, to bound its memory.

    Parameters
    ----------
    function
        It takes one vector for each argument, and returns a vector of results or rows of them.
    size
        The most elements in one call.
    arguments
        Numbers or arrays that broadcast.

    Returns
    -------
    The results in the broadcast shape, with any rows on the first axis.
    """
    arrays = np.broadcast_arrays(*(np.asarray(argument, dtype=float) for argument in arguments))
    vectors = [array.ravel() for array in arrays]
    starts = range(0, max(vectors[0].size, 1), size)
    results = np.concatenate([function(*(v[k : k + size] for v in vectors)) for k in starts], axis=-1)
    return results.reshape(results.shape[:-1] + arrays[0].shape)[()]
