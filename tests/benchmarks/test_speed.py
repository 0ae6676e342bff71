"""The speed benchmark covers what is shipped, and its dense scripts solve the problems that it times."""

from typing import get_args

import numpy as np
import pytest
from scipy.stats import ttest_ind

import ampsweep
from ampsweep.core.component import is_family
from ampsweep.core.key import keys_of
from ampsweep.models.ising.model import Ising
from ampsweep.schema.catalogue import entries
from benchmarks import floor
from benchmarks.cases import RECIPES, draw
from benchmarks.dense import script_for
from benchmarks.dense.script import Stopwatch
from benchmarks.timing import DenseRuns
from support.runs import LEVEL

SCRIPTED = [name for name, recipe in RECIPES.items() if script_for(recipe)]
SEEDS = 5


def test_every_shipped_component_has_a_case():
    wanted = {("ising", "algorithm", name) for name in get_args(keys_of(Ising)["algorithm"].type)}
    for entry in entries():
        owner = entry.owner and entry.owner.name
        if is_family(entry.spec.type) and owner in (None, "glm", "ising"):
            key = entry.name.removeprefix("student_")
            members = entry.spec.type.members().items()
            shipped = [name for name, member in members if member.__module__.startswith("ampsweep.")]
            wanted |= {(owner or name, key, name) for name in shipped}
    covered = {
        (recipe["model"], *item)
        for recipe in RECIPES.values()
        for item in recipe.items()
        if item[0] != "points"
    }
    assert {key for _, key, _ in wanted} == {"model", "prior", "channel", "ensemble", "algorithm"}
    assert wanted <= covered


@pytest.mark.parametrize("name", SCRIPTED)
def test_a_dense_script_ends_where_the_package_does(name, tmp_path):
    case = draw(name, 0, tmp_path)
    # Its columns need more than a few non-zeros.
    keys = case.at(1000 if name == "very_sparse" else 200, next(iter(case.points)))
    if "alpha" in keys and keys.get("algorithm") != "vamp":
        keys["alpha"] *= 1.6  # At this size, AMP fails at times even at the far point.
    seeds = 25 if keys["model"] == "ising" else SEEDS
    ours = ampsweep.simulate(**keys, seeds=seeds)
    script = script_for(keys)
    theirs = [script(keys, np.random.default_rng(seed), Stopwatch()).solve() for seed in range(seeds)]
    values, iterations = np.transpose(theirs)
    if keys["model"] == "ising":
        assert ttest_ind(values, ours.chi).pvalue > LEVEL
    elif ours.mse.median() < 1e-8:
        assert np.sum(values < 1e-8) > SEEDS / 2
    else:
        assert 0.5 < np.median(values) / ours.mse.median().item() < 2
    assert 0.5 < np.median(iterations) / ours.iterations.median().item() < 2


def test_the_floor_of_a_gaussian_matrix_is_the_sum_over_its_products():
    keys = RECIPES["relu"] | {"N": 10**5, "alpha": 0.5}
    n, m, iterations = 10**5, 50_000, 30
    moved, directions = 8 * (2 * n + 3 * m) * iterations, 0
    for _ in range(iterations):
        for new in (4 * n + 2 * m, 4 * m + 2 * n):
            moved += directions + new
            directions += new
    machine = floor.Machine(bytes=1, normals=np.inf, words=np.inf)
    assert floor.floor(keys, iterations, machine) == pytest.approx(moved, rel=0.01)
    machine = floor.Machine(bytes=np.inf, normals=1, words=np.inf)
    assert floor.floor(keys, iterations, machine) == n + (n + m) * iterations


def test_each_stage_of_a_dense_script_is_extrapolated_by_its_own_power():
    small = DenseRuns(drawing=1, factoring=2, iterating=30, iterations=10, traffic=100)
    large = small.scaled(10, iterations=20, bandwidth=50)
    assert (large.drawing, large.factoring, large.iterating) == (100, 2000, 20 * (200 + 10))
