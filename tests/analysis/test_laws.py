"""The laws that hold only for large sizes, on runs drawn from given success curves."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import binom

from ampsweep.analysis.thresholds import thresholds
from ampsweep.schema.resolve import resolve

SK = {"model": "ising", "h": 1, "beta": "auto", "precision": 0.05}
SK_LINE = 1.9113


def table(keys, midpoints, width, rng=None, count=300):
    """`count` runs a size, in exact shares unless `rng` draws them. Success falls if `width` < 0."""
    study = resolve(keys | {"N": list(midpoints)})
    frames = []
    for size, midpoint in midpoints.items():
        z = np.resize(np.linspace(-1.5, 1.5, 5), count)
        passed = 1.0 * ((rng.random(count) if rng else np.linspace(0, 1, count)) < ndtr(z))
        columns = {"value": midpoint + width(size) * z, "success": passed, "specialisation_scaled": passed}
        frames.append(pd.DataFrame(columns | {"N": size, "seed": np.arange(count), "status": "converged"}))
    return thresholds(study, {study.curves[0].identity: pd.concat(frames, ignore_index=True)})


def sk_width(size):
    return -9 / (size**0.5 + 30)


@pytest.mark.parametrize(
    ("midpoints", "advice"),
    [
        ({256: 2.1, 1024: 1.9}, "still gets harder after N = 256"),
        ({256: 2.1, 1024: 1.9, 4096: 1.8, 16384: 1.85}, "from 16384 up"),
        ({256: 1.69, 4096: 1.8}, "three or more values"),
        ({64: 1.64, 256: 1.69, 1024: 1.75}, "the largest 4000 or more"),
        ({256: 1.8, 1024: 1.79, 4096: 1.79}, "do not yet clearly move"),
    ],
)
def test_sizes_before_the_onset_give_no_threshold(midpoints, advice):
    found = table(SK, midpoints, sk_width, count=2000)
    assert found.verdict == "inconclusive" and advice in found.reason.item()
    assert np.isnan(found.threshold) and np.isfinite(found.midpoint).all()


def test_large_sizes_of_sk_agree_or_disagree():
    for limit, verdict in ((SK_LINE, "agrees"), (SK_LINE - 0.1, "disagrees")):
        midpoints = {size: limit - 10 / (size**0.5 + 30) for size in (256, 1024, 4096, 16384, 65536)}
        assert table(SK, midpoints, sk_width).verdict == verdict


@pytest.mark.parametrize("crossover", [100, 900, 8000])
def test_the_interval_allows_for_another_crossover(crossover):
    rng, repeats = np.random.default_rng(0), 20
    scale = 0.22 * (16 + crossover**0.5)
    midpoints = {size: SK_LINE - scale / (size**0.5 + crossover**0.5) for size in (256, 1024, 4096)}
    found = [table(SK, midpoints, sk_width, rng, 2000) for _ in range(repeats)]
    assert all(np.isfinite(one.threshold) for one in found)
    assert sum(one.verdict == "disagrees" for one in found) <= binom.ppf(0.999, repeats, 0.05)


@pytest.mark.parametrize(
    ("sizes", "fitted"), [((125, 2000), False), ((30, 125, 500), False), ((125, 500, 2000), True)]
)
def test_specialisation_needs_three_sizes_and_a_large_one(sizes, fitted):
    keys = {"model": "committee", "K": 2, "alpha": "auto"}
    midpoints = {size: 2.05 + size ** (-1 / 3) for size in sizes}
    found = table(keys, midpoints, lambda size: 1.6 * size ** (-1 / 3))
    assert np.isfinite(found.threshold) == fitted and found.verdict == "inconclusive"


def test_sizes_far_below_a_crossover_are_fitted_as_far_as_they_go():
    found = table(SK, {16: 1.6, 64: 1.64}, sk_width)
    assert found.verdict == "inconclusive" and np.isfinite(found.midpoint).all()
