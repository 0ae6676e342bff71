"""Independent repeats of an adaptive study, for the benchmarks that count how often it is right."""

import argparse
import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import ampsweep

KEPT = ("threshold", "threshold_low", "threshold_high", "threshold_theory", "p_value", "verdict", "runs")


def repeated(
    cases: Mapping[str, dict[str, Any]], repeats: int, doc: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each case that the command line names, with a row for each curve of each repeat."""
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("cases", nargs="*", default=list(cases), help=f"any of: {', '.join(cases)}")
    parser.add_argument("--repeats", type=int, default=repeats)
    parser.add_argument("--first-seed", type=int, default=1000, help="the first repeat's root_seed")
    parser.add_argument("--log", type=Path, help="keep finished repeats in this file, and resume from it")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.repeats)
    for name in options.cases:
        found = (_repeat(cases[name] | {"root_seed": seed}, options.log) for seed in seeds)
        curves = pd.concat(map(pd.DataFrame, found), ignore_index=True)
        yield name, curves.assign(half_width=(curves["threshold_high"] - curves["threshold_low"]) / 2)


def _repeat(keys: dict[str, Any], log: Path | None) -> dict[str, Any]:
    """The results of one study, as columns."""
    for line in log.read_text().splitlines() if log and log.exists() else []:
        if (entry := json.loads(line))["keys"] == keys:
            return entry["columns"]
    start = time.process_time()
    table = ampsweep.fit_thresholds(ampsweep.simulate(**keys))
    columns = {name: table[name].values.ravel().tolist() for name in KEPT}
    columns |= {"root_seed": keys["root_seed"], "largest": int(table["N"].max())}
    columns["seconds"] = time.process_time() - start
    if log:
        with log.open("a") as file:
            print(json.dumps({"keys": keys, "columns": columns}), file=file)
    return columns
