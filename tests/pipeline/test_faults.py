"""After each fault the same command finishes, with the results of an undisturbed sweep."""

import os
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from types import SimpleNamespace

import psutil
import pytest

from ampsweep.cli import steps
from ampsweep.sweep import parts
from support.workspace import GRID, same_runs, until

RUN = ("run", "--cores", "2")
PAUSE = 0.1
SLOW = GRID | {"pause": PAUSE, "seeds": 20}


def midway(here):
    """A sweep that has stored some runs, and one of its workers."""
    here.write(**SLOW)
    process = here.start(*RUN)
    until(lambda: here.stored() or process.poll() is not None)
    assert process.poll() is None, process.output()
    return process, psutil.Process(here.marks()[-1][0])


def stored_luck(here):
    return [luck for record in parts.read(here.results / "parts") for luck in record.load().scalars["luck"]]


def check_whole(here, kept):
    same_runs(here.open(), here.undisturbed())
    made = Counter(float(luck) for _, luck in here.marks())
    assert kept and all(made[luck] == 1 for luck in kept), "no stored run is made again"
    assert (made.total() - len(made)) * PAUSE <= 2 * 4, "each of two workers loses one task at most"
    until(lambda: not here.processes(), 30)


def test_a_killed_worker_is_replaced_and_nothing_listens_unguarded(here):
    process, worker = midway(here)
    sockets = [
        link.laddr
        for child in [process, *process.children(recursive=True)]
        for link in child.net_connections()
        if link.status == psutil.CONN_LISTEN
    ]
    kept = stored_luck(here)
    worker.kill()
    assert sockets and {address.ip for address in sockets} == {"127.0.0.1"}
    assert process.wait(300) == 0, process.output()
    check_whole(here, kept)


@pytest.mark.parametrize("fault", ["kill the job", "kill Snakemake", "kill everything", "Ctrl-C"])
def test_an_interrupted_sweep_resumes(here, fault):
    process, worker = midway(here)
    if fault == "kill the job":
        next(one for one in worker.parents() if "step" in one.cmdline()).kill()
    elif fault == "kill Snakemake":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT if fault == "Ctrl-C" else signal.SIGKILL)
    assert process.wait(120) != 0
    until(lambda: not here.processes(), 60)
    if fault in ("Ctrl-C", "kill Snakemake"):
        assert process.output().count("ampsweep: stopped") == 1, process.output()
        assert "Traceback" not in process.output() and "distributed" not in process.output(), process.output()
    if fault == "Ctrl-C":
        assert process.output().splitlines()[-1].startswith("ampsweep: stopped"), process.output()
        assert "Error" not in process.output(), process.output()
    kept = stored_luck(here)
    assert 0 < len(kept) < 120
    here.call(*RUN)
    check_whole(here, kept)


def test_a_step_of_the_clock_does_not_look_like_the_end_of_snakemake(monkeypatch):
    parent = psutil.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    signals, booted = [], psutil.boot_time()
    monkeypatch.setattr(
        steps, "os", SimpleNamespace(getpid=os.getpid, kill=lambda *sent: signals.append(sent))
    )
    watcher = threading.Thread(target=steps._stop_after, args=[parent.pid], daemon=True)
    watcher.start()
    watcher.join(0.2)
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted + 3600)
    watcher.join(1)
    assert not signals
    parent.communicate(b"\n")
    watcher.join(30)
    assert signals == [(os.getpid(), signal.SIGTERM)]


def test_a_study_of_nothing_but_errors_fails_and_needs_no_home_folder(here):
    here.write(**GRID, risk=1)
    # Nothing can be written under a file, even by root.
    here.environment["HOME"] = str(here.path / "study.yaml")
    here.environment.pop("XDG_CACHE_HOME", None)
    output = here.call(*RUN, fails=True)
    assert "every run ended in `error`" in output and "ArithmeticError: unlucky" in output
    assert "Traceback" not in output and (here.results / "report.html").exists()


def test_two_invocations_in_one_folder_both_finish(here):
    first, _ = midway(here)
    second = here.start(*RUN)
    assert "runs are done" in here.call("status")
    assert (first.wait(300), second.wait(300)) == (0, 0), first.output() + second.output()
    same_runs(here.open(), here.undisturbed())


def test_a_full_disk_and_a_truncated_part_keep_the_old_store_and_resume(here):
    here.write(**GRID)
    here.call(*RUN)
    before = here.open().load()
    here.write(**GRID | {"seeds": 4000})

    def fill_the_disk(size=100_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    del here.environment["PROBE_MARKS"]
    output = here.call(*RUN, fails=True, preexec_fn=fill_the_disk)
    assert "Finished runs are kept" in output and 60 < here.stored() < 24_000
    same_runs(here.open(), before)

    # The same, once the runs are there and the stores are being rebuilt.
    here.call("report", fails=True, preexec_fn=lambda: fill_the_disk(5000))
    same_runs(here.open(), before)

    oldest = min((here.results / "parts").iterdir())
    os.truncate(oldest, oldest.stat().st_size // 2)
    here.call(*RUN)
    same_runs(here.open(), here.undisturbed())


def test_a_run_that_kills_its_worker_fails_alone_and_can_be_retried(here):
    here.write(**GRID)
    luck = here.undisturbed().luck
    risk = float(luck.min()) * 1.000001
    here.write(**GRID, fault="crash", risk=risk)
    assert "1 runs ended in `error`: the run killed its worker" in here.call(*RUN)
    runs = here.open()
    assert ((runs.status == "error").values == (luck < risk).values).all()
    assert (runs.luck.values == luck.values).sum() == luck.size - 1

    (here.path / "mended").touch()
    here.call(*RUN, "--config", "retry_errors=true")
    assert (here.open().luck.values == luck.values).all()
