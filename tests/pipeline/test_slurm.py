"""Sweeps on a real Slurm. `.ci/run` starts one and sets AMPSWEEP_TEST_SLURM; elsewhere these are skipped."""

import os
import subprocess

import psutil
import pytest

from support.workspace import GRID, same_runs, until

pytestmark = pytest.mark.skipif("AMPSWEEP_TEST_SLURM" not in os.environ, reason="no Slurm to test on")

# This Slurm has no accounting.
PROFILE = "--profile slurm --slurm-status-command squeue --slurm-no-account"
QUICK = "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 1"
RUN = ("run", *PROFILE.split(), *QUICK.split())


def jobs(here, states="all"):
    """The id, state, minutes and memory of the jobs that were submitted from `here`."""
    command = ["squeue", "--noheader", f"--states={states}", "--sort=i", "--format=%Z %i %T %l %m"]
    rows = map(str.split, subprocess.check_output(command, text=True).splitlines())
    return [row[1:] for row in rows if row[0] == str(here.path)]


def test_the_profile_spreads_jobs_and_resumes_one_that_is_cancelled(here):
    here.write(**GRID | {"pause": 0.2, "claim": 1.0})
    process = here.start(*RUN, "--jobs", "2", "--config", "job_cores=1")
    until(lambda: here.stored() or process.poll() is not None, 240)
    subprocess.run(["scancel", *(job[0] for job in jobs(here, "running"))], check=True)
    if process.wait(400):
        here.call(*RUN)
    assert "CANCELLED" in {job[1] for job in jobs(here)} and len(jobs(here)) > 2
    same_runs(here.open(), here.undisturbed())


def test_a_job_that_is_killed_at_its_wall_time_is_retried_with_more(here):
    here.write(**GRID | {"pause": 0.1, "seeds": 3})
    (here.path / "hold").touch()
    process = here.start(*RUN)
    until((here.path / "held").exists, 240)
    (first,) = jobs(here, "running")
    subprocess.run(["scontrol", "update", f"JobId={first[0]}", "EndTime=now+1"], check=True)
    until(lambda: jobs(here, "timeout"), 120)
    (here.path / "hold").unlink()
    assert process.wait(400) == 0, process.output()
    _, (_, state, minutes, memory) = jobs(here)
    assert state == "COMPLETED" and minutes > first[2] and memory != first[3]
    same_runs(here.open(), here.undisturbed())


def test_an_elastic_cluster_takes_its_workers_from_slurm_and_replaces_a_job_that_ends(here):
    here.write(**GRID | {"pause": 0.1})
    here.environment["DASK_JOBQUEUE__SLURM__INTERFACE"] = "lo"
    process = here.start("run", "--config", "workers=slurm", "job_cores=2", "worker_jobs=1")
    until(lambda: here.marks() or process.poll() is not None, 240)
    assert process.poll() is None, process.output()
    links = [link for one in here.processes() for link in one.net_connections()]
    assert {link.laddr.ip for link in links if link.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    credentials = list(here.path.glob(".snakemake/ampsweep/*/credentials-*"))
    assert credentials and all(path.stat().st_mode & 0o077 == 0 for path in credentials)

    subprocess.run(["scancel", *(job[0] for job in jobs(here, "running"))], check=True)
    assert process.wait(300) == 0, process.output()
    same_runs(here.open(), here.undisturbed())
    assert len(jobs(here)) == 2 and until(lambda: not jobs(here, "running,pending"), 30)
    assert not any(path.exists() for path in credentials)


def test_a_run_that_outgrows_its_job_is_retried_with_more_memory(here):
    here.write(**GRID | {"alpha": 0.5, "N": 100, "seeds": 1, "fault": "borrow", "risk": 1})
    here.call(*RUN)
    assert [job[1] for job in jobs(here)] == ["FAILED", "COMPLETED"]
    assert here.open().status != "error"
