"""What `solve` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from ampsweep.channels.base import Channel
from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Status
from ampsweep.numerics.jit import Array
from ampsweep.own_data.design import product
from ampsweep.own_data.inputs import as_matrix


@dataclass(frozen=True, eq=False)
class Fit:
    """The posterior of x, and the parameters that were given or learned.

    Attributes
    ----------
    mean, variance, inclusion
        For each element of x: the posterior mean, the variance, and the probability of not being zero.
    status, iterations
        How the iteration ended, and after how many steps.
    rho, scale
        The share of non-zeros, and the factor by which x is a multiple of a draw from the prior.
    standardised
        Whether the prior describes the coefficients of columns scaled to equal length, and not x itself.
        `scale` then belongs to a column of median length. `mean` is in the user's units either way.
    noise, intercept
        The variance of the noise that is added to F x, and the constant that is added to it.
    """

    mean: Array = field(repr=False)
    variance: Array = field(repr=False)
    inclusion: Array = field(repr=False)
    status: Status
    iterations: int
    rho: float
    scale: float
    standardised: bool
    noise: float
    intercept: float
    # The rest serves predictions.
    channel: Channel = field(repr=False)
    # The posterior variance of z for a typical row of F, had that row been left out of the fit.
    z_variance: float = field(repr=False)
    # The mean over the rows of F of Σᵢ (rowᵢ − column_meansᵢ)² · varianceᵢ.
    typical_spread: float = field(repr=False)
    column_means: Array = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    def predict(self, F_new: Any) -> Array:
        """Predict y for new rows.

        Parameters
        ----------
        F_new
            One row or a matrix of rows, with the columns of F. It may be sparse or a `LinearOperator`.

        Returns
        -------
        For each row, the likeliest label if the channel has labels, and otherwise the mean of y.
        """
        return (self.channel.classify if self.channel.discrete else self.channel.predict)(*self._z(F_new))

    def expect(self, F_new: Any) -> Array:
        """The mean of y for each new row. For labels ±1 it is 2 P(y = 1) − 1."""
        return self.channel.predict(*self._z(F_new))

    def _z(self, F_new: Any) -> tuple[Array, Array | float]:
        """The posterior mean and variance of z = F_new x + intercept, for each row."""
        rows: Any = as_matrix("F_new", np.atleast_2d(F_new) if np.ndim(F_new) == 1 else F_new)
        if rows.shape[1] != self.mean.size:
            raise StudyError(
                f"`F_new` needs the {self.mean.size} columns of `F`, but it has shape {rows.shape}"
            )
        omega = product("F_new", rows, self.mean) + self.intercept
        if isinstance(rows, LinearOperator) or not self.typical_spread > 0:
            return omega, self.z_variance
        # A row's spread is its variance of z if the unknowns were independent. They are not, so it serves
        # only to scale `z_variance`, which does account for their correlations.
        squares = rows.power(2) if sparse.issparse(rows) else rows**2
        shifted = self.column_means * self.variance
        spread = squares @ self.variance - 2 * (rows @ shifted) + self.column_means @ shifted
        return omega, self.z_variance * np.maximum(spread, 0) / self.typical_spread
