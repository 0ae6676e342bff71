"""Signals for the tests of `solve`."""

import numpy as np


def sparse_signal(rng, size, count):
    x = np.zeros(size)
    x[rng.choice(size, count, replace=False)] = rng.standard_normal(count)
    return x


def relative_error(estimate, x):
    return np.sum((estimate - x) ** 2) / (x @ x)
