"""The Dask clusters that a job starts, or is given."""

import gc

import cloudpickle
import pytest
from distributed import Client, LocalCluster, Security

from ampsweep import StudyError
from ampsweep.schema.resolve import resolve
from ampsweep.sweep import cluster, memory, worker
from ampsweep.sweep.batch import Work
from ampsweep.sweep.campaign import campaigns
from ampsweep.sweep.driver import Driver
from ampsweep.sweep.ledger import Ledger
from support.workspace import GRID, PROBE, same_runs, until


def sweep(pool, **keys):
    ledger, (campaign,) = Ledger(), campaigns(resolve(PROBE | {"alpha": 0.5, "N": 100, "seeds": 8} | keys))
    driver = Driver(ledger)
    driver.ask([campaign.rounds(ledger)])
    driver.run(pool)
    return campaign.table(ledger)


def test_a_local_cluster_needs_credentials_and_survives_a_run_that_exhausts_its_memory():
    with cluster.local(1, 500e6) as pool:
        address = pool.client.scheduler.address
        assert address.startswith("tls://127.0.0.1:")
        with pytest.raises((OSError, TypeError)):
            Client(address.replace("tls:", "tcp:"), timeout=1)
        with pytest.raises(OSError, match="TLS"):
            Client(address, security=Security.temporary(), timeout=1)

        luck = sweep(pool)["luck"]
        runs = sweep(pool, fault="hog", risk=luck.min() * 1.000001)
    assert (runs["status"] == "error").tolist() == (luck == luck.min()).tolist()
    assert "memory" in runs["message"][luck.idxmin()]


def test_a_run_that_needs_more_than_a_workers_share_of_memory_gets_all_of_it():
    with cluster.local(2, 1000e6) as pool:
        luck = sweep(pool, seeds=1)["luck"]
        assert sweep(pool, seeds=1, fault="borrow", risk=1)["luck"].equals(luck)


def test_workers_are_tuned_and_tell_the_driver_of_an_overdue_run(capsys):
    def be_impatient():
        from ampsweep.sweep import overdue

        overdue._GRACE_SECONDS, overdue._TIMES_EXPECTED = 0.1, 0
        return gc.get_threshold()[0]

    with cluster.local(1, 1000e6) as pool:
        assert list(pool.client.run(be_impatient).values()) == [50_000]
        sweep(pool, seeds=1, pause=1)
        until(lambda: "seed 0 of probe(N=100, alpha=0.5, pause=1.0)" in capsys.readouterr().err, 30)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "2000", "job/step/memory.max": "max"}),
        ("5:cpu:/a\n4:memory:/job/step\n0::/", {"memory/job/memory.limit_in_bytes": "2000"}),
        ("4:memory:/hidden/by/the/container", {"memory/memory.limit_in_bytes": "2000"}),
    ],
)
def test_the_memory_limit_of_either_kind_of_cgroup_is_seen(tmp_path, membership, limits):
    files = {"proc/self/cgroup": membership} | {
        f"sys/fs/cgroup/{name}": text for name, text in limits.items()
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory.available(tmp_path) == 2000


def test_a_worker_with_other_numerics_is_refused(monkeypatch):
    site = campaigns(resolve({"rho": 0.3, "alpha": 0.5, "N": 10}))[0].site(10, 0.5)
    assert site.label
    task = cloudpickle.dumps([Work(site, range(1))])
    monkeypatch.setattr(type(site.model), "version", 99)
    with pytest.raises(StudyError, match="other numerics"):
        worker.work(task)


def test_a_scheduler_of_the_users_own_gets_the_plugin_with_the_tasks(here):
    here.write(**GRID)
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as own:
        here.call("run", "--config", f"workers={own.scheduler_address}")
        assert own.scheduler.n_tasks > 0 and own.scheduler.workers
    same_runs(here.open(), here.undisturbed())
