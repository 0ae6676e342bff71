"""The symmetric door: a perceptron that cannot tell z from −z."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.channels.binary import BinaryChannel
from ampsweep.channels.intervals import IntervalChannel
from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.numerics.elementary import at, far_tail, log_of, normal_tail, share_of, store
from ampsweep.numerics.jit import Array, kernel


@dataclass(frozen=True)
class Door(BinaryChannel, IntervalChannel, name="door"):
    """y = sign(|z| − `door_width`)."""

    door_width: float | None = key(
        "y = sign(|z| − `door_width`); by default the value that balances the labels", None, gt=0
    )

    even = True
    _interval_labels = (1.0, -1.0, 1.0)

    @property
    def cuts(self) -> Array:
        return np.array([-self._width, self._width])

    def bound(self, Q: float, teacher: Channel | None = None) -> Self:
        if self.door_width is not None:
            if not 1e-8 < (width := self.door_width / math.sqrt(Q + self.noise)) < 1e12:
                raise StudyError(
                    f"`door_width` is {width:.3g} times the size of z: the range is 1e-8 to 1e12"
                )
            return self
        if isinstance(teacher, Door):
            return replace(self, door_width=teacher.bound(Q).door_width)
        return replace(self, door_width=NormalDist().inv_cdf(0.75) * math.sqrt(Q + self.noise))

    @property
    def _width(self) -> float:
        if self.door_width is None:
            raise RuntimeError("the door's default width depends on Q: use `channel.bound(Q)`")
        return float(self.door_width)

    def _unflipped(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, self._width, out)


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, width: float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        # For ω > 0, P = P(y·(z − width) > 0) + y·P(z < −width), and the second term is the smaller.
        scale, size = 1.0 / math.sqrt(at(S, i)), abs(omega[i])
        near, mean_near, excess_near, _ = normal_tail(y[i] * (width - size) * scale)
        far, mean_far, excess_far, _ = far_tail((width + size) * scale)
        ratio = y[i] * share_of(far, near)
        share = ratio / (1.0 + ratio)
        gap = -mean_far - y[i] * mean_near
        g = y[i] * mean_near + share * gap
        dg = (1.0 - share) * (share * gap * gap - mean_near * excess_near) - share * mean_far * excess_far
        side = -scale if omega[i] < 0.0 else scale
        total += store(out, i, log_of((near[0], near[1] * (1.0 + ratio))), side * g, dg * scale * scale)
    return total
