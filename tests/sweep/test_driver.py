"""The driver, on pools that hand in little or lose their workers."""

import time
from concurrent.futures import Future

import pytest

from ampsweep.core.protocol import Outcome, Status
from ampsweep.schema.resolve import resolve
from ampsweep.sweep.batch import Work, execute
from ampsweep.sweep.campaign import campaigns
from ampsweep.sweep.driver import Driver, ThisProcess, WorkerLost
from ampsweep.sweep.ledger import Ledger
from support.workspace import GRID


class Hasty(ThisProcess):
    """Its tasks are out of time after one run, and one seed may kill its worker."""

    def __init__(self, deadly=None):
        self.deadly, self.made = deadly, []

    def submit(self, task):
        future = Future()
        if task[0].seeds.start == self.deadly:
            future.set_exception(WorkerLost("lost"))
        else:
            batches = execute(task, time_limit=0)
            self.made.append(sum(len(batch.seeds) for batch in batches))
            future.set_result(batches)
        return future


def sweep(pool, **options):
    ledger, (campaign,) = Ledger(), campaigns(resolve(GRID))
    driver = Driver(ledger, **options)
    driver.ask([campaign.rounds(ledger)])
    driver.run(pool)
    return driver, campaign.table(ledger).drop(columns="seconds")


def test_a_task_hands_in_at_its_time_limit_and_the_rest_is_made_once():
    pool = Hasty()
    assert sweep(pool)[1].equals(sweep(ThisProcess())[1]) and pool.made == [1] * 60


def one_run(**keys):
    site = campaigns(resolve(GRID | keys))[0].site(100, 0.5)
    return [Work(site, range(7, 8))]


def test_a_run_that_takes_far_too_long_is_named_while_it_runs(monkeypatch):
    task, told = one_run(risk=0.25), []
    monkeypatch.setattr("ampsweep.sweep.overdue._GRACE_SECONDS", 0.1)

    def hang(model, streams):
        deadline = time.monotonic() + 30
        while not told and time.monotonic() < deadline:
            time.sleep(0.01)
        return Outcome(Status.STALLED)

    monkeypatch.setattr(type(task[0].site.model), "run", hang)
    (batch,) = execute(task, tell=told.append)
    assert "seed 7 of probe(N=100, alpha=0.5, risk=0.25)" in told[0] and batch.status == ["stalled"]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "must return an Outcome"),
        (Outcome("fine"), "'fine' is not a valid Status"),
        (Outcome(Status.STALLED, {"luck": [1, 2]}), "`luck` with the shape (2,)"),
        (Outcome(Status.STALLED, {"walk": 1.0}), "`walk` with the shape ()"),
        (Outcome(Status.STALLED, {"luck": "much"}), "'much'"),
    ],
)
def test_what_cannot_be_stored_fails_its_run_and_names_the_plugin(monkeypatch, returned, message):
    task = one_run()
    monkeypatch.setattr(type(task[0].site.model), "run", lambda model, streams: returned)
    (batch,) = execute(task)
    assert batch.status == ["error"] and message in batch.message[0]
    assert batch.message[0].endswith("(plugins in this run: probe)")


@pytest.mark.parametrize("blame", [True, False])
def test_a_run_that_kills_workers_is_blamed_or_left_missing(blame):
    driver, runs = sweep(Hasty(deadly=3), crash_is_error=blame)
    assert driver.left_missing != blame
    assert (runs.query("seed != 3")["status"] != "error").sum() == 54
    assert runs.query("seed == 3")["status"].tolist() == ["error"] * 6 * blame
