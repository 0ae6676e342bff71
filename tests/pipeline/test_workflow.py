"""The whole workflow, through Snakemake and a real Dask cluster."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr

import ampsweep
from support.workspace import CHECKOUT, GRID, PROBE, same_runs, until

SNAKEMAKE = ("-m", "snakemake", "--snakefile", CHECKOUT / "Snakefile")
# Opens the stores as a reader without the package would, with warnings as errors.
READER = """
import sys, warnings
import xarray, zarr, dask.array
sys.modules["ampsweep"] = None
warnings.simplefilter("error")
for name in ("runs", "theory", "thresholds"):
    store = xarray.open_zarr(f"{sys.argv[1]}/{name}.zarr").load()
    assert all("long_name" in store[variable].attrs for variable in store.variables), name
    assert {"study", "versions", "format_version"} <= set(store.attrs), name
"""


def test_the_main_job_from_a_checkout(here):
    here.path /= 'Jo\'s "own" folder'
    here.path.mkdir()
    name = 'it\'s a "test" $(touch x) {N} <i>'
    alpha = {"start": 0.35, "stop": 0.65, "num": 7}
    here.write(name=name, rho=0.3, alpha=alpha, N=[150, 600], seeds=12, precision=0.2)
    output = here.call("--cores", "all", "--configfile", "study.yaml", program=SNAKEMAKE)
    assert "ETA" in output and "0.48021" in output and not here.processes()
    assert not (here.path / "x").exists()

    subprocess.run([sys.executable, "-c", READER, here.results], check=True)
    runs = here.open()
    assert set(runs.dims) == {"alpha", "N", "seed"}, "nothing of the default study leaks in"
    assert runs.sel(alpha=0.35).success.sum() < runs.sel(alpha=0.65).success.sum()
    same_runs(runs, ampsweep.simulate(**here.keys))
    xr.testing.assert_allclose(here.open("theory").mse.compute(), ampsweep.predict(**here.keys).mse)
    fitted = ampsweep.fit_thresholds(runs)
    (row,) = csv.DictReader((here.results / "thresholds.csv").read_text().splitlines())
    assert float(row["threshold"]) == fitted.threshold == here.open("thresholds").threshold
    assert row["verdict"] == fitted.verdict
    figures = {path.suffix for path in (here.results / "figures").iterdir()}
    assert figures == {".pdf", ".png"} and "<i>" not in (here.results / "report.html").read_text()

    written = (here.results / "report.html").stat().st_mtime_ns
    here.call("run", "-R", "results", "study.yaml")
    assert (here.results / "report.html").stat().st_mtime_ns > written
    graph = here.call("run", "--dag")
    assert graph.strip().endswith("}") and "0.48021" not in graph, "nothing is added to the DOT"
    again = here.call("run", "study.yaml")
    assert "Nothing to be done" in again and "0.48021" in again
    here.call("run", "study.yaml", "--report", "summary.html")
    assert "image/png" in (here.path / "summary.html").read_text()
    here.call("run", "--delete-all-output")
    assert (here.results / "report.html").exists() and any((here.results / "figures").iterdir())


def test_a_study_grows_and_shrinks_without_repeating_or_losing_a_run(here):
    here.write(**GRID)
    here.call("run", "--cores", "1")
    here.write(**GRID | {"alpha": [0.6, 0.45, 0.5, 0.4], "N": [400, 100, 200], "seeds": 12})
    here.call("run", "--cores", "2")
    marks, grown = here.marks(), here.open().load()
    assert len(marks) == len({luck for _, luck in marks}) == 4 * 3 * 12
    same_runs(grown, here.undisturbed())

    output = here.call("run", "--set", "N=[200]", "--config", "seeds=2")
    assert "ETA" not in output and dict(here.open().sizes) == {"alpha": 4, "N": 1, "seed": 2}
    assert len(list(here.path.glob(".snakemake/ampsweep/*"))) == 1, "earlier work folders are cleared away"
    assert "144 of 144 runs are done" in here.call("status") and here.marks() == marks


MODULES = """
from ampsweep.pipeline.shipped import SNAKEFILE

module first:
    snakefile: str(SNAKEFILE)
    config: config["first"]
    prefix: "paper"

module second:
    snakefile: str(SNAKEFILE)
    config: config["first"] | {"seeds": 3, "workers": "slurm"}

use rule * from first as first_*
use rule * from second as second_*

assert workflow.is_local(workflow.get_rule("second_simulate")), "it only drives the elastic cluster"

