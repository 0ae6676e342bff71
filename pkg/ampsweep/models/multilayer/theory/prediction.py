"""What multi-layer AMP reaches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ampsweep.core.protocol import Transition
from ampsweep.models.branches import branches
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.curve import matched_errors
from ampsweep.models.multilayer.stack import Stack
from ampsweep.models.multilayer.theory.curve import pieces
from ampsweep.models.multilayer.theory.recursion import evolve
from ampsweep.models.theory import StateEvolution
from ampsweep.numerics.jit import Array


@dataclass(frozen=True)
class MultilayerStateEvolution(StateEvolution[Array]):
    """A step holds each level's error."""

    stack: Stack
    stop: Stop

    @property
    def has_finite_time_theory(self) -> bool:
        return not any(level.blind for level in self.stack.levels)

    @property
    def valid(self) -> bool:
        """A level that is blind but not symmetric may be found with the wrong sign, and mislead the next."""
        return all(level.symmetric or not level.blind for level in self.stack.levels)

    def steps(self, alpha: float) -> Iterator[Array]:
        return evolve(self.stack, alpha)

    def error(self, step: Array) -> float:
        return float(step[0])

    def traces(self, path: list[Array]) -> dict[str, Any]:
        return super().traces(path) | {"layer_mse_trace": np.transpose(path)}

    def outcome(self, alpha: float, last: Array | None) -> dict[str, Any]:
        if not self.valid:
            return {}
        top = self.stack.levels[0]
        if last is None:
            piece = pieces(self.stack)[0]
            point = piece.point(branches(piece).reached(alpha))
            overlap, errors = point.overlap[0], point.error
        else:
            overlap, errors = max(top.power - last[0], 0.0), last
        return {**matched_errors(top.channel, overlap, errors[0]), "layer_mse": errors}

    def boundaries(self) -> dict[str, float]:
        if not self.valid:
            return {}
        found = branches(pieces(self.stack)[0])
        return {"alpha_amp": self.alpha_amp(found), "alpha_instability": found.alpha_instability}

    def locate(self) -> Transition:
        piece = pieces(self.stack)[0]
        found = branches(piece)
        transition = self.within_budget(found)
        if not self.valid:
            transition = replace(transition, theory=math.nan)
        if transition.kind == "spinodal" and 1 <= found.alpha_amp / (piece.limit or math.inf) < 1.02:
            # At practical sizes so small a jump is hidden by the slow approach to exact recovery.
            return replace(transition, kind="continuous")
        if transition.kind == "spinodal":
            # The finite-size law depends on how far the blind hidden levels have come when the signal jumps.
            overlap = piece.point(found.top.t).overlap
            hidden = zip(self.stack.levels[1:], overlap[1:], strict=True)
            if shares := [m / level.power for level, m in hidden if level.blind and level.channel.even]:
                return replace(transition, kind="instability" if min(shares) < 0.05 else "escape")
        return transition

    def pace(self, alpha: float, size: int) -> float:
        """The iterations of a run, roughly. It serves the cost estimate only."""
        piece = pieces(self.stack)[0]
        threshold, window = branches(piece).alpha_amp, size**-0.5
        if not threshold > 0:
            return 50
        gap = math.log(alpha / threshold)
        bottleneck = (10 if self.has_finite_time_theory else 24) / math.sqrt(
            abs(gap) + 4.5 * size ** (-2 / 3)
        )
        if piece.limit in (0, math.inf) or gap < -2 * window:
            return bottleneck
        # The last stretch gains a factor of α/limit an iteration.
        return bottleneck + 18 / (max(math.log(alpha / piece.limit), 0) + window / 2)
