"""The uncertainty of a vector, and the little algebra that message passing does with it.

| the vector has the shape | its variance is                                                           |
|--------------------------|---------------------------------------------------------------------------|
| (n,)                     | a float, the same for all entries; or an array (n,), with one for each    |
| (blocks, n)              | an array (blocks, 1), with one for each block                             |
| (K, n)                   | a K × K array: the covariance of the K entries that stand in one column   |

A precision, which is an inverse variance, has the same forms.
"""

from typing import Any

import numpy as np

# A float or an array. A union would need a cast at every use.
Variance = Any


def is_covariance(variance: Variance) -> bool:
    return getattr(variance, "ndim", 0) == 2 and variance.shape[0] == variance.shape[1]


def times(variance: Variance, other: Any) -> Any:
    """The product of a variance with a vector, or with another variance of its form."""
    if isinstance(variance, float) or not is_covariance(variance):
        return variance * other
    return variance @ other


def per_entry(variance: Variance) -> float:
    """The mean variance of an entry: the mean squared error that a belief claims."""
    if isinstance(variance, float):
        return variance
    return float(np.mean(variance.diagonal() if is_covariance(variance) else variance))


def inverse(variance: Variance) -> Variance:
    """The precision of a variance, or the variance of a precision."""
    return np.linalg.inv(variance) if is_covariance(variance) else 1 / variance
