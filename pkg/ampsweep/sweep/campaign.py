"""What a study asks for: a fixed grid at once, or an adaptive search round by round."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ampsweep.core.identity import confirm
from ampsweep.core.protocol import Variable
from ampsweep.core.study import Curve, Request, Study
from ampsweep.sweep.batch import SECONDS, Place, Site, Work
from ampsweep.sweep.ledger import Ledger, Wanted


def variables(study: Study) -> dict[str, Variable]:
    """What the study stores of a run. Reused runs may hold more, such as traces that it does not ask for."""
    return {
        name: variable
        for name, variable in (study.measured | {"seconds": SECONDS}).items()
        if all(any(study.values(axis.switch)) for axis in variable.axes if axis.switch)
    }


@dataclass
class Campaign:
    """The runs of one curve."""

    curve: Curve
    # What the grid or the search has asked for so far.
    wanted: Wanted = field(default_factory=dict)

    def rounds(self, ledger: Ledger) -> Iterator[list[Work]]:
        """Yields missing work, and expects it in `ledger` when resumed. Stored rounds are only replayed."""
        study = self.curve.study
        if study.adaptive:
            yield from self._search(ledger)
            return
        sizes: Any = study.values("N")
        values: Any = study.values(study.control)
        grid = [Request(value, size, study.options.seeds) for size in sizes for value in values]
        if missing := self._ask(grid, ledger):
            yield missing

    def replay(self, ledger: Ledger) -> list[Work]:
        """Follow the stored runs as far as they go, and return the work that is needed next."""
        return next(self.rounds(ledger), [])

    def table(self, ledger: Ledger) -> pd.DataFrame:
        """The curve's finished runs. With an `auto` axis, also those of the study's earlier versions."""
        return ledger.table(self.wanted | self._strays(ledger), variables(self.curve.study))

    def site(self, size: int, value: float) -> Site:
        if self.curve.study.adaptive:
            from ampsweep.analysis.expectation import searched

            model = searched(self.curve, value, size)
        else:
            model = self.curve.model(value, size)
        model.check()
        confirm(model)
        return Site(model, self.curve.study.options.root_seed, Place(self.curve.identity, size, value))

    def _search(self, ledger: Ledger) -> Iterator[list[Work]]:
        from ampsweep.sweep.search import search  # It loads the statistics, which a fixed grid does without.

        scalars = {name: one for name, one in variables(self.curve.study).items() if not one.axes}
        rounds, runs, replaying = search(self.curve), None, True
        while True:
            try:
                missing = self._ask(rounds.send(runs), ledger)
            except StopIteration:
                return
            if missing:
                if replaying and self._strays(ledger) and self._suffices(self.table(ledger)):
                    return
                replaying = False
                yield missing
            runs = ledger.table(self.wanted, scalars)

    def _ask(self, requests: list[Request], ledger: Ledger) -> list[Work]:
        # Keyed by label: a control that this curve's components do not take gives the same runs again.
        asked = {}
        for request in requests:
            place = request.size, request.value
            site, seeds = self.wanted.get(place) or (self.site(*place), range(0))
            self.wanted[place] = asked[site.label] = Work(site, range(max(request.seeds, len(seeds))))
        return [gap for work in asked.values() for gap in ledger.missing(work)]

    def _strays(self, ledger: Ledger) -> Wanted:
        """Stored runs of the curve that the search has not asked for, as after a change of `criterion`."""
        strays: Wanted = {}
        sizes = self.curve.study.values("N")
        smallest = min((size for size, _ in self.wanted), default=0)
        for record in ledger.inherited.get(self.curve.identity, ()) if self.curve.study.adaptive else ():
            place = record.place[1:]
            if record.place.size in sizes if sizes else record.place.size >= smallest:
                site, seeds = strays.get(place) or self.wanted.get(place) or (self.site(*place), range(0))
                if record.serves(site) and record.seeds.stop > len(seeds):
                    strays[place] = Work(site, range(record.seeds.stop))
        return strays

    def _suffices(self, runs: pd.DataFrame) -> bool:
        """Whether `runs` cover the study's sizes and give its precision."""
        from ampsweep.analysis.criterion import success
        from ampsweep.analysis.estimate import estimate

        study, result = self.curve.study, estimate(self.curve, runs.assign(success=success(self.curve, runs)))
        covered = set(study.values("N")) <= set(runs["N"])
        return covered and result.asymptotic and result.half_width <= study.options.precision


def campaigns(study: Study) -> list[Campaign]:
    """One for each distinct curve."""
    return [Campaign(curve) for curve in study.distinct_curves.values()]
