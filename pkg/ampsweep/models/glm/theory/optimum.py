"""The Bayes-optimal estimator, which is described by the fixed point of largest free entropy."""

from typing import Any

import numpy as np
from scipy.special import logit

from ampsweep.channels.base import Channel
from ampsweep.models.branches import branches
from ampsweep.models.glm.theory.curve import BayesCurve, matched_errors
from ampsweep.models.theory import as_optimum, it_thresholds
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior


class Optimum:
    """The optimal errors, the phase and `alpha_it`. They are the same for every student and algorithm."""

    def __init__(self, prior: Prior, channel: Channel) -> None:
        self.curve = BayesCurve(prior, channel)

    def predict(self, alpha: float, landscape: bool = False) -> dict[str, Any]:
        curve, found = self.curve, branches(self.curve)
        t = found.optimal(alpha)
        overlap, error = curve.state(t)
        values = as_optimum(matched_errors(curve.channel, overlap, error)) | {
            "free_entropy": curve.free_entropy(t, alpha),
            "phase": found.phase(alpha),
        }
        return values | self._landscape(alpha, error) if landscape else values

    def boundaries(self) -> dict[str, Any]:
        return it_thresholds(branches(self.curve))

    def _landscape(self, alpha: float, mmse: float) -> dict[str, Array]:
        """The free entropy against the error, from no knowledge to well past the optimum."""
        prior, t = self.curve.prior, self.curve.grid()
        lowest = np.clip(mmse / prior.variance / 30, 1e-14, 1e-5) if mmse > 0 else 1e-5
        # The points are evenly spaced in the log-odds of the error, which resolves both ends of its range.
        odds = logit(np.minimum(prior.mmse(np.exp(t)) / prior.variance, 1 - 1e-15))
        m_hat = np.exp(np.interp(np.linspace(logit(lowest), 7, 200), odds[::-1], t[::-1]))
        return {"landscape": self.curve.potential(m_hat, alpha), "landscape_mse": prior.mmse(m_hat)}
