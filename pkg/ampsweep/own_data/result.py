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
    """The posterior of x, and the parameters that were given or learned."""

    mean: Array = field(repr=False)
    variance: Array = field(repr=False)
    # The probability that each element is not zero.
    inclusion: Array = field(repr=False)
    status: Status
    iterations: int
    # The share of non-zeros.
    rho: float
    # x is `scale` times a draw from the prior.
    scale: float
    # Whether x is also inversely proportional to its column's length. `scale` is then the median column's.
    standardised: bool
    noise: float
    intercept: float
    channel: Channel = field(repr=False)
    # The variance of z for a row like those of F, had that row been left out.
    uncertainty: float = field(repr=False)
    # Σ (row − centre)² · variance for such a row, if F has entries to tell it from.
    typical: float = field(repr=False)
    centre: Array = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    def predict(self, F_new: Any) -> Array:
        """For each new row, the likeliest label if the channel has labels, and else the mean of y."""
        return (self.channel.classify if self.channel.discrete else self.channel.predict)(*self._z(F_new))

    def expect(self, F_new: Any) -> Array:
        """The mean of y for each new row. For labels ±1 it is 2 P(y = 1) − 1."""
        return self.channel.predict(*self._z(F_new))

    def _z(self, F_new: Any) -> tuple[Array, Array | float]:
        rows: Any = as_matrix("F_new", np.atleast_2d(F_new) if np.ndim(F_new) == 1 else F_new)
        if rows.shape[1] != self.mean.size:
            raise StudyError(
                f"`F_new` needs the {self.mean.size} columns of `F`, but it has shape {rows.shape}"
            )
        omega = product("F_new", rows, self.mean) + self.intercept
        if isinstance(rows, LinearOperator) or not self.typical > 0:
            return omega, self.uncertainty
        # The sum ignores correlations between the unknowns, so it only scales what the fit has measured.
        squares = rows.power(2) if sparse.issparse(rows) else rows**2
        shifted = self.centre * self.variance
        spread = squares @ self.variance - 2 * (rows @ shifted) + self.centre @ shifted
        return omega, self.uncertainty * np.maximum(spread, 0) / self.typical
