"""The linear steps of `solve`, which tie z to A x for the scaled matrix A.

Given the prior's message x ~ N(x̄, a) and the channel's message z ~ N(z̄, b), the posterior of x is that of a
ridge regression. A linear step solves it, and sends each side that posterior with the side's own message
divided out: (R, Σ) to the prior and (ω, V) to the channel.

    class               variances               method
    Spectral            one for all elements    one eigendecomposition
    ConjugateGradients  one for all elements    products with A only
    SparseVariances     one for each element    products with A, and belief propagation
    Cholesky            one for each element    a factorisation in every iteration
"""

import itertools
import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import LinearOperator, cg

from ampsweep.message_passing.protocols import Message
from ampsweep.message_passing.ridge import SpectralStep
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import lanczos_rule
from ampsweep.operators.dense import Dense
from ampsweep.operators.factored import Core, Factored

# The relative rounding error of a Gram matrix, with a margin.
_ROUNDING = 1e-14
# The most conjugate-gradient steps in one linear step.
_CG_STEPS = 2000
# The Lanczos steps of the first estimate of the spectrum. More follow if the system proves ill-conditioned.
_FIRST_LANCZOS_STEPS = 40
# The sweeps of belief propagation in one linear step. Few are enough, since each step goes on from the last.
_SWEEPS = 3


class Regression(ABC):
    """A `vamp.LinearStep` that computes both of its messages from one solution of the ridge regression.

    Textbook VAMP solves again after the denoiser has run. That would double the cost, so the message to the
    channel rests on the prior's previous message.
    """

    # Whether it takes a variance for each element, or only one for all.
    per_element = False
    # Whether its last solution met its own tolerance.
    accurate = True

    @abstractmethod
    def messages(self, x: Message, z: Message) -> tuple[Message, Message]:
        """The messages to the prior and to the channel."""

    def to_input(self, x: Message, z: Message) -> Message:
        self.last = self.messages(x, z)
        return self.last[0]

    def to_output(self, x: Message, z: Message | None) -> Message:
        return self.last[1]


class Spectral(Regression):
    """VAMP's step: one decomposition, then four products an iteration."""

    def __init__(self, matrix: Array) -> None:
        # The Gram matrix gives the SVD in a third of the time. The second stage restores the digits it loses.
        wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
        squares, vectors = linalg.eigh(wide @ wide.T, driver="evd", overwrite_a=True, check_finite=False)
        kept = squares > 10 * _ROUNDING * squares[-1]
        values, short = np.sqrt(squares[kept]), vectors.T[kept]
        sides = Dense(short), Dense(short / values[:, None] @ wide)
        left, right = sides if wide is matrix else sides[::-1]
        # The variances are in the user's units, so there is no absolute floor under them.
        self.step = SpectralStep(Factored(left, Core(values), right), least_variance=0.0)

    def messages(self, x: Message, z: Message) -> tuple[Message, Message]:
        return self.step.to_input(x, z), self.step.to_output(x, z)


