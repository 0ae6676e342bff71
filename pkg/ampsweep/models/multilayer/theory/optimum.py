"""What no algorithm can beat."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ampsweep.models.branches import branches
from ampsweep.models.glm.theory.curve import matched_errors
from ampsweep.models.multilayer.stack import Stack
from ampsweep.models.multilayer.theory.curve import Piece, pieces
from ampsweep.models.theory import as_optimum
from ampsweep.numerics.roots import root

# An α at which the measurements have all but revealed the signal.
_AMPLE = 1e4


class StackOptimum:
    """The fixed point of largest free entropy, over all pieces of the curve."""

    def __init__(self, stack: Stack) -> None:
        self.pieces, self.channel = pieces(stack), stack.levels[0].channel

    def predict(self, alpha: float) -> dict[str, Any]:
        best = max(self.pieces, key=lambda piece: _height(piece, alpha))
        first, t = branches(self.pieces[0]), branches(best).optimal(alpha)
        _, overlap, error = (float(values[0]) for values in best.point(t))
        if best is not self.pieces[0] and first.reached(alpha) < math.inf:
            phase = "hard"
        else:
            # Where a later piece has yet to take over, the last branch of the first is not the good one.
            waiting = error > 0 and len(self.pieces) > 1 and alpha < self.alpha_it
            phase = "impossible" if waiting and first.phase(alpha) == "easy" else first.phase(alpha)
        return as_optimum(matched_errors(self.channel, overlap, error)) | {
            "free_entropy": best.free_entropy(t, alpha),
            "phase": phase,
        }

    @property
    def alpha_it(self) -> float:
        return _alpha_it(self.pieces)


def _height(piece: Piece, alpha: float) -> float:
    """The largest free entropy on `piece`."""
    found = branches(piece)
    if piece.t[0] > 0 and not any(branch.low < alpha <= branch.high for branch in found.stable):
        return -math.inf
    return piece.free_entropy(found.optimal(alpha), alpha)


@lru_cache(maxsize=1024)
def _alpha_it(found: tuple[Piece, ...]) -> float:
    """Above it the optimum is on the branch where it stays."""
    good = max(found, key=lambda piece: (_height(piece, _AMPLE), -piece.limit)) if found[1:] else found[0]
    if good is found[0]:
        return branches(good).alpha_it
    if _height(good, _AMPLE) == math.inf:
        return good.limit

    def lead(log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        return max(
            _height(good, alpha) - max(_height(rival, alpha) for rival in found if rival is not good), -1
        )

    return float(np.fmax(math.exp(root(lead, -math.log(_AMPLE), math.log(_AMPLE))), branches(good).alpha_it))
