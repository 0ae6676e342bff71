"""What multi-layer GAMP and VAMP reach. They have the same fixed points, and take different steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ampsweep.core.protocol import Transition
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.branches import branches
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.curve import matched_errors
from ampsweep.models.multilayer.stack import Stack
from ampsweep.models.multilayer.theory.curve import Piece, pieces
from ampsweep.models.multilayer.theory.recursion import evolve
from ampsweep.models.multilayer.theory.vamp import evolve_vamp
from ampsweep.models.theory import StateEvolution
from ampsweep.numerics.jit import Array


@dataclass(frozen=True)
class MultilayerStateEvolution(StateEvolution[Array]):
    """The state after an iteration is each level's error. GAMP's theory needs i.i.d. matrices throughout."""

    stack: Stack
    stop: Stop
    # The law of the measurement matrix.
    ensemble: Ensemble
    vamp: bool

    @property
    def piece(self) -> Piece:
        """The only piece of the curve of fixed points that the algorithm meets."""
        return pieces(self.stack, self.ensemble)[0]

    @property
    def has_finite_time_theory(self) -> bool:
        return not any(level.blind for level in self.stack.levels)

    @property
    def valid(self) -> bool:
        """False if a level may be found with the wrong sign although its sign matters to the layer below."""
        return all(level.symmetric or not level.blind for level in self.stack.levels)

    def steps(self, alpha: float) -> Iterator[Array]:
        return evolve_vamp(self.stack, self.ensemble, alpha) if self.vamp else evolve(self.stack, alpha)

    def error(self, step: Array) -> float:
        return float(step[0])

    def traces(self, path: list[Array]) -> dict[str, Any]:
        return super().traces(path) | {"layer_mse_trace": np.transpose(path)}

    def outcome(self, alpha: float, last: Array | None) -> dict[str, Any]:
        if not self.valid:
            return {}
        top = self.stack.levels[0]
        if last is None:
            point = self.piece.point(branches(self.piece).reached(alpha))
            overlap, errors = point.overlap[0], point.error
        else:
            overlap, errors = max(top.power - last[0], 0.0), last
        return {**matched_errors(top.channel, overlap, errors[0]), "layer_mse": errors}

    def predict(self, alpha: float) -> dict[str, Any]:
        values = super().predict(alpha)
        if self.piece.symmetric and not self.vamp:
            values["growth"] = alpha / branches(self.piece).threshold_instability
        return values

    def boundaries(self) -> dict[str, Any]:
        if not self.valid:
            return {}
        found = branches(self.piece)
        onset = found.threshold_instability
        # A wide spectrum makes zero overlap unstable at every α, and the curve then starts at the origin.
        onset = 0.0 if onset < 1e-4 and not self.ensemble.iid else onset
        return self.amp_thresholds(found) | {"alpha_instability": onset}

    def locate(self) -> Transition:
        piece = self.piece
        found = branches(piece)
        transition = self.within_budget(found)
        if not self.valid:
            transition = replace(transition, theory=math.nan)
        if transition.kind != "spinodal":
            return transition
        if any(level.blind and level.channel.even for level in self.stack.levels[1:]):
            return replace(transition, kind="slow")  # A hidden level has to leave zero overlap.
        # The jump can be so small that, at practical sizes, the approach to exact recovery hides it.
        hidden = self.stack.layers and 0 < piece.limit < math.inf
        return replace(transition, kind="continuous") if hidden else transition

    def pace(self, alpha: float, size: int) -> float:
        """Roughly how many iterations a run of this `size` takes, for the estimate of its cost."""
        piece = self.piece
        threshold, window = branches(piece).threshold_amp, size**-0.5
        if not threshold > 0:
            return 50
        gap = math.log(alpha / threshold)
        bottleneck = (10 if self.has_finite_time_theory else 24) / math.sqrt(
            abs(gap) + 4.5 * size ** (-2 / 3)
        )
        if piece.limit in (0, math.inf) or gap < -2 * window:
            return bottleneck
        # Near exact recovery the error falls by a factor of α/limit an iteration.
        return bottleneck + 18 / (max(math.log(alpha / piece.limit), 0) + window / 2)
