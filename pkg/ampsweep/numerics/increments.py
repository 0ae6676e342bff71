"""The two halves of a product that is taken on the change in a vector.

`sums` holds the product so far, in double precision. Its last two entries are the largest size of x in that
total, and the scale on which changes are multiplied.
"""

import numpy as np

from ampsweep.numerics.jit import Array, kernel


def no_sums(length: int) -> Array:
    sums = np.zeros(length + 2)
    sums[-1] = 1
    return sums


@kernel
def begin(x: Array, last: Array, sums: Array, change: Array) -> None:
    """Write the vector that is to be multiplied."""
    size, shrink = 0.0, 1 / sums[-1]
    for i in range(len(change)):
        change[i] = (x[i] - last[i]) * shrink
        size += abs(x[i])
    if size > sums[-2]:
        sums[-2] = size
    if size < 0.01 * sums[-2] or size > 1e20 * sums[-1]:
        # The rounding of much larger vectors would swamp this one, or it would overflow: start afresh.
        sums[:] = 0
        sums[-2], sums[-1] = size, max(size / len(x), 1e-300)
        for i in range(len(change)):
            change[i] = x[i] / sums[-1]


@kernel
def finish(sums: Array, product: Array, gain: float, weight: float, other: Array, out: Array) -> None:
    """Add the change's `product`, and write gain · total + weight · other."""
    unit = sums[-1]
    for i in range(len(out)):
        sums[i] += unit * product[i]
        out[i] = gain * sums[i] + weight * other[i]
