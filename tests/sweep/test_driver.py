"""The driver, on pools that hand in little or lose their workers."""

from concurrent.futures import Future

import pytest

from ampsweep.schema.resolve import resolve
from ampsweep.sweep.batch import execute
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


@pytest.mark.parametrize("blame", [True, False])
def test_a_run_that_kills_workers_is_blamed_or_left_missing(blame):
    driver, runs = sweep(Hasty(deadly=3), blame=blame)
    assert driver.spared != blame
    assert (runs.query("seed != 3")["status"] != "error").sum() == 54
    assert runs.query("seed == 3")["status"].tolist() == ["error"] * 6 * blame
