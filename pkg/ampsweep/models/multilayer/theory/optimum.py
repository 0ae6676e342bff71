"""The Bayes-optimal estimator of the multi-layer model."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ampsweep.ensembles.base import Ensemble
from ampsweep.models.branches import branches
from ampsweep.models.glm.theory.curve import matched_errors
from ampsweep.models.glm.theory.linear_step import lacks_density, spectrum
from ampsweep.models.multilayer.stack import Stack
from ampsweep.models.multilayer.theory.curve import Piece, pieces
from ampsweep.models.theory import as_optimum, it_thresholds
from ampsweep.numerics.roots import root

# An α at which the measurements have all but revealed the signal.
_AMPLE = 1e4


class StackOptimum:
    """The fixed point of largest free entropy, over all pieces of the curve."""

    def __init__(self, stack: Stack, ensemble: Ensemble) -> None:
        self.pieces, self.channel, self.ensemble = pieces(stack, ensemble), stack.levels[0].channel, ensemble

    def predict(self, alpha: float, landscape: bool = False) -> dict[str, Any]:
        """The optimum's variables. `landscape` is ignored, since a stack has several order parameters."""
        best, t = _optimum(self.pieces, alpha)
        first = branches(self.pieces[0])
        _, overlap, error = (float(values[0]) for values in best.point(t))
        phase = first.phase(alpha)
        if best is not self.pieces[0] and first.reached(alpha) < math.inf:
            phase = "hard"
        elif phase != "hard" and error > 0 and len(self.pieces) > 1 and alpha < self.alpha_it:
            # The good branch lies on a later piece, which has yet to take over.
            phase = "impossible"
        singular = lacks_density(spectrum(self.ensemble, alpha), self.channel)
        return as_optimum(matched_errors(self.channel, overlap, error)) | {
            "free_entropy": math.inf if singular else best.free_entropy(t, alpha),
            "phase": phase,
        }

    def boundaries(self) -> dict[str, Any]:
        """`alpha_it`, the transition at which the optimal error drops most, and any `alpha_it_other`."""
        return _thresholds(self.pieces)

    @property
    def alpha_it(self) -> float:
        return float(self.boundaries()["alpha_it"])


def _optimum(found: tuple[Piece, ...], alpha: float) -> tuple[Piece, float]:
    """The piece that holds the optimum, and the optimum's t."""
    best = max(found, key=lambda piece: _best_free_entropy(piece, alpha)) if found[1:] else found[0]
    return best, branches(best).optimal(alpha)


def _best_free_entropy(piece: Piece, alpha: float) -> float:
    """The largest free entropy on `piece`, or −∞ if it has no stable fixed point at this α."""
    found = branches(piece)
    if piece.t[0] > 0 and not any(branch.low < alpha <= branch.high for branch in found.stable):
        return -math.inf
    return piece.free_entropy(found.optimal(alpha), alpha)


@lru_cache(maxsize=1024)
def _thresholds(found: tuple[Piece, ...]) -> dict[str, Any]:
    """The transitions of the optimum, within and between pieces. `good` is the best piece at large α."""
    good = (
        max(found, key=lambda piece: (_best_free_entropy(piece, _AMPLE), -piece.limit))
        if found[1:]
        else found[0]
    )
    if good is found[0]:
        return it_thresholds(branches(good))

    def error(alpha: float) -> float:
        piece, t = _optimum(found, alpha)
        return piece.error(t)

    # A transition within a piece counts only if the optimum is on that piece at the time.
    takeover = _takeover(found, good)
    transitions = {
        alpha
        for piece in found
        for alpha in (branches(piece).threshold_it, *branches(piece).other_thresholds_it)
        if 0 < alpha < math.inf and _optimum(found, 0.9999 * alpha)[0] is piece
    }
    if 0 < takeover < math.inf:
        transitions.add(takeover)
    elif not transitions:
        return {"alpha_it": takeover}
    main, *others = sorted(transitions, key=lambda alpha: error(1.0001 * alpha) - error(0.9999 * alpha))
    return {"alpha_it": main} | ({"alpha_it_other": np.sort(others)} if others else {})


def _takeover(found: tuple[Piece, ...], good: Piece) -> float:
    """The α above which the optimum stays on the piece `good`."""
    if _best_free_entropy(good, _AMPLE) == math.inf:
        return good.limit

    def lead(log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        rival = max(_best_free_entropy(piece, alpha) for piece in found if piece is not good)
        return max(_best_free_entropy(good, alpha) - rival, -1)

    return math.exp(root(lead, -math.log(_AMPLE), math.log(_AMPLE)))
