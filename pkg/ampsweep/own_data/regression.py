"""The step that ties z to Ax: a ridge regression, which answers the prior's and the channel's messages.

Each answer leaves out what its receiver sent. The kinds differ in cost and in how much they resolve.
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
from ampsweep.operators.dense import Dense
from ampsweep.operators.factored import Core, Factored

# The relative rounding error of a Gram matrix, with a margin.
_ROUNDING = 1e-14
_FIRST_DEPTH, _CG_STEPS, _SWEEPS = 40, 2000, 3


class Regression(ABC):
    """A `vamp.LinearStep` that gives both answers from one solution.

    A second solution would double the cost, so the channel's answer rests on the prior's earlier message.
    """

    # Whether it takes a variance for each element, or only one for all.
    resolved = False
    # Whether its last solution met its own tolerance.
    accurate = True

    @abstractmethod
    def answers(self, x: Message, z: Message) -> tuple[Message, Message]:
        """The messages to the prior and to the channel."""

    def to_input(self, x: Message, z: Message) -> Message:
        self.last = self.answers(x, z)
        return self.last[0]

    def to_output(self, x: Message, z: Message | None) -> Message:
        return self.last[1]


class Spectral(Regression):
    """VAMP's step: one decomposition, then four products an iteration."""

    def __init__(self, matrix: Array) -> None:
        # From the Gram matrix, in a third of the time of an SVD. `Exact` restores the digits that this loses.
        wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
        squares, vectors = linalg.eigh(wide @ wide.T, driver="evd", overwrite_a=True, check_finite=False)
        kept = squares > 10 * _ROUNDING * squares[-1]
        values, short = np.sqrt(squares[kept]), vectors.T[kept]
        sides = Dense(short), Dense(short / values[:, None] @ wide)
        left, right = sides if wide is matrix else sides[::-1]
        # The units are the user's, so no variance is too small.
        self.step = SpectralStep(Factored(left, Core(values), right), least_variance=0.0)

    def answers(self, x: Message, z: Message) -> tuple[Message, Message]:
        return self.step.to_input(x, z), self.step.to_output(x, z)


