"""The kernels of `operators.running.RunningProduct`, which computes F xₜ as F xₜ₋₁ + F (xₜ − xₜ₋₁).

`begin` forms the change in x, the operator multiplies it, and `finish` adds the result to the total.

`sums` holds that total in double precision, followed by two more numbers. `sums[-2]` is the largest 1-norm of
any x in the total. `sums[-1]` is the unit in which changes are measured, which keeps them within the range of
single precision.
"""

import numpy as np

from ampsweep.numerics.jit import Array, kernel


def no_sums(vectors: tuple[int, ...], length: int) -> Array:
    """`sums` before the first product. `vectors` is () for one vector and (K,) for K of them."""
    sums = np.zeros((*vectors, length + 2))
    sums[..., -1] = 1
    return sums


@kernel
def begin(x: Array, last: Array, sums: Array, change: Array) -> None:
    """Write the vector that is to be multiplied into `change`, and copy x into `last`."""
    size, shrink = 0.0, 1 / sums[-1]
    for i in range(len(change)):
        value = x[i]
        change[i], last[i] = (value - last[i]) * shrink, value
        size += abs(value)
    if size > sums[-2]:
        sums[-2] = size
    if size < 0.01 * sums[-2] or size > 1e20 * sums[-1]:
        # The rounding of much larger vectors would swamp this one, or it would overflow: start afresh.
        sums[:] = 0
        sums[-2], sums[-1] = size, max(size / len(x), 1e-300)
        for i in range(len(change)):
            change[i] = x[i] / sums[-1]


@kernel
def finish(sums: Array, product: Array, scale: float, weight: float, add: Array, out: Array) -> None:
    """Add the change's `product` to the total, and write scale · total + weight · add into `out`."""
    if len(product) != len(out):
        raise ValueError("the matrix gave a product whose length does not match its shape")
    unit = sums[-1]
    for i in range(len(out)):
        sums[i] += unit * product[i]
        out[i] = scale * sums[i] + weight * add[i]
