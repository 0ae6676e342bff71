"""The speed benchmark's rows at fixed parameters: the named targets, and peak memory at N = 10⁶."""

import itertools
import time
from collections.abc import Callable

import numpy as np

import ampsweep
from ampsweep.core.threads import one_thread
from benchmarks.cases import RECIPES
from benchmarks.dense import gamp, multilayer_vamp
from benchmarks.dense.lazy import PlainLazy
from benchmarks.dense.script import Keys, shape
from benchmarks.harness import peak_gigabytes, table
from benchmarks.timing import by_script, command_seconds, through_command, through_python, warm_up

_SENSING = {"rho": 0.3, "alpha": 0.6}
# The parameters of Opper and Çakmak's two figures.
_SK = {"model": "ising", "ensemble": "sk", "beta": 1, "h": 1}
_ROM = {"model": "ising", "ensemble": "rom", "beta": 2, "h": 2}
_LARGEST = 10**6


def targets(seed: int) -> None:
    base = RECIPES["gaussian"] | _SENSING | {"root_seed": seed}
    row = table("target", "ampsweep, s", "plain script, s", "measured", "wanted", "met")

    def faster(what: str, ours: float, plain: float, least: float) -> None:
        row(
            what, ours, plain, f"{plain / ours:.3g}×", f"≥ {least}×", "yes" if plain >= least * ours else "no"
        )

    def within(what: str, ours: float, most: float) -> None:
        row(what, ours, None, f"{ours:.3g} s", f"≤ {most} s", "yes" if ours <= most else "no")

    def ours(**changes: object) -> float:
        return through_python(base | changes, warm_up(base | changes), 1).seconds

    small, large = (by_script(gamp.prepare, base | {"N": size}, 4).seconds for size in (500, 10_000))
    faster("`gaussian`, N = 10⁴", ours(N=10_000), large, 250)
    faster("`gaussian`, N = 500", ours(N=500), small, 5)
    faster("`rademacher`, N = 10⁴, against the same script", ours(N=10_000, ensemble="rademacher"), large, 20)
    long = base | {"alpha": 0.478, "N": 16_000, "max_iterations": 500, "early_stop": False}
    both = (_full_length(run, long) for run in (_simulated, _plain))
    faster("500 iterations, N = 16,000, against plain matrix-free", *both, 3)
    layers = RECIPES["multilayer_vamp"] | {"layer1_ratio": 4, "alpha": 0.4, "N": 4000, "root_seed": seed}
    both = through_python(layers, warm_up(layers), 1), by_script(multilayer_vamp.prepare, layers, 8)
    faster("multi-layer VAMP, N = 4,000", both[0].seconds, both[1].seconds, 100)
    within("`ampsweep --help`", command_seconds("--help", repeats=3), 0.3)
    within("`ampsweep theory rho=0.3`", command_seconds("theory", "rho=0.3", repeats=3), 1.5)
    within("`ampsweep run`, one run", through_command(base | {"N": 500, "seeds": 1}).wall, 10)
    largest, peak = through_python(base | {"N": _LARGEST}, 1, 0), peak_gigabytes(**base, N=_LARGEST)
    row("one run at N = 10⁶", largest.seconds, None, f"{peak:.2f} GB", None, None)


def memory(seed: int) -> None:
    row = table("one run at N = 10⁶", "peak of the process, GB")
    for keys in (
        _SENSING | {"ensemble": "gaussian"},
        _SENSING | {"ensemble": "conditioned", "kappa": 100},
        _SENSING | {"ensemble": "dct"},
        _SENSING | {"ensemble": "hadamard"},
        _SK,
        _ROM,
        _ROM | {"ensemble": "signed_dct"},
    ):
        row(keys["ensemble"], peak_gigabytes(**keys, N=_LARGEST, root_seed=seed))


def _simulated(keys: Keys) -> int:
    return ampsweep.simulate(**keys, seeds=1).iterations.item()


def _plain(keys: Keys) -> int:
    rng = np.random.default_rng(keys["root_seed"])
    with one_thread():
        return gamp.on(PlainLazy(rng, *shape(keys)), keys, rng).solve().iterations


def _full_length(run: Callable[[Keys], int], keys: Keys, runs: int = 2) -> float:
    """The mean time of the first runs that last for all their iterations."""
    times, seeds = [], itertools.count(keys["root_seed"])
    while len(times) < runs:
        start = time.perf_counter()
        if run({**keys, "root_seed": next(seeds)}) == keys["max_iterations"]:
            times.append(time.perf_counter() - start)
    return sum(times) / runs
