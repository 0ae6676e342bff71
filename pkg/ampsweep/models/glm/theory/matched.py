"""State evolution of GAMP for a student who knows the teacher's prior and channel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from ampsweep.channels import averages
from ampsweep.channels.linear import Linear
from ampsweep.core.protocol import Transition
from ampsweep.message_passing.informed import LEAST_CLAIM, InformedStart
from ampsweep.models.branches import Branches, branches
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.curve import BayesCurve, matched_errors
from ampsweep.models.glm.theory.recursion import Recursion
from ampsweep.models.theory import StateEvolution


@dataclass(frozen=True)
class Matched(StateEvolution[float]):
    curve: BayesCurve
    stop: Stop
    informed: InformedStart | None = None

    @property
    def has_finite_time_theory(self) -> bool:
        return bool(self.informed) or not self.curve.symmetric

    @property
    def found(self) -> Branches:
        return branches(self.curve)

    @property
    def recursion(self) -> Recursion:
        """The same state evolution in the general form, in which a student can differ from the teacher."""
        return Recursion(self.curve, self.curve, self.informed)

    @property
    def first(self) -> tuple[float, float]:
        """The overlap and the error of the first estimate."""
        prior = self.curve.prior
        if not self.informed:
            return prior.mean**2, prior.variance
        overlap, error = self.curve.state(-math.log(self.informed.variance))
        return overlap, error + LEAST_CLAIM * prior.second_moment

    def outcome(self, alpha: float, last: float | None) -> dict[str, Any]:
        curve = self.curve
        if last is None:
            end = self.found.informed(alpha) if self.informed else self.found.reached(alpha)
            return matched_errors(curve.channel, *curve.state(end))
        return matched_errors(curve.channel, max(curve.prior.second_moment - last, 0.0), last)

    def predict(self, alpha: float) -> dict[str, Any]:
        values = super().predict(alpha)
        if self.curve.symmetric:
            # At zero overlap GAMP's growth is α/`alpha_instability`, and α is the variance of its spectrum.
            iid = BayesCurve(self.curve.prior, self.curve.channel)
            values["growth"] = self.spectral_variance(alpha) / float(iid.control(iid.grid()[:1])[0])
        return values

    def spectral_variance(self, alpha: float) -> float:
        """The variance of the M eigenvalues of FFᵀ, whose mean is 1."""
        return alpha

    def boundaries(self) -> dict[str, Any]:
        found = self.found
        return {
            **self.amp_thresholds(found),
            "alpha_instability": found.threshold_instability,
            "alpha_naive": self._naive_spinodal(),
            "alpha_spinodal": found.threshold_spinodal,
        }

    def locate(self) -> Transition:
        return self.within_budget(self.found)

    def error(self, step: float) -> float:
        return step

    def steps(self, alpha: float) -> Iterator[float]:
        """The errors of m̂ ← α G(mmse(m̂)). In t = ln m̂, with the curve α(t), it is t ← t + ln α − ln α(t)."""
        table = _table(self.curve)
        first, last = table.t[0], table.t[-1]
        t = math.log(alpha * averages.fisher(self.curve.channel, *self.first))
        while True:
            if first <= t <= last:
                log_error, log_alpha = table(t).tolist()
                yield math.exp(log_error)
            else:
                yield self.curve.error(t)
                log_alpha = math.log(self.curve.control(np.array(t)))
            t += math.log(alpha) - log_alpha

    def _naive_spinodal(self) -> float:
        """The threshold if only the outputs that reveal z are kept, as ReLU's positive ones."""
        share = self.curve.channel.exact_share
        return (
            branches(replace(self.curve, channel=Linear())).threshold_amp / share
            if 0 < share < 1
            else math.nan
        )


@lru_cache(maxsize=64)
def _table(curve: BayesCurve) -> BSpline:
    """ln mmse and ln α against t, to about 1e-9. A step through it is 50 times quicker than quadrature."""
    grid = curve.grid()
    coarse = grid[grid > grid[0] + 11]
    t = np.interp(np.arange(0, len(coarse) - 0.9, 0.25), np.arange(len(coarse)), coarse)
    return make_interp_spline(t, np.log(np.c_[curve.prior.mmse(np.exp(t)), curve.control(t)]), k=7)
