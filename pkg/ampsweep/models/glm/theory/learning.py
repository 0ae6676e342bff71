"""State evolution of a student who learns `rho` and `noise`. The updates are part of `Recursion`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

from ampsweep.channels.base import Channel
from ampsweep.message_passing.learning import Student, has_rho
from ampsweep.models.evolution import settle
from ampsweep.models.glm.theory.recursion import NEGLIGIBLE, Overlaps, Recursion
from ampsweep.models.glm.theory.variation import Variation
from ampsweep.priors.base import Prior

# A noise of zero is approached only as 1/t, so the recursion is given up after this many steps.
_MOST_STEPS = 2000
# An error or a learned value has arrived when it is within this share of its limit.
_ARRIVED = 0.02


def can_learn(prior: Prior, channel: Channel, true_prior: Prior, true_channel: Channel) -> bool:
    """Whether a student differs from the teacher in nothing but what it learns."""
    if has_rho(prior) and type(prior) is type(true_prior):
        prior = replace(prior, rho=true_prior.sparsity)  # type: ignore[call-arg]
    return prior == true_prior and replace(channel, noise=true_channel.noise) == true_channel


@dataclass(frozen=True)
class Learning(Variation):
    """If the student can learn the teacher's model, `base` is the matched theory, else it has no branches."""

    recursion: Recursion

    @property
    def has_finite_time_theory(self) -> bool:
        return True

    def steps(self, alpha: float) -> Iterator[Overlaps]:
        return self.recursion.steps(alpha)

    def error(self, step: Overlaps) -> float:
        return step.error

    def outcome(self, alpha: float, last: Overlaps | None) -> dict[str, Any]:
        return _describe(self.recursion, last) if last else _end(self, alpha)


def _describe(recursion: Recursion, at: Overlaps) -> dict[str, Any]:
    return recursion.describe(at) | (at.student.values if at.student and at.error < math.inf else {})


@lru_cache(maxsize=4096)
def _end(theory: Learning, alpha: float) -> dict[str, Any]:
    """The variables at the end of a run without a budget."""
    recursion, teacher = theory.recursion, theory.recursion.teacher
    steps, scale = islice(recursion.steps(alpha), _MOST_STEPS), teacher.prior.second_moment
    if not theory.found:
        at = settle(steps, lambda at: (at.error, at.claimed), NEGLIGIBLE * scale)
        return _describe(recursion, at) | {"stable": float(at.replicon < 1)}
    # The teacher's values are a fixed point of learning. The recursion only has to show that it goes there.
    matched, truth = theory.base.outcome(alpha, None), Student(teacher.prior, teacher.channel).values
    exact = min(theory.stop.target_mse, 1e-8 * scale)
    for before, at in pairwise(steps):
        if at.error < exact and matched["mse"] < exact:
            return matched | {
                name: value for name, value in truth.items() if _learned(at, name, value, exact)
            }
        move = abs(at.error - before.error) + abs(at.claimed - before.claimed)
        if move < 1e-4 * at.error and math.isclose(at.error, matched["mse"], rel_tol=_ARRIVED):
            # A noise far below the error is learned so slowly that runs come to rest first.
            return matched | {name: value for name, value in truth.items() if _learned(at, name, value, 0.0)}
    return {}


def _learned(at: Overlaps, name: str, value: float, negligible: float) -> bool:
    assert at.student is not None
    return math.isclose(at.student.values[name], value, rel_tol=_ARRIVED, abs_tol=100 * negligible)
