"""The points that a search may ask for: short decimals at which the model can run."""

import math
from collections.abc import Sequence

from ampsweep.analysis.expectation import searched
from ampsweep.analysis.scale import Scale
from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Cost
from ampsweep.core.study import Curve

# Storing and analysing a run takes about this many seconds, however small it is.
_OVERHEAD = 3e-4


def snap(value: float, spacing: float) -> float:
    """The nearest multiple of the largest step 1, 2 or 5 × 10^k that does not exceed `spacing`."""
    spacing = max(spacing, 1e-9 * abs(value), 1e-30)
    power = math.floor(math.log10(spacing) + 1e-9)
    step = max(digit for digit in (1, 2, 5) if digit * 10.0**power <= spacing * (1 + 1e-8))
    return float(f"{round(value / (step * 10.0**power)) * step}e{power}")


class Lattice:
    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        self.scale = Scale(curve.study.keys[curve.study.control])
        self._costs: dict[tuple[float, int], Cost | None] = {}

    def cost(self, value: float, size: int) -> Cost | None:
        """None where the point is out of bounds or cannot be simulated."""
        if (value, size) not in self._costs:
            try:
                model = searched(self.curve, value, size)
                model.check()
                self._costs[value, size] = model.cost() + Cost(_OVERHEAD, 0)
            except StudyError:
                self._costs[value, size] = None
        return self._costs[value, size]

    def near(self, values: Sequence[float], size: int) -> list[float]:
        """The valid lattice points nearest to `values`, each as coarse as its neighbours allow."""
        key = self.scale.key
        # Near a bound a key such as the noise acts through its logarithm, so the lattice refines there.
        gaps = [[abs(value - other) for other in values if other != value] for value in values]
        points = {
            snap(value, min(abs(value - key.low) / 3, abs(key.high - value) / 3, *gap, 1 + abs(value)))
            for value, gap in zip(values, gaps, strict=True)
        }
        return [value for value in sorted(points) if self.cost(value, size)]
