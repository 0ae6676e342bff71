"""Where the numbers start in a text table: what the user says, and what only looks like data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampsweep.core.key import key
from ampsweep.numerics.jit import Array

# So many random numbers are in order with a chance of 2/8!, or 1 in 20,000.
LONG = 8
# If vectors of data repeat so many entries on average, fewer than exp(−6), or 1 in 400, repeat none.
_MANY_REPEATS = 6


@dataclass(frozen=True)
class Layout:
    """The keys of a component that reads a table. One that is None is inferred from the file."""

    header_lines: int | None = key("the lines above the numbers of a text file, where in doubt", None, ge=0)
    index_columns: int | None = key("the columns left of its numbers, where in doubt", None, ge=0)

    def label(self, what: str | int) -> str:
        """A name for something that is derived from the table. Another layout gives another name."""
        return f"{what},{self.header_lines},{self.index_columns}"


def counts_up(values: Array) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..., and at least three."""
    return len(values) > 2 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def could_be_labels(vectors: Array, whole: NDArray[np.bool_]) -> bool:
    """Whether the first of a table's rows (or columns) may label the others.

    Labels are distinct. They give themselves away by even steps, or by being integers unlike the rest of
    the table. `whole` tells for each vector whether it consists of integers.
    """
    first, others, steps = vectors[0], vectors[1:], np.diff(vectors[0])
    if len(np.unique(first)) < len(first):
        return False
    if len(first) > 3 and np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        return True
    if not whole[0]:
        return False
    if len(first) < 3:
        return not whole[1:].any()
    repeats = np.sum(np.diff(np.sort(others[whole[1:]])) == 0, axis=1)
    beyond = np.mean((first < others.min()) | (first > others.max())) > 0.5
    unlike = whole[1:].mean() < 0.5 or beyond or repeats.mean() > _MANY_REPEATS
    return bool(unlike or counts_up(first) or in_order(vectors[:1])[0])


def in_order(vectors: Array) -> Array:
    """For each vector, whether it rises or falls throughout and is too long to do so by chance."""
    steps = np.diff(vectors, axis=1)
    return (np.all(steps > 0, axis=1) | np.all(steps < 0, axis=1)) & (vectors.shape[1] >= LONG)
