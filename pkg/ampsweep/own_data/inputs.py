"""Checks on the arrays that a user passes."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array
from ampsweep.readers.arrays import finite_reals

Matrix: TypeAlias = Array | sparse.csr_array | LinearOperator


def as_matrix(name: str, value: Any) -> Matrix:
    """`value` as an array, a sparse matrix or an operator. Errors call it `name`."""
    if isinstance(value, LinearOperator):
        if 0 in value.shape:
            raise StudyError(f"`{name}`: it holds no numbers")
        return value
    matrix = as_numbers(name, value)
    if matrix.ndim != 2:
        raise StudyError(f"`{name}` must be a matrix, one row a measurement, but it has shape {matrix.shape}")
    return matrix


def as_measurements(value: Any, shape: tuple[int, ...]) -> Array:
    """`value` as the vector y for a matrix of this `shape`. A single row or column is accepted too."""
    y = as_numbers("y", value)
    if y.shape not in ((shape[0],), (shape[0], 1), (1, shape[0])):
        hint = " (is `F` transposed?)" if y.shape in ((shape[1],), (shape[1], 1)) else ""
        raise StudyError(
            f"`y` needs one value for each of the {shape[0]} rows of `F`, but it has shape {y.shape}{hint}"
        )
    y = (y.toarray() if sparse.issparse(y) else y).ravel()
    check_size("y", y)
    return y


def check_size(name: str, values: Array) -> None:
    """Refuse numbers so large or so small that the squares of variances would leave double precision."""
    size = max(values.max(initial=0), -values.min(initial=0))
    if size and not 1e-35 < size < 1e35:
        raise StudyError(f"`{name}` has entries of size {size:.1g}; rescale it to between 1e-35 and 1e35")


def as_numbers(name: str, value: Any) -> Any:
    """`value` as a dense or sparse array of finite real numbers."""
    if np.ma.is_masked(value):
        raise StudyError(f"`{name}` has masked entries; fill them in or drop their rows")
    try:
        array = value if sparse.issparse(value) else np.atleast_1d(np.asarray(value))
        # A table with columns of several types arrives as objects.
        return finite_reals(array.astype(float) if array.dtype == object else array)
    except (TypeError, ValueError) as error:
        raise StudyError(f"`{name}`: {error}") from None
