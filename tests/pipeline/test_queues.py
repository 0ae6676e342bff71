"""The PBS and Grid Engine profiles, on stand-ins for `qsub` and `qstat` that forget every job."""

import json
import math

import pytest

from support.workspace import GRID, same_runs

# The first job is killed before it can say so. As on PBS, the others start in another folder.
QSUB = """#!/bin/sh
echo "$@" >> submitted
for script; do :; done
[ "$(wc -l < submitted)" = 1 ] || (cd / && sh "$script") > job.log 2>&1
echo 1
"""
QSTAT = """#!/bin/sh
echo "qstat: Unknown Job Id 1. Following jobs do not exist" >&2
exit 1
"""
REQUESTS = {
    "pbs": "-l select=1:ncpus=2:mem={megabytes}mb -l walltime={minutes}:00",
    "sge": "-pe smp 2 -l mem_free={each}M -l h_rt={seconds}",
}


@pytest.mark.parametrize("profile", REQUESTS)
def test_a_job_asks_for_its_cores_memory_and_time_and_if_it_is_killed_for_twice_as_much(here, profile):
    for name, script in (("qsub", QSUB), ("qstat", QSTAT)):
        (here.path / name).write_text(script)
        (here.path / name).chmod(0o755)
    here.environment["PATH"] = f"{here.path}:{here.environment['PATH']}"
    here.write(**GRID, claim=0.9)
    here.call("run", "--profile", profile, "--seconds-between-status-checks", "1", "--latency-wait", "1")
    same_runs(here.open(), here.undisturbed())

    (job,) = (json.loads(path.read_text()) for path in here.path.glob(".snakemake/ampsweep/*/job-*.json"))
    for growth, request in zip((1, 2), (here.path / "submitted").read_text().splitlines(), strict=True):
        megabytes, minutes = math.ceil(growth * job["bytes"] / 1e6), math.ceil(growth * job["seconds"] / 60)
        sizes = {"each": megabytes // 2 + 1, "seconds": 60 * minutes}
        assert REQUESTS[profile].format(megabytes=megabytes, minutes=minutes, **sizes) in request
