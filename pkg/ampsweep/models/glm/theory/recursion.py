"""State evolution of GAMP for a student whose prior or channel is not the teacher's.

The student sees R = gain·(x + √σ u) and believes its variance to be Σ (Rangan, arXiv:1010.5141). The error
that it claims and its true error then follow two coupled recursions.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ampsweep.channels import averages
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.message_passing.informed import LEAST_CLAIM, InformedStart
from ampsweep.message_passing.learning import (
    Student,
    has_rho,
    inclusion,
    with_learned_noise,
    with_learned_rho,
)
from ampsweep.message_passing.ridge import LEAST_VARIANCE
from ampsweep.message_passing.safeguards import VARIANCE_DAMPING
from ampsweep.models.evolution import settle
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.numerics.jit import Array

# An error below this share of E x² is exact recovery.
NEGLIGIBLE = 1e-16
# Stands in for N = ∞ where the update of `rho` counts entries.
_ENTRIES = 1e14


class Overlaps(NamedTuple):
    """How the estimate a, with posterior variances v, relates to the signal x."""

    # E (x − a)², E v and E a².
    error: float
    claimed: float
    power: float
    # The regression of x on a: x = slope·a + an uncorrelated part of variance `unexplained`.
    slope: float
    unexplained: float
    # E v², for the replicon.
    spread: float = 0.0
    # The factor by which this step multiplied the mean square of a small perturbation.
    replicon: float = 0.0
    # If the student learns: the share of non-zeros in its posterior, and its beliefs after this step.
    non_zeros: float = math.nan
    student: Student | None = None


class Field(NamedTuple):
    """The input R of the denoiser: its gain, its true variance σ and its claimed variance Σ, both times α."""

    gain: float
    true: float
    claimed: float
    # E (∂g/∂ω)², for the replicon.
    spread: float

    @property
    def ratios(self) -> Array:
        """ln gain and ln Σ/σ, which do not depend on α."""
        return np.log([abs(self.gain), self.claimed / self.true])


@dataclass(frozen=True)
class Recursion:
    """The two halves of an iteration, and their repetition. Each curve supplies a prior and a channel."""

    teacher: BayesCurve
    student: BayesCurve
    informed: InformedStart | None = None
    # Whether each iteration ends with an update of the student's `rho` and `noise`.
    learn: bool = False

    @property
    def symmetric(self) -> bool:
        return self.teacher.symmetric or self.student.symmetric

    def start(self) -> Overlaps:
        """The student's prior mean, nudged toward the signal if nothing else would move it."""
        if start := self.informed:
            at = self.denoise(1.0, start.variance, start.variance)
            return at._replace(claimed=at.claimed + LEAST_CLAIM * self.student.prior.second_moment)
        prior, belief = self.teacher.prior, self.student.prior
        nudge = 1e-6 * prior.second_moment if self.symmetric else 0.0
        power = belief.mean**2 + nudge
        overlap = belief.mean * prior.mean + nudge
        slope = overlap / power if power else 1.0
        error = prior.second_moment - 2 * overlap + power
        return Overlaps(error, belief.variance, power, slope, prior.second_moment - slope * overlap)

    def observe(self, at: Overlaps) -> Field:
        """The channel's half of an iteration."""
        student, floor = self.student.channel, 1e-30 * self.teacher.prior.second_moment
        claimed, unexplained = max(at.claimed, floor), max(at.unexplained, floor)
        rule = averages.rule(
            self.teacher.channel, FieldLaw(at.power, unexplained, at.slope, student, claimed)
        )
        score = student.evaluate(rule.y, rule.omega, claimed)
        average = partial(np.dot, rule.weight)
        power, signal = average(score.g**2), average(rule.g * score.g)
        precision = -average(score.dg)
        if not (0 < precision < math.inf and 0 < power < math.inf):
            raise FloatingPointError("the student's precision is not positive, so it has no posterior")
        # A field with no signal in it has gain 0 and σ = ∞, which needs a finite stand-in.
        signal = math.copysign(max(abs(signal), 1e-9 * math.sqrt(power / unexplained)), signal)
        return Field(signal / precision, power / signal**2, 1 / precision, average(score.dg**2))

    def denoise(self, gain: float, true: float, claimed: float) -> Overlaps:
        """The prior's half of an iteration, for a field with this gain, σ and Σ."""
        rule = self.teacher.prior.rule(true, self.student.prior, gain, claimed)
        belief, R = self.student.prior, gain * rule.R
        log_partition, mean, variance = belief.posterior(R, claimed)
        average, miss = partial(np.dot, rule.weight), rule.mean - mean
        power = average(mean**2)
        excess = average(mean * miss) / power if power else 0.0
        return Overlaps(
            error=average(rule.variance + miss**2),
            claimed=average(variance),
            power=power,
            slope=1 + excess,
            unexplained=average(rule.variance + (miss - excess * mean) ** 2),
            spread=average(variance**2),
            non_zeros=average(inclusion(belief, R, claimed, log_partition)) if self.learn else math.nan,
        )

    def relearn(self, at: Overlaps, omega: Overlaps) -> tuple[Self, Overlaps]:
        """The recursion after one step of learning, and `at` with the new beliefs.

        `rho` is learned from the estimate `at`, and `noise` from the channel's input `omega`.
        """
        prior, channel = self.student.prior, self.student.channel
        if has_rho(prior):
            prior = with_learned_rho(prior, min(at.non_zeros, 1) * _ENTRIES, _ENTRIES)
        if channel.noise:
            field = self.observe(omega)
            power = field.true * (field.gain / field.claimed) ** 2
            channel = with_learned_noise(channel, power, 1 / field.claimed, LEAST_VARIANCE)
        return replace(self, student=BayesCurve(prior, channel)), at._replace(student=Student(prior, channel))

    def describe(self, at: Overlaps) -> dict[str, float]:
        """The stored errors."""
        if at.error == math.inf:
            return {"mse": math.inf}
        if at.error <= NEGLIGIBLE * self.teacher.prior.second_moment:
            at = at._replace(error=0.0, claimed=0.0, slope=1.0, unexplained=0.0)
        channel = self.teacher.channel
        new_row = FieldLaw(
            at.power, at.unexplained, at.slope, (at.student or self.student).channel, at.claimed
        )
        return {
            "mse": at.error,
            "variance": at.claimed,
            "gen_error": float(gen_error(channel, new_row)),
            "gen_mse": float(gen_mse(channel, new_row)),
        }

    def steps(self, alpha: float) -> Iterator[Overlaps]:
        """The state after each iteration. If the error diverges, the last state has an infinite one."""
        now, at = self, self.start()
        while at.error < 1e12 * self.teacher.prior.second_moment:
            field, claimed = now.observe(at), at.claimed
            at = now.denoise(field.gain, field.true / alpha, field.claimed / alpha)
            if self.symmetric:
                at = at._replace(claimed=at.claimed + VARIANCE_DAMPING * (claimed - at.claimed))
            if self.learn:
                now, at = now.relearn(at, at)
            yield at._replace(replicon=alpha * field.spread * at.spread)
        yield at._replace(error=math.inf, replicon=math.inf)

    def settle(self, alpha: float, enough: float = 0.0) -> Overlaps:
        """The fixed point that the recursion reaches, or its first step with an error below `enough`."""
        enough = max(enough, NEGLIGIBLE * self.teacher.prior.second_moment)
        # The overlap is watched too: it can grow from a symmetric start while the errors stand still.
        return settle(self.steps(alpha), lambda at: (at.error, at.claimed, abs(at.slope) * at.power), enough)
