"""`ampsweep.solve`, which works in two stages.

The first is VAMP, which is quick but assumes a rotation-invariant matrix. The second is expectation
propagation, which keeps a variance for each element and assumes nothing about the matrix. It either confirms
VAMP's result in one step or iterates on from there.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.component import Keys
from ampsweep.core.errors import StudyError
from ampsweep.core.key import Value, choice, key, keys_of
from ampsweep.core.protocol import Status
from ampsweep.message_passing.loop import Run
from ampsweep.numerics.jit import Array
from ampsweep.own_data.design import Design
from ampsweep.own_data.inputs import as_matrix, as_measurements
from ampsweep.own_data.iteration import FitState, Iteration, start
from ampsweep.own_data.learning import Beliefs, Given
from ampsweep.own_data.regression import Cholesky, ConjugateGradients, Regression, SparseVariances, Spectral
from ampsweep.own_data.result import Fit
from ampsweep.priors.base import Prior

# Unless the user decides, an intercept is added if the evidence for it exceeds this many standard deviations.
_SIGNIFICANT = 3.5
# Below this many multiplications, a Cholesky step costs no more than VAMP's step.
_CHEAP = 1e6
# The default budget of iterations, and the most that the first stage may take of it.
_BUDGET, _FIRST_BUDGET = 500, 80
# Tolerances on the squared step, as shares of the posterior variance. The tight one serves small problems,
# and the widest one serves a second stage that only has to confirm a first stage that has converged.
_TIGHT, _LOOSE, _CONFIRMED = 1e-6, 1e-4, 1e-2


class ConvergenceWarning(RuntimeWarning):
    """The result is the last iterate, and not a fixed point."""


@dataclass(frozen=True)
class _Request:
    """The arguments of `solve`, declared as keys so that they are checked like those of a study."""

    prior: Prior = choice("the law of the signal")
    channel: Channel = choice("how z = Fx is observed")
    scale: float | None = key("x is `scale` times a draw from the prior", None, gt=0)
    intercept: bool | None = key("whether a constant is added to z", None)
    max_iterations: int | None = key("the iteration budget", None, ge=1, le=10**6)


def solve(
    F: Any,
    y: Any,
    prior: str = "gauss_bernoulli",
    channel: str = "linear",
    *,
    rho: float | None = None,
    noise: float | None = None,
    scale: float | None = None,
    intercept: bool | None = None,
    max_iterations: int | None = None,
    **keys: Value,
) -> Fit:
    """The posterior of x, given y = channel(F x + intercept + noise) and x = scale · (a draw from the prior).

    Parameters
    ----------
    F
        The M × N matrix: an array, a sparse matrix or a SciPy `LinearOperator`.
    y
        The M measurements. Binary labels are −1 and 1.
    prior, channel
        Names from `ampsweep list`.
    rho, noise, scale
        The share of non-zeros in x, the variance of the noise, and the size of x. Each is learned by
        expectation-maximisation unless it is given.
    intercept
        Whether a constant is added to F x. By default one is added if the data call for it.
    max_iterations
        The budget of iterations, 500 by default.
    keys
        Other keys of the prior or the channel, such as `bits=3`.

    Returns
    -------
    A `Fit`, which holds the posterior mean and variance of x and can predict y for new rows. If the
    iteration did not converge, it holds the last iterate, and a `ConvergenceWarning` is issued.

    Raises
    ------
    StudyError
        If the input cannot be used. The message names the cause.
    """
    F = as_matrix("F", F)
    y = as_measurements(y, F.shape)
    named = {"prior": prior, "channel": channel, "rho": rho, "noise": noise, "scale": scale}
    request, given = _read(named | {"intercept": intercept, "max_iterations": max_iterations} | keys, F.shape)
    given.channel.bound(1.0).check_labels(y)

    budget, run = request.max_iterations or _BUDGET, None
    if not request.intercept:
        design = Design.of(F, centred=False)
        run = _fit(
            design, y, given, budget, test_intercept=request.intercept is None and not given.channel.even
        )
    if run is None:
        design = Design.of(F, centred=True)
        run = _fit(design, y, given, budget, test_intercept=False)
    assert run is not None
    if run.status is not Status.CONVERGED:
        warnings.warn(
            f"the fit did not converge ({run.status} after {run.iterations} iterations): "
            "its mean and variance are those of the last iterate",
            ConvergenceWarning,
            stacklevel=2,
        )
    return _result(run, design, y)


def _read(values: dict[str, Any], shape: tuple[int, ...]) -> tuple[_Request, Given]:
    """Check the arguments, build the prior and the channel, and note which parameters are to be learned."""
    stated = {name: value for name, value in values.items() if value is not None}
    guess = {}
    if "rho" not in stated and "rho" in keys_of(Prior.named(values["prior"], "prior")):
        # The first guess is about the largest share of non-zeros that this many rows can recover.
        guess["rho"] = min(0.35 * shape[0] / shape[1], 0.5)
    keys = Keys(stated | guess)
    request = keys.build(_Request)
    if unknown := sorted(stated.keys() - keys.taken.keys()):
        raise StudyError(
            f"`{unknown[0]}` is not a key of the `{request.prior.name}` prior or the "
            f"`{request.channel.name}` channel. Valid: {', '.join(sorted(keys.taken))}."
        )
    learn_noise = "noise" not in stated and not request.channel.noise_is_redundant
    return request, Given(request.prior, request.channel, request.scale, bool(guess), learn_noise)


def _regressions(design: Design, channel: Channel) -> tuple[Regression, Regression, float]:
    """The linear step of the first stage, that of the second, and the tolerance of the first stage."""
    matrix = design.matrix
    if not isinstance(matrix, np.ndarray):
        iterative = ConjugateGradients(matrix)
        if design.sparse_original is None or not channel.discrete or channel.even:
            return iterative, iterative, _LOOSE
        squares = (design.sparse_original[:, design.used] / design.lengths).power(2).tocoo()
        return iterative, SparseVariances(matrix, squares), _LOOSE
    cholesky = Cholesky(matrix, design.lengths)
    if min(matrix.shape) * matrix.size < _CHEAP and not channel.even:
        return cholesky, cholesky, _TIGHT
    if channel.gaussian and len(matrix) >= 1.5 * matrix.shape[1]:
        # The few steps that this takes share one Gram matrix, and cost less than VAMP's decomposition.
        return cholesky, cholesky, _CONFIRMED
    return Spectral(matrix), cholesky, _LOOSE


def _fit(design: Design, y: Array, given: Given, budget: int, test_intercept: bool) -> Run[FitState] | None:
    """Run both stages. With `test_intercept`, return None if either shows that an intercept is missing."""
    initial = start(Beliefs.first(given, design.lengths, y, design.centred), design.matrix)
    quick, careful, tolerance = _regressions(design, given.channel)
    first_stage = Iteration(quick, y, tolerance)

    def lacks_intercept(run: Run[FitState]) -> bool:
        return test_intercept and first_stage.intercept_evidence(run.state) > _SIGNIFICANT

    first = first_stage.run(initial, min(budget, _FIRST_BUDGET))
    if lacks_intercept(first):
        return None
    if first.iterations == budget or (careful is quick and first.status is not Status.MAX_ITERATIONS):
        return first
    second_stage = Iteration(careful, y, _CONFIRMED if first.status is Status.CONVERGED else _LOOSE)
    state = initial if first.status is Status.DIVERGED else first.state
    run = second_stage.run(state, budget - first.iterations)
    return None if lacks_intercept(run) else replace(run, iterations=first.iterations + run.iterations)


def _result(run: Run[FitState], design: Design, y: Array) -> Fit:
    """The last state, converted to the user's units. A column that was left out keeps the prior."""
    beliefs, posterior = run.state.beliefs, run.state.posterior
    given, signal = beliefs.given, beliefs.signal
    # Where y cannot show the scale of x, `unit` converts from the scale that the run drifted to.
    prior, unit = signal.prior, (given.scale or 1.0) / signal.scale if given.scale_free else 1.0
    scale = unit * signal.scale

    def all_columns(values: Any, elsewhere: float) -> Any:
        whole = np.full(design.means.size, float(elsewhere))
        whole[design.used] = values
        return whole

    mean = all_columns(unit * posterior.mean / design.lengths, scale * prior.mean)
    noise = unit**2 * beliefs.channel.noise if given.learn_noise else given.channel.noise
    # The variance of z is averaged with the weights |∂g/∂ω|, which favour rows whose z affects y. For a row
    # far from a decision boundary, much of the variance only reflects the uncertain length of x.
    omega = run.state.omega
    weights = abs(beliefs.score(y, omega).dg) + 1e-9 / beliefs.power
    return Fit(
        mean=mean,
        variance=all_columns(unit**2 * posterior.variance / design.lengths**2, scale**2 * prior.variance),
        inclusion=all_columns(posterior.inclusion, prior.sparsity),
        status=run.status,
        iterations=run.iterations,
        rho=float(prior.sparsity),
        scale=float(scale),
        standardised=signal.standardised,
        noise=float(noise),
        intercept=float(unit * (beliefs.offset or 0.0) - design.centred * design.means @ mean),
        channel=replace(given.channel.bound(unit**2 * beliefs.power), noise=noise),
        z_variance=unit**2 * float(np.average(omega.variance + np.zeros(y.size), weights=weights)),
        typical_spread=unit**2 * float(posterior.variance.sum()) / design.matrix.shape[0],
        column_means=design.means,
    )
