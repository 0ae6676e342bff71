"""The price of a precise threshold for linear sensing.

`command` times `ampsweep run` to ±0.001 against dense runs: a minute or two for each ρ.
`grid` compares the search's core-seconds with an even grid's: about 7 times the search's own.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

import ampsweep
from benchmarks.cases import RECIPES
from benchmarks.dense import gamp
from benchmarks.harness import seconds, table
from benchmarks.timing import by_script

TARGET = 5


def half_width(fitted: xr.Dataset) -> float:
    return float(fitted["threshold_high"] - fitted["threshold_low"]) / 2


def command(rhos: list[float], precision: float) -> None:
    point = RECIPES["gaussian"] | {"rho": 0.3, "alpha": 0.6, "N": 10_000, "root_seed": 0}
    dense = by_script(gamp.prepare, point, 4).seconds
    ampsweep.simulate(rho=0.3, alpha=0.5, N=[256, 4096], seeds=1)  # Compilation is not timed.
    row = table("ρ", "half-width", "verdict", "runs", "largest N", "seconds", "dense runs", "target")
    for rho in rhos:
        with tempfile.TemporaryDirectory() as folder:
            study = {"name": "precise", "rho": rho, "alpha": "auto", "precision": precision}
            Path(folder, "study.yaml").write_text(json.dumps(study))
            words = [sys.executable, "-m", "ampsweep", "run", "study.yaml", "--cores", "2"]
            took = seconds(lambda: subprocess.run(words, cwd=folder, check=True, capture_output=True))  # noqa: B023
            fitted = xr.open_zarr(Path(folder, "results/precise/thresholds.zarr")).load()
        facts = fitted["verdict"].item(), int(fitted["runs"]), int(fitted["N"].max())
        row(rho, half_width(fitted), *facts, took, took / dense, "≤ 50")


def grid(rhos: list[float], precision: float) -> None:
    """The grid is centred on the true threshold, and charged only for the fewest seeds that suffice."""
    row = table(
        "ρ", "precision", "sizes", "search, core-s", "grid, core-s", "grid's half-width", "ratio", "target"
    )
    for rho in rhos:
        centre = float(ampsweep.predict(rho=rho)["alpha_amp"])
        ampsweep.simulate(rho=rho, alpha=centre, N=[256, 4096], seeds=1)
        searched = ampsweep.simulate(rho=rho, alpha="auto", precision=precision)
        cost, sizes = float(searched["seconds"].sum()), searched["N"].to_numpy().tolist()

        even = {
            "rho": rho,
            "alpha": np.linspace(centre - 0.1, centre + 0.1, 20).round(5).tolist(),
            "N": sizes,
        }
        per_seed = float(ampsweep.simulate(**even, seeds=5, root_seed=1)["seconds"].sum()) / 5
        most = int(1.1 * TARGET * cost / per_seed) + 1
        runs = ampsweep.simulate(**even, seeds=most)
        for seeds in np.unique(np.linspace(most / 20, most, 20).astype(int).clip(1)):
            part = runs.isel(seed=slice(seeds))
            if (reached := half_width(ampsweep.fit_thresholds(part))) <= precision:
                break
        spent = float(part["seconds"].sum())
        ratio = f"{'' if reached <= precision else 'over '}{spent / cost:.1f}×"
        row(rho, precision, sizes, cost, spent, reached, ratio, f"≥ {TARGET}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["command", "grid"], nargs="?", default="command")
    parser.add_argument("--rho", type=float, nargs="+", default=[0.3])
    parser.add_argument("--precision", type=float, default=0.001)
    options = parser.parse_args()
    {"command": command, "grid": grid}[options.part](options.rho, options.precision)


if __name__ == "__main__":
    main()
