"""State evolution of VAMP for a student whose prior or channel is not the teacher's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ampsweep.channels.linear import Linear
from ampsweep.message_passing.safeguards import WIDEST
from ampsweep.models.glm.theory.invariant import InvariantCurve
from ampsweep.models.glm.theory.recursion import Overlaps, Recursion
from ampsweep.spectra.gram import Gram

# The least variance of a message.
SHARPEST = 1e-60


class Message(NamedTuple):
    """A Gaussian belief of variance `claimed`. Its mean is `gain`·truth + an error of variance `noise`."""

    gain: float
    noise: float
    claimed: float
    # By how much the sender multiplies the variance of a small perturbation.
    response: float = 0.0


@dataclass(frozen=True)
class VampRecursion(Recursion):
    """The prior and the channel act as in GAMP. Stein's lemma gives their messages after the Onsager term."""

    teacher: InvariantCurve

    def steps(self, alpha: float) -> Iterator[Overlaps]:
        gram, scale = self.teacher.spectrum(alpha), self.teacher.prior.second_moment
        now, at = self, self.start()
        x = to_channel = Message(*self._regress(at), at.claimed)
        # On a square matrix of independent entries, the error of least squares is infinite.
        invertible = not (self.teacher.ensemble.iid and alpha == 1)
        while at.error < 1e12 * scale:
            z = now._from_channel(to_channel)
            to_prior, (xx, xz) = self._to_prior(gram, x, z)
            at = now.denoise(to_prior.gain, to_prior.noise / to_prior.gain**2, to_prior.claimed)
            # A student who believes in (almost) no noise solves least squares if F has full column rank. The
            # prior's message is then lost in rounding, but it has no effect and need not be updated.
            lost = self.student.channel == Linear() or abs(at.claimed / to_prior.claimed - 1) < 1e-7
            if not (lost and invertible and xx < 1e-16):
                x = self._from_prior(at, to_prior)
                to_channel, (zx, zz) = self._to_channel(gram, x, z)
                # A perturbation of the two messages is multiplied by this matrix in each iteration.
                growth = np.array([[xx, xz], [zx, zz]]) * [x.response, z.response]
                at = at._replace(replicon=float(np.abs(np.linalg.eigvals(growth)).max()))
            if self.learn:
                now, at = now.relearn(at, self._as_estimate(to_channel))
            yield at
        yield at._replace(error=math.inf, replicon=math.inf)

    def _regress(self, at: Overlaps) -> tuple[float, float]:
        """The estimate as a multiple of the truth, and the variance of the rest."""
        scale = self.teacher.prior.second_moment
        return at.slope * at.power / scale, at.power * at.unexplained / scale

    def _as_estimate(self, omega: Message) -> Overlaps:
        """The message to the channel, as the regression of z on ω."""
        scale = self.teacher.prior.second_moment
        power = omega.gain**2 * scale + omega.noise
        slope, unexplained = (
            (omega.gain * scale / power, omega.noise * scale / power) if power else (1, scale)
        )
        return Overlaps(math.nan, omega.claimed, power, slope, unexplained)

    def _from_prior(self, at: Overlaps, field: Message) -> Message:
        onsager = at.claimed / field.claimed
        rest, (gain, noise) = 1 - onsager, self._regress(at)
        if not at.claimed < rest * WIDEST * self.student.prior.second_moment:
            raise FloatingPointError("the prior's message has no finite variance")
        return Message(
            (gain - onsager * field.gain) / rest,
            max(noise - onsager**2 * field.noise, 0) / rest**2,
            max(at.claimed / rest, SHARPEST),
            (at.spread / field.claimed**2 - onsager**2) / rest**2,
        )

    def _from_channel(self, omega: Message) -> Message:
        teacher, student = self.teacher.channel, self.student.channel
        if teacher.gaussian and student.gaussian:
            return Message(1.0, teacher.noise, student.noise)
        scale = self.teacher.prior.second_moment
        field = self.observe(self._as_estimate(omega))
        noise = field.true * field.gain**2 - (field.gain - omega.gain) ** 2 * scale - omega.noise
        claimed = max(field.claimed - omega.claimed, 0)
        return Message(field.gain, max(noise, 0), claimed, field.spread * field.claimed**2 - 1)

    def _to_prior(self, gram: Gram, x: Message, z: Message) -> tuple[Message, tuple[float, float]]:
        """The linear step's message to the prior, and the weights of the noises of x and z in its noise."""
        ridge = z.claimed / x.claimed
        inverse = 1 / (gram.values + ridge) / gram.sums(ridge)[0]
        of_x = 1 - gram.rank + float(gram.weights @ (1 - gram.values * inverse) ** 2)
        of_z = float(gram.weights @ (gram.values * inverse**2))
        noise = of_x * ((z.gain - x.gain) ** 2 * self.teacher.prior.second_moment + x.noise) + of_z * z.noise
        claimed = max(x.claimed * gram.to_prior(ridge), SHARPEST)
        return Message(z.gain, max(noise, SHARPEST), claimed), (of_x, of_z)

    def _to_channel(self, gram: Gram, x: Message, z: Message) -> tuple[Message, tuple[float, float]]:
        """The same for its message to the channel."""
        ridge = max(z.claimed / x.claimed, SHARPEST)
        # Along each left singular vector ω = h Fx + (1 − h) z in the two incoming means, and h averages to 1.
        values, weights = np.r_[0, gram.values], np.r_[gram.alpha - gram.rank, gram.weights] / gram.alpha
        h = ridge / (values + ridge)
        h /= weights @ h
        kept = gram.to_channel(ridge)[0]
        of_x, of_z = weights @ (values * h**2), weights @ (1 - h) ** 2
        lag = (
            (x.gain - z.gain) ** 2 * self.teacher.prior.second_moment * (weights @ (values * (h - kept) ** 2))
        )
        noise = lag + of_x * x.noise + of_z * z.noise
        return Message(z.gain + kept * (x.gain - z.gain), noise, x.claimed * kept), (of_x, of_z)
