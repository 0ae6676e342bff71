"""Which sizes and laws give a threshold, on runs drawn from given success curves."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import binom

from ampsweep.analysis.thresholds import thresholds
from support.toy import Toy, toy_study, toy_table

TRUTH = 0.5


def table(midpoints, width=lambda size: size**-0.4, rng=None, count=2000, **keys):
    """`count` runs a size, in exact shares unless `rng` draws them."""
    study = toy_study(**{"alpha": "auto", "law": "slow", "precision": 0.05, "N": list(midpoints)} | keys)
    frames = []
    for size, midpoint in midpoints.items():
        z = np.resize(np.linspace(-1.5, 1.5, 5), count)
        passed = 1.0 * ((rng.random(count) if rng else np.linspace(0, 1, count)) < ndtr(z))
        columns = {"value": midpoint + width(size) * z, "success": passed}
        frames.append(pd.DataFrame(columns | {"N": size, "seed": np.arange(count), "status": "converged"}))
    return thresholds(study, {study.curves[0].identity: pd.concat(frames, ignore_index=True)})


@pytest.mark.parametrize(
    ("midpoints", "advice"),
    [
        ({256: 0.6, 4096: 0.53}, "three or more values"),
        ({256: 0.4, 1024: 0.56, 4096: 0.53}, "At N = 256 the midpoint does not follow"),
        ({256: 0.6, 1024: 0.6, 4096: 0.6}, "do not yet clearly move"),
    ],
)
def test_a_slow_transition_needs_three_sizes_that_move(midpoints, advice):
    found = table(midpoints)
    assert found.verdict == "inconclusive" and advice in found.reason.item()
    assert np.isnan([found.threshold, found.p_value]).all() and np.isfinite(found.midpoint).all()


@pytest.mark.parametrize(("exponent", "of_width"), [(1 / 3, 1 / 3), (1 / 2, 1 / 2), (2 / 3, 1 / 2)])
def test_a_slow_transition_learns_its_exponent(exponent, of_width):
    def width(size):
        return 0.2 * (size / 256) ** -of_width

    midpoints = {size: TRUTH + 0.2 * (size / 256) ** -exponent for size in 4 ** np.arange(4, 9)}
    found = table(midpoints, width, count=5000)
    assert found.verdict == "agrees" and found.shift_exponent == pytest.approx(exponent, rel=0.15)
    assert table(midpoints, width, count=5000, lie=0.06).verdict == "disagrees"


@pytest.mark.parametrize("crossover", [100, 1000])
def test_a_shift_that_levels_off_at_small_sizes_is_covered(crossover):
    rng, repeats = np.random.default_rng(0), 20

    def width(size):
        return 3 / (size**0.5 + crossover**0.5)

    midpoints = {size: TRUTH + width(size) for size in 4 ** np.arange(4, 8)}
    found = [table(midpoints, width, rng, 300) for _ in range(repeats)]
    assert sum(one.threshold_low < TRUTH < one.threshold_high for one in found) >= binom.ppf(
        0.002, repeats, 0.95
    )


# A spinodal whose small sizes are far off its law, as with a matrix that has a few entries in each column.
def sparse(*sizes):
    return {size: TRUTH + size ** (-2 / 3) + 3 * np.exp(-size / 400) for size in sizes}


def test_sizes_that_defy_the_law_are_left_out_and_still_reported():
    found = table(sparse(256, 1024, 4096, 16384, 65536), law="spinodal", precision=0.01)
    assert found.verdict == "agrees" and "At N = 256, 1024 the midpoint" in found.reason.item()
    np.testing.assert_allclose(found.midpoint[:2], [*sparse(256, 1024).values()], atol=0.01)


def test_two_sizes_that_remain_cannot_refute_theory():
    keys = {"law": "spinodal", "lie": 0.1}
    assert table(sparse(1024, 4096, 16384), **keys).verdict == "inconclusive"
    assert table(sparse(1024, 4096, 16384, 65536), **keys).verdict == "disagrees"


def test_midpoints_that_move_by_many_widths_give_no_threshold():
    found = table(sparse(1024, 4096), lambda size: size**-0.5, law="spinodal")
    assert np.isnan(found.threshold) and "many widths" in found.reason.item()


def test_the_search_leaves_small_sizes_behind(monkeypatch):
    monkeypatch.setattr(Toy, "threshold", property(lambda self: TRUTH + 3 * np.exp(-self.N / 400)))
    transition = Toy.transition
    monkeypatch.setattr(Toy, "transition", lambda self: transition(Toy(N=10**6, alpha=1)))
    found = toy_table(alpha="auto", handicap=1e-9)
    assert found.verdict == "agrees" and found.N.max() > 4096 and "is left out" in found.reason.item()