rule table:
    input: rules.first_all.input
    output: "table.csv"
    shell: "cp paper/results/test/thresholds.csv {output}"
"""


def test_as_a_module_it_runs_the_study_that_it_is_given(here):
    here.write(first=GRID | {"name": "test"})
    (here.path / "Snakefile").write_text(MODULES)
    snakemake = {"program": ("-m", "snakemake", "--configfile", "study.yaml", "--cores", "1")}
    here.call("table.csv", **snakemake)
    (row,) = csv.DictReader((here.path / "table.csv").read_text().splitlines())
    assert row["runs"] == "60" and not (here.path / "results").exists()
    planned = here.call("--dry-run", "--executor=slurm", "--jobs=1", "table.csv", "second_all", **snakemake)
    assert "rule second_simulate" in planned and "first_simulate" not in planned


def test_an_auto_axis_resumes_and_matches_simulate(here):
    here.write(**PROBE, alpha="auto", N=[100, 1600], precision=0.04, traces=True)
    here.call("run")
    here.write(**here.keys | {"precision": 0.008})
    here.call("run")
    runs = here.open()
    assert len(here.marks()) == (runs.status != "not_run").sum()
    same_runs(runs, here.undisturbed())
    assert here.open("thresholds").threshold_high - here.open("thresholds").threshold_low <= 0.016
    assert here.open("theory").alpha.equals(runs.alpha)


def test_an_edited_plugin_retires_its_runs_and_keeps_them(here):
    plugin = Path(here.copy_plugin())
    here.write(**GRID | {"plugins": [plugin.name]})
    here.call("run")
    original = plugin.read_text()
    plugin.write_text(original.replace('"luck": luck', '"luck": -luck'))
    process = here.start("run")
    until(lambda: len(list(here.path.glob(".snakemake/ampsweep/*/plan.json"))) == 2)
    plugin.write_text(original)  # The sweep has begun, so it goes on with the edited plugin.
    assert process.wait(600) == 0, process.output()
    output = process.output()
    assert "60 stored runs were made by other numerics" in output and (here.open().luck < 0).all()
    assert "60 of 60 runs are done" in here.call("status")


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"roh": 0.3}, "`rho`"), ({"rho": 0.3, "N": 1e6, "sampler": "dense"}, "GB")],
)
def test_a_bad_study_is_refused_before_anything_runs(here, keys, message):
    here.write(**{"alpha": 0.5, "N": 100} | keys)
    for output in (
        here.call("run", fails=True),
        here.call("--cores", "1", "--configfile", "study.yaml", program=SNAKEMAKE, fails=True),
    ):
        assert message in output and "Traceback" not in output
    assert not (here.path / "results").exists()


@pytest.mark.parametrize("profile", ["lsf", "pbs", "sge", "slurm"])
def test_a_profile_plans_jobs_that_fit_the_wall_time(here, profile):
    here.write(**GRID | {"claim": 30, "seeds": 1000})
    flags = ["--dry-run", "--quiet", "host", "--jobs", "5", "--config", "walltime=30m"]
    output = here.call("run", "--profile", profile, *flags)
    assert "threads: 16" in output
    jobs = [json.loads(path.read_text()) for path in here.path.glob(".snakemake/ampsweep/*/job-*.json")]
    assert len(jobs) > 5 and ["simulate", str(len(jobs))] in map(str.split, output.splitlines())
    assert all(job["seconds"] / 2 < 30 * 60 for job in jobs)


def test_the_wheel_does_the_main_job_outside_the_checkout(here, tmp_path_factory):
    home = tmp_path_factory.mktemp("wheel")
    run = lambda *words: subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)  # noqa: E731
    run("build", "--wheel", "--no-isolation", "--outdir", home, CHECKOUT)
    run("pip", "install", "--no-deps", "--no-index", "--target", home / "site", *home.glob("*.whl"))
    here.environment["PYTHONPATH"] = str(home / "site")
    assert str(home) in here.call(
        program=("-c", "from ampsweep.pipeline import shipped; print(shipped.ROOT)")
    )

    command = {"program": [home / "site" / "bin" / "ampsweep"]}
    here.call("init", **command)
    assert "exists already" in here.call("init", fails=True, **command)
    smaller = ["--set=N=[100,400]", "--set=rho=0.2", "--set=precision=0.1", "--set=ensemble=gaussian"]
    assert "0.35541" in here.call("run", *smaller, **command)
    assert (here.path / "results" / "sensing" / "report.html").exists()
    shutil.rmtree(home)
