"""`ampsweep.solve`: VAMP for speed, then expectation propagation for matrices that VAMP misjudges."""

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
from ampsweep.own_data.learning import Beliefs, Given
from ampsweep.own_data.propagation import FitState, Propagation, start
from ampsweep.own_data.regression import ConjugateGradients, Exact, Local, Regression, Spectral
from ampsweep.own_data.result import Fit
from ampsweep.priors.base import Prior

# In standard deviations: the evidence that it takes to add an intercept unasked.
_SIGNIFICANT = 3.5
# Below this many multiplications an exact step costs no more than VAMP's.
_CHEAP = 1e6
_BUDGET, _OPENING = 500, 80
# Squared steps, as shares of the posterior variance. VAMP's result stands once an exact step confirms it.
_TIGHT, _LOOSE, _CONFIRMED = 1e-6, 1e-4, 1e-2


class ConvergenceWarning(RuntimeWarning):
    """The result is the last iterate, and not a fixed point."""


@dataclass(frozen=True)
class _Request:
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

    `F` is an array, a sparse matrix or a SciPy `LinearOperator`. `rho` (the share of non-zeros), `noise`
    (a variance) and `scale` are learned unless given. An intercept is fitted if the data call for one, unless
    `intercept` is True or False. Other keys go to the prior and the channel, as `bits=3` does.

    Raises `StudyError` for input that cannot be used, and warns if the result did not converge.
    """
    F = as_matrix("F", F)
    y = as_measurements(y, F.shape)
    named = {"prior": prior, "channel": channel, "rho": rho, "noise": noise, "scale": scale}
    request, given = _read(named | {"intercept": intercept, "max_iterations": max_iterations} | keys, F.shape)
    given.channel.bound(1.0).check_labels(y)

    budget, run = request.max_iterations or _BUDGET, None
    if not request.intercept:
        design = Design.of(F, centred=False)
        run = _fit(design, y, given, budget, wary=request.intercept is None and not given.channel.even)
    if run is None:
        design = Design.of(F, centred=True)
        run = _fit(design, y, given, budget, wary=False)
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
    stated = {name: value for name, value in values.items() if value is not None}
    guess = {}
    if "rho" not in stated and "rho" in keys_of(Prior.named(values["prior"], "prior")):
        # About the most non-zeros that this many rows can find.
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
    """The one to open with, the one to close with, and the tolerance of the first."""
    matrix = design.matrix
    if not isinstance(matrix, np.ndarray):
        iterative = ConjugateGradients(matrix)
        if design.stored is None or not channel.discrete or channel.even:
            return iterative, iterative, _LOOSE
        squares = (design.stored[:, design.used] / design.lengths).power(2).tocoo()
        return iterative, Local(matrix, squares), _LOOSE
    exact = Exact(matrix, design.lengths)
    if min(matrix.shape) * matrix.size < _CHEAP and not channel.even:
        return exact, exact, _TIGHT
    if channel.gaussian and len(matrix) >= 1.5 * matrix.shape[1]:
        # The few steps that this takes share one Gram matrix, and cost less than VAMP's decomposition.
        return exact, exact, _CONFIRMED
    return Spectral(matrix), exact, _LOOSE


def _fit(design: Design, y: Array, given: Given, budget: int, wary: bool) -> Run[FitState] | None:
    """A short run and a long one. If `wary`, None as soon as either shows that an intercept is missing."""
    first = start(Beliefs.first(given, design.lengths, y, design.centred), design.matrix)
    quick, careful, tolerance = _regressions(design, given.channel)
    opening = Propagation(quick, y, tolerance)

    def lacks_intercept(run: Run[FitState]) -> bool:
        return wary and opening.offset_evidence(run.state) > _SIGNIFICANT

    rough = opening.run(first, min(budget, _OPENING))
    if lacks_intercept(rough):
        return None
    settled = rough.status is Status.CONVERGED
    if rough.iterations == budget or (careful is quick and rough.status is not Status.MAX_ITERATIONS):
        return rough
    closing = Propagation(careful, y, _CONFIRMED if settled else _LOOSE)
    run = closing.run(first if rough.status is Status.DIVERGED else rough.state, budget - rough.iterations)
    return None if lacks_intercept(run) else replace(run, iterations=rough.iterations + run.iterations)


def _result(run: Run[FitState], design: Design, y: Array) -> Fit:
    """In the user's units. A column that was left out keeps the prior."""
    beliefs, posterior = run.state.beliefs, run.state.posterior
    given, signal = beliefs.given, beliefs.signal
    prior, unit = signal.prior, (given.scale or 1.0) / signal.scale if given.scale_free else 1.0
    scale = unit * signal.scale

    def spread(values: Any, elsewhere: float) -> Any:
        whole = np.full(design.means.size, float(elsewhere))
        whole[design.used] = values
        return whole

    mean = spread(unit * posterior.mean / design.lengths, scale * prior.mean)
    noise = unit**2 * beliefs.channel.noise if given.learn_noise else given.channel.noise
    # Rows count as far as their z matters. Far from a decision boundary, much of the variance is only that of
    # the length of x.
    omega = run.state.omega
    weights = abs(beliefs.score(y, omega).dg) + 1e-9 / beliefs.power
    return Fit(
        mean=mean,
        variance=spread(unit**2 * posterior.variance / design.lengths**2, scale**2 * prior.variance),
        inclusion=spread(posterior.inclusion, prior.sparsity),
        status=run.status,
        iterations=run.iterations,
        rho=float(prior.sparsity),
        scale=float(scale),
        standardised=signal.standardised,
        noise=float(noise),
        intercept=float(unit * (beliefs.offset or 0.0) - design.centred * design.means @ mean),
        channel=replace(given.channel.bound(unit**2 * beliefs.power), noise=noise),
        uncertainty=unit**2 * float(np.average(omega.variance + np.zeros(y.size), weights=weights)),
        typical=unit**2 * float(posterior.variance.sum()) / design.matrix.shape[0],
        centre=design.means,
    )
