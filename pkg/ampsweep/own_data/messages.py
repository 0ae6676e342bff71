"""What `solve` gives VAMP: a denoiser that learns its prior, and bounds for the variance of each element."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ampsweep.message_passing.protocols import Estimate, Message, Output
from ampsweep.message_passing.vamp import Scored, VampState
from ampsweep.message_passing.variances import Variance, per_entry
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.own_data.learning import Beliefs, Posterior

# A message is at most this many times sharper or wider than the one that it answers.
_RANGE = 1e6
# An unknown that is zero with even odds sends a message of at least a quarter of this times its field's
# precision. A wider one would throw its correlated neighbours about.
_AMBIGUOUS_PRECISION = 8.0
# The excess moves this share of the way to its new value, or it would oscillate with what causes it.
_EXCESS_STEP = 0.1


class Learned(NamedTuple):
    """The denoiser's carry."""

    beliefs: Beliefs
    posterior: Posterior
    # Of the prior's message to the regression.
    message_variance: Variance
    # The share of the posterior variance that the messages of single elements could not express.
    excess: float = 0.0

    @property
    def informative(self) -> bool:
        """Near the symmetric point the messages are mostly the nudge, so nothing is learned from them."""
        mean, variance = self.posterior[:2]
        return not self.beliefs.symmetric or mean_square(mean) > 0.3 * per_entry(variance)


@dataclass(frozen=True)
class Learner:
    """VAMP's denoiser and its safeguards. With `resolved`, each element has a variance of its own."""

    y: Array
    resolved: bool

    def denoise(self, R: Array, Sigma: Variance, carry: Learned) -> Estimate:
        """One step of expectation-maximisation, and the posterior under the new prior."""
        field, beliefs = Message(R, Sigma), carry.beliefs
        if not np.isfinite(R @ R + np.sum(Sigma)):
            return np.full(R.size, np.nan), np.nan, carry
        if carry.informative:
            beliefs = beliefs.with_signal_from(field)
        posterior = beliefs.signal.posterior(field)
        return posterior.mean, posterior.variance, self.answer(beliefs, posterior, Sigma, carry.excess)

    def answer(
        self, beliefs: Beliefs, posterior: Posterior, Sigma: Variance, before: float | None
    ) -> Learned:
        """Adds the variance a = v/(1 − v/Σ) of the prior's message. `before` is the last excess, if any."""
        _, v, inclusion, _ = posterior
        widest, excess = 2 * beliefs.signal.slab * beliefs.signal.widths**2, 0.0
        if self.resolved:
            # A posterior with two peaks can be wider than its field, which no message expresses. Cutting
            # that off makes a fit overconfident, so the excess is shared among all, as VAMP's average does.
            least = np.maximum(_AMBIGUOUS_PRECISION * inclusion * (1 - inclusion), Sigma / widest)
            gained = np.maximum(1 - v / Sigma, least / (1 + least))
            excess = min((v / Sigma - 1 + gained).sum() / gained.sum(), 0.5)
            if before is not None and excess > 1e-9:
                excess = before + _EXCESS_STEP * (excess - before)
            gained *= 1 - excess
        else:
            widest = widest.mean()
            gained = max(1 - v.mean() / Sigma, Sigma / (Sigma + widest))
        variance = np.clip(Sigma * (1 - gained) / gained, np.minimum(Sigma, widest) / _RANGE, widest)
        return Learned(beliefs, posterior, variance, excess)

    def extrinsic_variance(self, v: Variance, Sigma: Variance, carry: Learned) -> Variance:
        return carry.message_variance

    def calibrate(self, field: Message, state: VampState) -> Message:
        """Σ stays as it is, since the noise is learned."""
        return field

    def score(self, output: Output, state: VampState) -> Scored:
        """With the learned noise and offset."""
        beliefs, omega = state.carry.beliefs, state.prediction
        assert omega is not None
        channel = beliefs.channel
        _, g, dg = beliefs.score(self.y, omega)
        # An even channel's curvature is negative for many a measurement, and has a meaning only on average.
        pooled = channel.even or not self.resolved
        V = per_entry(omega.variance) if pooled else omega.variance
        if channel.even:  # A V that is too small feeds on itself, so it is corrected as in `VampSafeguards`.
            V = max(V + V**2 * (mean_square(g) + dg.mean()), 0.1 * V)
            _, g, dg = beliefs.score(self.y, Message(omega.mean, V))
        precision = np.maximum(abs(dg.mean() if pooled else dg), 1 / (_RANGE * (V + channel.noise)))
        precision = np.minimum(precision, 1 / (V + np.maximum(V / _RANGE, beliefs.floor)))
        return Scored(g, precision, precision, V)
