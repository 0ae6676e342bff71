"""Importing and calling the package changes nothing in the user's process."""

import threading
import tracemalloc

from threadpoolctl import threadpool_info, threadpool_limits

import ampsweep
from ampsweep.core.threads import one_thread
from support.workspace import CHECKOUT, GRID


def test_the_python_interface_leaves_a_fresh_process_as_it_was(here):
    del here.environment["OMP_NUM_THREADS"]
    assert "untouched" in here.call(program=["-P", CHECKOUT / "tests" / "support" / "untouched.py"])


def test_small_runs_make_no_large_allocation_that_would_retune_the_allocator():
    ampsweep.simulate(**GRID)
    tracemalloc.start()
    try:
        ampsweep.simulate(**GRID)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_threads_that_overlap_all_get_one_blas_thread_and_leave_no_limit_behind():
    def limits():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    entered, leave = threading.Event(), threading.Event()

    def first():
        with one_thread():
            entered.set()
            leave.wait(30)

    with threadpool_limits(3):
        thread = threading.Thread(target=first)
        thread.start()
        entered.wait(30)
        with one_thread():
            leave.set()
            thread.join()
            assert limits() == {1}
        assert limits() == {3}
