"""The progress bar of a sweep."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from ampsweep.sweep.batch import Work

_LOG_SECONDS = 10


class Progress:
    """Measures work in the cost model's seconds, since runs differ in cost by orders of magnitude."""

    def __init__(self) -> None:
        # What an adaptive search is expected to ask for in all.
        self.forecast = 0.0
        self._asked = self._done = 0.0
        self._runs = 0
        self._logged = time.monotonic()
        self._bar = progress.Progress(
            progress.BarColumn(30),
            progress.TaskProgressColumn(),
            "{task.fields[runs]:,} runs in",
            progress.TimeElapsedColumn(),
            "ETA",
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            refresh_per_second=2,
            speed_estimate_period=3600,
        )
        self._task = self._bar.add_task("", total=1, runs=0)

    def observe(self, work: Work, done: bool) -> None:
        if not done:
            self._asked += work.seconds
            return
        self._done += work.seconds
        self._runs += len(work.seeds)
        # Short of the end, where the bar's clock would stop: a search may ask for another round.
        share = min(self._done / max(self._asked, self.forecast), 0.99)
        self._bar.update(self._task, completed=share, runs=self._runs)
        if not self._bar.console.is_terminal and time.monotonic() > self._logged + _LOG_SECONDS:
            self._logged = time.monotonic()
            self._bar.console.print(self._bar)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Redrawn in place on a terminal; in a log, a line now and then."""
        with self._bar:
            # The speed is measured from here, and not from the first result.
            self._bar.advance(self._task, 0)
            yield
            self._bar.update(self._task, completed=1)
