"""Which runs exist, which are missing, and their results as tables."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ampsweep.core.protocol import Variable
from ampsweep.sweep.batch import Batch, Label, Site, Work
from ampsweep.sweep.parts import Record, Writer

# The runs of one curve, by N and control value.
Wanted = dict[tuple[int, float], Work]

TEXTS = ("status", "message")


class Ledger:
    """An index of the finished batches, on disk or in memory."""

    def __init__(
        self, records: Iterable[Record] = (), writer: Writer | None = None, retry_errors: bool = False
    ) -> None:
        """New batches go to `writer`. With `retry_errors`, the errors in `records` count as missing."""
        self.writer = writer
        self.records: dict[Label, list[Record]] = defaultdict(list)
        # What was there at the start, by the curve that asked for it.
        self.inherited: dict[str, list[Record]] = defaultdict(list)
        self._retry: set[int] = set()
        for record in records:
            self.records[record.label].append(record)
            self.inherited[record.place.curve].append(record)
            if retry_errors and record.errors:
                self._retry.add(id(record))

    def draft(self) -> "Ledger":
        """A copy whose additions are neither written nor seen here."""
        draft = copy(self)
        draft.writer = None
        draft.records = defaultdict(list, {label: [*records] for label, records in self.records.items()})
        return draft

    def add(self, batch: Batch) -> None:
        self.records[batch.label].append(self.writer.append(batch) if self.writer else Record.of(batch))

    def missing(self, work: Work) -> list[Work]:
        """The ranges of seeds in `work` that have no result."""
        done: list[tuple[int, int]] = []
        for record in self._usable(work.site):
            holes = record.errors if id(record) in self._retry else ()
            starts = [record.seeds.start, *(hole + 1 for hole in holes)]
            done += zip(starts, [*holes, record.seeds.stop], strict=True)
        gaps, first, last = [], work.seeds.start, work.seeds.stop
        for start, stop in [*sorted(done), (last, last)]:
            if first < min(start, last):
                gaps.append(Work(work.site, range(first, min(start, last))))
            first = max(first, stop)
        return gaps

    def table(self, wanted: Wanted, variables: Mapping[str, Variable]) -> pd.DataFrame:
        """The finished runs among `wanted`: a row each, by N, control value and seed."""
        pieces: dict[str, list[Any]] = {name: [] for name in ("N", "value", "seed", *TEXTS, *variables)}
        for (size, value), work in wanted.items():
            for batch, rows in self._select(work):
                pieces["N"].append(np.full(len(rows), size))
                pieces["value"].append(np.full(len(rows), value))
                pieces["seed"].append(rows + batch.seeds.start)
                # Interned, or a million runs would hold a million copies of their status.
                pieces["status"].append(_objects(map(sys.intern, batch.status))[rows])
                pieces["message"].append(_objects(map(sys.intern, batch.message))[rows])
                for name, variable in variables.items():
                    if name in batch.scalars:
                        pieces[name].append(batch.scalars[name][rows])
                    elif name in batch.arrays:
                        pieces[name].append(_objects(batch.arrays[name])[rows])
                    else:
                        pieces[name].append(np.full(len(rows), None if variable.axes else np.nan))
        # Popped, so that a large curve is held only once.
        columns = {name: np.concatenate(pieces.pop(name) or [np.empty(0)]) for name in list(pieces)}
        order = np.lexsort([columns[name] for name in ("seed", "value", "N")])
        return runs_table({name: columns.pop(name)[order] for name in list(columns)})

    def _usable(self, site: Site) -> list[Record]:
        return [record for record in self.records.get(site.label, ()) if record.serves(site)]

    def _select(self, work: Work) -> Iterator[tuple[Batch, NDArray[np.intp]]]:
        """Each finished seed once. Where a run was made twice, an error gives way to a result."""
        records = self._usable(work.site)
        owner = np.full(min(work.seeds.stop, max((record.seeds.stop for record in records), default=0)), -1)
        for index, record in enumerate(records):
            owner[record.seeds.start : record.seeds.stop] = index
        for index, record in reversed(list(enumerate(records))):
            seeds = np.arange(record.seeds.start, min(record.seeds.stop, len(owner)))
            owner[np.setdiff1d(seeds, record.errors) if record.errors else seeds] = index
        owner[: work.seeds.start] = -1
        for index, record in enumerate(records):
            rows = np.flatnonzero(owner[record.seeds.start : record.seeds.stop] == index)
            if len(rows):
                yield record.load(), rows


def runs_table(columns: Mapping[str, NDArray[Any]]) -> pd.DataFrame:
    """The form in which the analysis takes a curve's runs."""
    types = {"N": int, "seed": int, "value": float}
    # Plain objects: pandas would spend longer on converting the texts than a small run takes.
    texts = {name: pd.Series(columns[name], dtype=object) for name in TEXTS if name in columns}
    typed: dict[str, Any] = {name: columns[name].astype(kind, copy=False) for name, kind in types.items()}
    return pd.DataFrame({**columns, **typed, **texts}, copy=False)


def _objects(items: Iterable[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, object)
