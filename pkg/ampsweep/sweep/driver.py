"""Feeds work to an executor in tasks of a second or two, and enters what comes back in the ledger."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Protocol

from ampsweep.core.protocol import Outcome, Status
from ampsweep.sweep.batch import Batch, Work, execute
from ampsweep.sweep.ledger import Ledger

_TASK_SECONDS = 1.5
# Below this, a task's overhead of a few milliseconds would show.
_LEAST_TASK_SECONDS = 0.1
# A worker's death also takes the tasks that were queued on it, so a run is suspected only after this many.
_DEATHS_TO_SUSPECT = 2


class WorkerLost(Exception):
    """The process died that was running a task, or holding it."""


class Pool(Protocol):
    """Where tasks run."""

    def size(self) -> int:
        """How many tasks can run at once."""

    def submit(self, task: list[Work]) -> Future[list[Batch]]:
        """The result may cover only the start of `task`. The future raises `WorkerLost`."""

    def submit_alone(self, task: list[Work]) -> Future[list[Batch]]:
        """The same, for a task that is suspected of killing workers. Nothing else is running."""
        return self.submit(task)

    def tend(self, tasks: int) -> None:
        """Called at least every second or two, with the number of unfinished tasks that were submitted."""
        return None


class ThisProcess(Pool):
    """Makes the runs at once, in the calling thread."""

    def size(self) -> int:
        return 1

    def submit(self, task: list[Work]) -> Future[list[Batch]]:
        future: Future[list[Batch]] = Future()
        future.set_result(execute(task))
        return future


@dataclass
class _Source:
    """The rounds of one curve, and how many runs of its current round are unfinished."""

    rounds: Iterator[list[Work]]
    waiting: int = 0


@dataclass(frozen=True)
class _Item:
    """Queued work, with its source and the number of workers that have died while holding it."""

    work: Work
    source: _Source
    deaths: int = 0

    def part(self, seeds: range, deaths: int = 0) -> "_Item":
        return _Item(Work(self.work.site, seeds), self.source, self.deaths + deaths)


class Driver:
    """Advances every source of rounds at its own pace, so that none holds up the workers."""

    def __init__(
        self,
        ledger: Ledger,
        observer: Callable[[Work, bool], None] = lambda work, done: None,
        crash_is_error: bool = True,
    ) -> None:
        """Start with nothing queued.

        Parameters
        ----------
        ledger
            Receives each finished batch.
        observer
            Is called twice for all work: with False when it is queued, and with True when it is done.
        crash_is_error
            Whether a run that kills its worker, with nothing else running, is stored as an `error`.
            Otherwise it stays missing, for a job with more memory, and `left_missing` becomes true.
        """
        self.ledger, self.observer, self.crash_is_error = ledger, observer, crash_is_error
        self.left_missing = False
        self._queue: deque[_Item] = deque()
        self._queued_seconds = 0.0
        self._suspects: deque[_Item] = deque()
        self._running: dict[Future[list[Batch]], list[_Item]] = {}

    def ask(self, sources: Iterable[Iterator[list[Work]]]) -> bool:
        """Queue the first round of each source. Returns whether there is anything to run."""
        for rounds in sources:
            self._advance(_Source(rounds))
        return bool(self._queue)

    @property
    def queued_runs(self) -> int:
        return sum(len(item.work.seeds) for item in self._queue)

    def run(self, pool: Pool) -> None:
        alone = None
        try:
            while self._queue or self._running or self._suspects:
                size = pool.size()
                # Workers hold spare tasks, which keep them busy while the driver fits a curve.
                while self._queue and len(self._running) < 3 * size:
                    task = self._next_task(size)
                    self._running[pool.submit([item.work for item in task])] = task
                if not self._running:
                    suspect = self._suspects.popleft()
                    alone = pool.submit_alone([suspect.work])
                    self._running[alone] = [suspect]
                pool.tend(len(self._running))
                for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
                    self._collect(self._running.pop(future), future, future is alone)
        finally:
            for future in self._running:
                future.cancel()

    def _advance(self, source: _Source) -> None:
        # The longest runs go first, so that the round does not end with one of them.
        for work in sorted(next(source.rounds, []), key=lambda work: -work.site.cost.seconds):
            source.waiting += len(work.seeds)
            self._enqueue(_Item(work, source))
            self.observer(work, False)

    def _enqueue(self, item: _Item, front: bool = False) -> None:
        if item.work.seeds:
            (self._queue.appendleft if front else self._queue.append)(item)
            self._queued_seconds += item.work.seconds

    def _next_task(self, workers: int) -> list[_Item]:
        seconds_left = min(max(self._queued_seconds / (4 * workers), _LEAST_TASK_SECONDS), _TASK_SECONDS)
        task: list[_Item] = []
        while self._queue and seconds_left > 0 and not (task and self._queue[0].deaths):
            item = self._queue.popleft()
            self._queued_seconds -= item.work.seconds
            count = max(1, int(seconds_left / item.work.site.cost.seconds))
            task.append(item.part(item.work.seeds[:count]))
            self._enqueue(item.part(item.work.seeds[count:]), front=True)
            seconds_left -= task[-1].work.seconds
            if item.deaths:  # It goes by itself, to narrow down which run kills workers.
                break
        return task

    def _collect(self, task: list[_Item], future: Future[list[Batch]], alone: bool) -> None:
        """Store what a task returned, and queue again the runs that it did not reach."""
        try:
            batches = future.result()
        except WorkerLost as loss:
            if not alone:
                self._retry(task)
                return
            if not self.crash_is_error:
                self.left_missing = True
                self._suspects.clear()  # They too are better tried with more memory.
                return
            site, seeds = task[0].work
            batches = [Batch.of(site, seeds.start, [Outcome(Status.ERROR, message=str(loss))])]
        for item in reversed(task[len(batches) :]):
            self._enqueue(item, front=True)
        for item, batch in zip(task, batches, strict=False):
            self.ledger.add(batch)
            self.observer(Work(item.work.site, batch.seeds), True)
            self._enqueue(item.part(item.work.seeds[len(batch.seeds) :]), front=True)
            item.source.waiting -= len(batch.seeds)
            if not item.source.waiting:
                self._advance(item.source)

    def _retry(self, task: list[_Item]) -> None:
        """Split what was lost. A run is blamed only when it kills a worker with nothing else running."""
        for item in task:
            seeds = item.work.seeds
            if len(seeds) == 1 and item.deaths + 1 >= _DEATHS_TO_SUSPECT:
                self._suspects.append(item)
                continue
            step = -(-len(seeds) // 16)
            for start in range(0, len(seeds), step):
                self._enqueue(item.part(seeds[start : start + step], deaths=1))