class ConjugateGradients(Regression):
    """VAMP's step by conjugate gradients, for a matrix that is too large to decompose."""

    def __init__(self, matrix: LinearOperator) -> None:
        self.matrix, self.wide = matrix, matrix.shape[0] <= matrix.shape[1]
        self.gram = matrix @ matrix.T if self.wide else matrix.T @ matrix
        self._survey(_FIRST_DEPTH)

    def _survey(self, depth: int) -> None:
        """Estimate the eigenvalues, for the traces. Short probes are noisy, so there are more of them."""
        size, rng = self.gram.shape[0], np.random.default_rng(0)
        probes = (rng.choice((-1.0, 1.0), size) for _ in range(2 + min(20_000 // size, 20)))
        rules = [_lanczos(self.gram, probe, depth) for probe in probes]
        self.nodes, weights = np.concatenate(rules, axis=1)
        self.depth, self.weights = depth, weights * size / len(rules)

    def answers(self, x: Message, z: Message) -> tuple[Message, Message]:
        matrix, ridge = self.matrix, z.variance / x.variance
        (rows, columns), residual = matrix.shape, z.mean - matrix @ x.mean
        shifted = LinearOperator(self.gram.shape, lambda v: self.gram @ v + ridge * v, dtype=float)
        # A non-zero mean puts most of the residual along one direction, which must not set the tolerance.
        target = residual if self.wide else matrix.rmatvec(residual)
        tolerance = 1e-5 * math.sqrt(target.size) * (target.std() or abs(target[0]))
        steps = itertools.count()
        solution, unfinished = cg(
            shifted, target, rtol=1e-12, atol=tolerance, maxiter=_CG_STEPS, callback=lambda _: next(steps)
        )
        self.accurate, needed = not unfinished, next(steps) // 3
        if needed > self.depth:  # The quadrature's error falls as the square of the solution's.
            self._survey(3 * needed // 2)
        step = matrix.rmatvec(solution) if self.wide else solution
        misfit = ridge * solution if self.wide else residual - matrix @ step
        freedom = self.weights @ (self.nodes / (self.nodes + ridge))
        rest = self.weights @ (ridge / (self.nodes + ridge))
        unseen, free = max(columns - rows, 0) + rest, max(rows - columns, 0) + rest
        return (
            Message(x.mean + step * (columns / freedom), x.variance * unseen / freedom),
            Message(z.mean - misfit * (rows / free), z.variance * freedom / free),
        )


class Local(Regression):
    """A variance for each element of a large sparse problem, by belief propagation along the non-zeros.

    With a sparse signal too, many rows have z ≈ 0. Their labels look the most telling, but they touch no
    non-zero of x, which one variance for all cannot express. The means come from conjugate gradients.
    """

    resolved = True

    def __init__(self, matrix: LinearOperator, squares: sparse.coo_array) -> None:
        self.matrix, self.squares = matrix, squares
        # What each unknown learns from the other rows than that of each non-zero, as a precision.
        self.others = np.zeros(squares.nnz)

    def answers(self, x: Message, z: Message) -> tuple[Message, Message]:
        matrix, (row, column), squares = self.matrix, self.squares.coords, self.squares.data
        rows, columns = matrix.shape
        for _ in range(_SWEEPS):
            parts = squares / (np.take(1 / x.variance, column) + self.others)
            V = np.bincount(row, parts, rows)
            pulls = squares / (np.take(z.variance, row) + np.maximum(V[row] - parts, 0))
            precision = np.bincount(column, pulls, columns)
            self.others = np.maximum(precision[column] - pulls, 0)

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


class Exact(Regression):
    """Expectation propagation's step, which assumes nothing about the matrix: a Cholesky factor each time."""

    resolved = True

    def __init__(self, matrix: Array, lengths: Array) -> None:
        self.matrix = matrix
        # Columns that were equal before they were scaled get one number.
        marks = np.random.default_rng(0).standard_normal(len(matrix)) @ matrix + np.log(lengths)
        self.twins = np.unique(marks.round(12), return_inverse=True)[1]

    @cached_property
    def _gram(self) -> Array:
        return self.matrix.T @ self.matrix

    def answers(self, x: Message, z: Message) -> tuple[Message, Message]:
        solve = self._by_rows if len(z.mean) < len(x.mean) else self._by_columns
        field, omega = solve(x, z, z.mean - self.matrix @ x.mean)
        # Left to rounding error, one of two equal columns would win, and the other be declared zero.
        counts = np.bincount(self.twins)
        return Message(*((np.bincount(self.twins, part) / counts)[self.twins] for part in field)), omega

    def _by_rows(self, x: Message, z: Message, residual: Array) -> tuple[Message, Message]:
        weighted = self.matrix * np.sqrt(x.variance)
        root = _inverse_root(weighted @ weighted.T, z.variance)
        pull = (root @ residual) @ root
        white = blas.dtrmm(1.0, root, weighted.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        # The share of each unknown's variance that the data remove, and the precision of each residual.
        share, precision = np.vecdot(white, white), np.einsum("ij,ij->j", root, root)
        precision = precision if np.ndim(z.variance) else precision.mean()
        return (
            Message(x.mean + x.variance * (pull @ self.matrix) / share, x.variance * _odds(1 - share, share)),
            Message(
                z.mean - pull / precision, np.maximum(1 / precision - z.variance, _ROUNDING * z.variance)
            ),
        )

    def _by_columns(self, x: Message, z: Message, residual: Array) -> tuple[Message, Message]:
        rows, columns = self.matrix.shape
        weighted = self.matrix / np.sqrt(z.variance)[:, None] if np.ndim(z.variance) else None
        gram = self._gram / z.variance if weighted is None else weighted.T @ weighted
        root = _inverse_root(gram, 1 / x.variance)
        step = (root @ (residual / z.variance @ self.matrix)) @ root
        kept = np.einsum("ij,ij->j", root, root) / x.variance
        share = np.maximum(1 - kept, _ROUNDING)
        if weighted is None:
            leverage, free = share.sum() / rows, (rows - columns + kept.sum()) / rows
        else:
            white = blas.dtrmm(1.0, root, weighted.T, lower=1, overwrite_b=1)
            leverage = np.einsum("ij,ij->j", white, white)
            free = np.maximum(1 - leverage, _ROUNDING)
        return (
            Message(x.mean + step / share, x.variance * _odds(kept, share)),
            Message(z.mean - (residual - self.matrix @ step) / free, z.variance * _odds(leverage, free)),
        )


def _odds(part: Array, rest: Array) -> Array:
    return np.maximum(part, _ROUNDING) / rest


def _inverse_root(gram: Array, diagonal: Array | float) -> Array:
    """L⁻¹, where L Lᵀ = gram + diag(diagonal); NaN if there is none. It overwrites `gram`."""
    np.fill_diagonal(gram, gram.diagonal() * (1 + _ROUNDING) + diagonal)
    lower, failed = lapack.dpotrf(gram.T, lower=1, overwrite_a=1)
    return np.full(gram.shape, np.nan) if failed else lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]


def _lanczos(gram: LinearOperator, probe: Array, depth: int) -> Array:
    """Nodes and weights for the eigenvalues, as `probe` sees them (stochastic Lanczos quadrature)."""
    vector, previous = probe / np.linalg.norm(probe), np.zeros(probe.size)
    diagonal, beside = [], [0.0]
    for _ in range(depth):
        image = gram @ vector - beside[-1] * previous
        diagonal.append(vector @ image)
        image -= diagonal[-1] * vector
        beside.append(float(np.linalg.norm(image)))
        if beside[-1] <= 1e-10 * max(diagonal):
            break
        vector, previous = image / beside[-1], vector
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside[1:-1], -1))
    return np.array([np.maximum(nodes, 0), vectors[0] ** 2])
