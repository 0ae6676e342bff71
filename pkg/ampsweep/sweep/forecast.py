"""What is left of a sweep, from the cost model. It sizes jobs and estimates; no result depends on it."""

import math
from pathlib import Path

import numpy as np
from scipy.special import ndtr

from ampsweep.core.protocol import Status
from ampsweep.core.study import Study
from ampsweep.sweep import parts
from ampsweep.sweep.batch import Batch, Work
from ampsweep.sweep.campaign import Campaign, campaigns, variables
from ampsweep.sweep.jobs import Load, Stretch
from ampsweep.sweep.ledger import Ledger

# A typical success curve is this wide at N = 1, relative to its threshold, and narrows as N^(−1/2).
_WIDTH = 1.3
# Typical sizes on disk, after compression. The report's is for one curve, and grows with its panels.
_BYTES_PER_NUMBER, _BYTES_PER_BATCH, _REPORT_BYTES = 5, 400, 1e6
_TRACE_LENGTH = 80
# How much faster a typical core is than the slow one of the cost model.
_TYPICAL_SPEED = 2


def remaining(study: Study, folder: Path, retry_errors: bool = False) -> list[Load]:
    ledger = Ledger(parts.read(folder), retry_errors=retry_errors)
    return [
        load for index, campaign in enumerate(campaigns(study)) for load in loads(index, campaign, ledger)
    ]


def loads(index: int, campaign: Campaign, ledger: Ledger) -> list[Load]:
    """What the curve number `index` still needs."""
    if not campaign.curve.study.adaptive:
        return [
            _load(index, Stretch(*site.place[1:], seeds.start, seeds.stop), [Work(site, seeds)])
            for site, seeds in campaign.replay(ledger)
        ]
    missing = _rehearse(Campaign(campaign.curve), ledger.draft())
    return [_load(index, None, missing)] if missing else []


def core_hours(needed: list[Load]) -> float:
    """On a typical core. Costs are those of a slow one, so that jobs fit their time anywhere."""
    return sum(load.seconds for load in needed) / _TYPICAL_SPEED / 3600


def disk_bytes(study: Study, needed: list[Load]) -> float:
    """The parts, the stores and the report. A run is held twice: in a part and in runs.zarr."""
    numbers = sum(_TRACE_LENGTH if variable.axes else 1 for variable in variables(study).values())
    per_run = 2 * _BYTES_PER_NUMBER * numbers
    return _REPORT_BYTES * min(len(study.curves), 12) ** 0.5 + sum(
        _BYTES_PER_BATCH + per_run * load.runs for load in needed
    )


def _load(index: int, stretch: Stretch | None, works: list[Work]) -> Load:
    costs = [work.site.cost for work in works]
    runs, seconds = sum(len(work.seeds) for work in works), sum(work.seconds for work in works)
    return Load(
        index, stretch, runs, seconds, max(cost.seconds for cost in costs), max(cost.bytes for cost in costs)
    )


def _rehearse(campaign: Campaign, ledger: Ledger) -> list[Work]:
    """Play the search to its end on made-up runs, which succeed around the predicted threshold."""
    from ampsweep.analysis.expectation import expected

    study, transition = campaign.curve.study, expected(campaign.curve)
    centre = transition.theory if math.isfinite(transition.theory) else study.keys[study.control].stand_in
    criterion = transition.criterion
    cut = 1e-2 if criterion is None else criterion.above if criterion.below is None else criterion.below
    assert cut is not None
    observable = criterion.observable if criterion else transition.observable
    gain = abs(cut) * (0.9 if criterion and criterion.below is None else -0.9)
    asked = []
    for missing in campaign.rounds(ledger):
        asked += missing
        for site, seeds in missing:
            _, size, value = site.place
            chance = ndtr(
                (value - centre) * math.sqrt(size) / (_WIDTH * centre) * (1 if transition.rising else -1)
            )
            # The golden ratio's multiples are even, so the rehearsal is a typical sweep and not a lucky one.
            good = (np.array(seeds) * (math.sqrt(5) - 1) / 2 + 1e3 * value) % 1 < chance
            status = np.where(good, transition.status or Status.CONVERGED, Status.STALLED).tolist()
            scalars = {observable: cut + np.where(good, gain, -gain)}
            ledger.add(
                Batch(site.label, site.place, site.recorded, seeds, status, [""] * len(seeds), scalars, {})
            )
    return asked