class ConjugateGradients(Regression):
    """VAMP's step by conjugate gradients, for a matrix that is too large to decompose."""

    def __init__(self, matrix: LinearOperator) -> None:
        self.matrix, self.wide = matrix, matrix.shape[0] <= matrix.shape[1]
        self.gram = matrix @ matrix.T if self.wide else matrix.T @ matrix
        self._estimate_spectrum(_FIRST_LANCZOS_STEPS)

    def _estimate_spectrum(self, order: int) -> None:
        """A quadrature rule for sums over the Gram matrix's eigenvalues (stochastic Lanczos quadrature).

        A small matrix gets more random probes, up to 22, because each of them is noisier.
        """
        size, rng = self.gram.shape[0], np.random.default_rng(0)
        probes = (rng.choice((-1.0, 1.0), size) for _ in range(2 + min(20_000 // size, 20)))
        rules = [lanczos_rule(self.gram.matvec, probe, order) for probe in probes]
        nodes, weights = np.concatenate(rules, axis=1)
        self.order, self.nodes, self.weights = order, np.maximum(nodes, 0), weights * size / len(rules)

    def messages(self, x: Message, z: Message) -> tuple[Message, Message]:
        matrix, ridge = self.matrix, z.variance / x.variance
        (rows, columns), residual = matrix.shape, z.mean - matrix @ x.mean
        shifted = LinearOperator(self.gram.shape, lambda v: self.gram @ v + ridge * v, dtype=float)
        target = residual if self.wide else matrix.rmatvec(residual)
        # The tolerance follows the spread of the target and not its norm, which a large mean would dominate.
        tolerance = 1e-5 * math.sqrt(target.size) * (target.std() or abs(target[0]))
        steps = itertools.count()
        solution, unfinished = cg(
            shifted, target, rtol=1e-12, atol=tolerance, maxiter=_CG_STEPS, callback=lambda _: next(steps)
        )
        self.accurate, needed = not unfinished, next(steps) // 3
        # The quadrature's error falls as the square of the solution's, so it can take fewer steps than
        # conjugate gradients did. It is refined once it has under a third as many.
        if needed > self.order:
            self._estimate_spectrum(3 * needed // 2)
        step = matrix.rmatvec(solution) if self.wide else solution
        misfit = ridge * solution if self.wide else residual - matrix @ step
        # The degrees of freedom Σ λ/(λ + ridge), and what they leave of the N unknowns and of the M rows.
        freedom = self.weights @ (self.nodes / (self.nodes + ridge))
        rest = self.weights @ (ridge / (self.nodes + ridge))
        columns_left, rows_left = max(columns - rows, 0) + rest, max(rows - columns, 0) + rest
        return (
            Message(x.mean + step * (columns / freedom), x.variance * columns_left / freedom),
            Message(z.mean - misfit * (rows / rows_left), z.variance * freedom / rows_left),
        )


class SparseVariances(Regression):
    """A variance for each element of a large sparse problem, by belief propagation along the non-zeros.

    If the signal is sparse too, many rows have z ≈ 0. Their labels seem the most informative, but they touch
    no non-zero of x, and a single variance cannot express that. The means come from conjugate gradients.
    `squares` holds the squared entries of the matrix.
    """

    per_element = True

    def __init__(self, matrix: LinearOperator, squares: sparse.coo_array) -> None:
        self.matrix, self.squares = matrix, squares
        # For each non-zero (row, column): the precision that the column's unknown gets from all other rows.
        self.others = np.zeros(squares.nnz)

    def messages(self, x: Message, z: Message) -> tuple[Message, Message]:
        matrix, (row, column), squares = self.matrix, self.squares.coords, self.squares.data
        rows, columns = matrix.shape
        for _ in range(_SWEEPS):
            to_rows = squares / (np.take(1 / x.variance, column) + self.others)
            V = np.bincount(row, to_rows, rows)
            to_unknowns = squares / (np.take(z.variance, row) + np.maximum(V[row] - to_rows, 0))
            precision = np.bincount(column, to_unknowns, columns)
            self.others = np.maximum(precision[column] - to_unknowns, 0)

        unit = 1 / np.sqrt(1 / x.variance + (1 / z.variance) @ self.squares)  # Jacobi's preconditioner.

        def hessian(v: Array) -> Array:
            return unit * (matrix.rmatvec(matrix @ (unit * v) / z.variance) + unit * v / x.variance)

        residual = z.mean - matrix @ x.mean
        target = unit * matrix.rmatvec(residual / z.variance)
        system = LinearOperator((columns, columns), hessian, dtype=float)
        solution, unfinished = cg(system, target, rtol=1e-6, maxiter=_CG_STEPS)
        self.accurate, step = not unfinished, unit * solution
        misfit = residual - matrix @ step
        return (
            Message(x.mean + step + matrix.rmatvec(misfit / z.variance) / precision, 1 / precision),
            Message(z.mean - misfit * (1 + V / z.variance), np.maximum(V, _ROUNDING * V.mean())),
        )


class Cholesky(Regression):
    """The linear step of expectation propagation, which is exact for any matrix."""

    per_element = True

    def __init__(self, matrix: Array, lengths: Array) -> None:
        self.matrix = matrix
        # Columns that were equal before they were scaled are twins. A random projection finds them.
        signatures = np.random.default_rng(0).standard_normal(len(matrix)) @ matrix + np.log(lengths)
        self.twins = np.unique(signatures.round(12), return_inverse=True)[1]

    @cached_property
    def _gram(self) -> Array:
        return self.matrix.T @ self.matrix

    def messages(self, x: Message, z: Message) -> tuple[Message, Message]:
        solve = self._by_rows if len(z.mean) < len(x.mean) else self._by_columns
        field, omega = solve(x, z, z.mean - self.matrix @ x.mean)
        # Twins get the mean of their messages. Otherwise rounding would decide which is declared zero.
        counts = np.bincount(self.twins)
        return Message(*((np.bincount(self.twins, part) / counts)[self.twins] for part in field)), omega

    def _by_rows(self, x: Message, z: Message, residual: Array) -> tuple[Message, Message]:
        """For fewer rows than columns: factorise the M × M covariance A diag(a) Aᵀ + diag(b)."""
        weighted = self.matrix * np.sqrt(x.variance)
        inverse_root = _inverse_root(weighted @ weighted.T, z.variance)
        score = (inverse_root @ residual) @ inverse_root
        whitened = blas.dtrmm(1.0, inverse_root, weighted.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        # The share of each unknown's variance that the data remove, and the precision of each residual.
        share, precision = np.vecdot(whitened, whitened), np.einsum("ij,ij->j", inverse_root, inverse_root)
        precision = precision if np.ndim(z.variance) else precision.mean()
        R = x.mean + x.variance * (score @ self.matrix) / share
        V = np.maximum(1 / precision - z.variance, _ROUNDING * z.variance)
        return Message(R, x.variance * _odds(1 - share, share)), Message(z.mean - score / precision, V)

    def _by_columns(self, x: Message, z: Message, residual: Array) -> tuple[Message, Message]:
        """For at least as many rows as columns: factorise the N × N precision Aᵀ diag(1/b) A + diag(1/a)."""
        rows, columns = self.matrix.shape
        weighted = self.matrix / np.sqrt(z.variance)[:, None] if np.ndim(z.variance) else None
        gram = self._gram / z.variance if weighted is None else weighted.T @ weighted
        inverse_root = _inverse_root(gram, 1 / x.variance)
        step = (inverse_root @ (residual / z.variance @ self.matrix)) @ inverse_root
        # The shares of each unknown's variance that the data leave and remove.
        kept = np.einsum("ij,ij->j", inverse_root, inverse_root) / x.variance
        share = np.maximum(1 - kept, _ROUNDING)
        # A row's leverage is the weight of its own z̄ in its fitted value, and `free` is one minus that.
        if weighted is None:
            leverage, free = share.sum() / rows, (rows - columns + kept.sum()) / rows
        else:
            whitened = blas.dtrmm(1.0, inverse_root, weighted.T, lower=1, overwrite_b=1)
            leverage = np.einsum("ij,ij->j", whitened, whitened)
            free = np.maximum(1 - leverage, _ROUNDING)
        return (
            Message(x.mean + step / share, x.variance * _odds(kept, share)),
            Message(z.mean - (residual - self.matrix @ step) / free, z.variance * _odds(leverage, free)),
        )


def _odds(part: Array, rest: Array) -> Array:
    """part/rest, kept positive where rounding has erased `part`."""
    return np.maximum(part, _ROUNDING) / rest


def _inverse_root(gram: Array, diagonal: Array | float) -> Array:
    """L⁻¹, where L Lᵀ = gram + diag(diagonal); NaN if there is none. It overwrites `gram`."""
    np.fill_diagonal(gram, gram.diagonal() * (1 + _ROUNDING) + diagonal)
    lower, failed = lapack.dpotrf(gram.T, lower=1, overwrite_a=1)
    return np.full(gram.shape, np.nan) if failed else lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
