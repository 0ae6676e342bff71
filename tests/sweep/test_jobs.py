"""Splitting a sweep into batch jobs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampsweep import StudyError
from ampsweep.pipeline.settings import Settings
from ampsweep.sweep.jobs import Limits, Load, Stretch, split

LIMITS = Limits(jobs=50, cores=16, bytes=64e9, seconds=3600)


def load(index, runs, seconds, size=1e8):
    return Load(index, Stretch(100, 0.5, 0, runs), runs, runs * seconds, seconds, size)


@given(st.lists(st.tuples(st.integers(1, 3000), st.floats(1e-3, 200), st.floats(1e5, 2e10)), max_size=8))
def test_jobs_hold_each_run_once_and_fit_the_limits(points):
    jobs = split([load(index, *point) for index, point in enumerate(points)], LIMITS)
    runs = sorted((index, seed) for job in jobs for index, part in job.share for seed in range(*part[2:]))
    assert runs == [(index, seed) for index, point in enumerate(points) for seed in range(point[0])]
    for job in jobs:
        work = sum(points[index][1] * (part.stop - part.start) for index, part in job.share)
        assert work / job.cores <= min(job.seconds, LIMITS.seconds)
        assert job.cores * max(points[index][2] for index, _ in job.share) <= job.bytes <= LIMITS.bytes
        assert 1 <= job.cores <= LIMITS.cores


def test_a_large_sweep_fills_the_jobs_allowed_evenly_and_a_small_one_does_not():
    jobs = split([load(0, 10**6, 0.5), load(1, 10**4, 20)], LIMITS)
    assert len(jobs) == LIMITS.jobs and {job.cores for job in jobs} == {LIMITS.cores}
    assert max(job.seconds for job in jobs) < 1.1 * min(job.seconds for job in jobs)
    assert [job.cores for job in split([load(0, 100, 0.01)], LIMITS)] == [1]


def test_a_retry_asks_for_more_up_to_the_limits():
    (job,) = split([load(0, 100, 1)], LIMITS)
    assert job.megabytes(2, 64e9) > job.megabytes(1, 64e9) and job.minutes(2, 3600) > job.minutes(1, 3600)
    assert (job.megabytes(20, 64e9), job.minutes(20, 3600)) == (64_000, 60)


def test_a_run_longer_than_the_wall_time_is_refused():
    with pytest.raises(StudyError, match="`walltime`"):
        split([load(0, 1, 4000)], LIMITS)


@pytest.mark.parametrize("text", [90, "90", "90m", "1.5h", "1:30:00"])
def test_wall_time_spellings(text):
    assert Settings(walltime=text).walltime == 90


def test_a_search_longer_than_the_wall_time_is_refused():
    search = Load(0, None, 10**5, 15 * LIMITS.seconds, 1, 1e8)
    assert len(split([search], LIMITS)) == 1
    with pytest.raises(StudyError, match="search along one curve"):
        split([search], LIMITS._replace(cores=8))


def test_a_job_grows_until_its_last_retry_or_the_limit():
    (job,) = split([load(0, 100, 1)], LIMITS)
    for most, expected in ((64e9, [True, True, True, False]), (2 * job.bytes, [True, False, False, False])):
        assert [job.grows(job.megabytes(attempt, most), 3, most) for attempt in (1, 2, 3, 4)] == expected
    assert not job.grows(job.megabytes(1, 64e9), 0, 64e9)
    assert not job.grows(123, 3, 64e9), "a grant that the user has fixed does not grow"
