"""What `ampsweep run` makes of Snakemake's flags and of the user's profiles."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from ampsweep import StudyError
from ampsweep.cli import running
from ampsweep.pipeline import invocation, launch, simulation
from ampsweep.pipeline.settings import Settings


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
    monkeypatch.setattr("dask.system.CPU_COUNT", 3)
    return lambda *flags: launch.parse(list(flags))[1]


def write_profile(folder, text):
    Path(folder).mkdir(parents=True)
    Path(folder, "config.yaml").write_text(text)


@pytest.mark.parametrize("flags", [["--profile", "slurm"], ["--profile=slurm"], []])
def test_the_users_own_profile_comes_before_the_shipped_one(parse, monkeypatch, flags):
    if not flags:
        monkeypatch.setenv("SNAKEMAKE_PROFILE", "slurm")
    assert parse(*flags).jobs == 100
    write_profile("config/snakemake/slurm", "{executor: slurm, jobs: 7}")
    own = parse(*flags)
    assert (own.executor, own.jobs, own.cores) == ("slurm", 7, None), "this machine's cores limit no job"


def test_a_profile_may_set_the_cores(parse):
    write_profile("gentle", "cores: 2")
    assert parse("--profile", "gentle").cores == 2
    write_profile("profiles/default", "cores: 1")
    assert parse().cores == 1


@pytest.mark.parametrize(("flags", "cores"), [([], 3), (["-n"], 3), (["-n", "-j", "5"], 5), (["-c2"], 2)])
def test_a_local_run_gets_the_cores_within_the_quota_and_plans_no_batch_jobs(parse, flags, cores):
    assert (parse(*flags).cores, parse(*flags).jobs) == (cores, None)


def test_a_profiles_file_is_not_taken_for_the_study():
    flags = ["--profile", "site/config.yaml"]
    assert running._study_and_flags((*flags, "my.yaml")) == (Path("my.yaml"), flags)
    assert running._study_and_flags(tuple(flags)) == (Path("study.yaml"), flags)


def test_a_job_starts_no_more_workers_than_the_cpu_quota_allows(monkeypatch):
    monkeypatch.setattr("dask.system.CPU_COUNT", 3)
    monkeypatch.setattr("ampsweep.sweep.cluster.local", lambda workers, memory: workers)
    assert simulation._pool(Settings(), 64, 1e12, 1e6, Path()) == 3


def test_windows_is_sent_to_wsl_at_once(monkeypatch):
    monkeypatch.setattr(invocation, "os", SimpleNamespace(name="nt"))
    with pytest.raises(StudyError, match="use WSL"):
        running.run("no such study.yaml")
