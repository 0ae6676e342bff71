"""The commands beside `run`, called in this process."""

import csv
import shutil
from contextlib import closing

import pytest
import xarray as xr

import ampsweep
from ampsweep.cli import app
from ampsweep.cli.arguments import folder_of
from ampsweep.pipeline.survey import Survey
from ampsweep.sweep import parts
from ampsweep.sweep.campaign import campaigns
from ampsweep.sweep.driver import Driver, ThisProcess
from ampsweep.sweep.ledger import Ledger
from support.workspace import CHECKOUT, GRID, PROBE, same_runs


@pytest.fixture
def command(here, monkeypatch, capsys):
    monkeypatch.chdir(here.path)

    def call(*words):
        app(list(map(str, words)), result_action="return_value")
        return capsys.readouterr().out

    return call


def make_runs(here, *changes):
    folder = folder_of(here.path / "study.yaml", changes)
    with closing(parts.Writer(folder.parts)) as writer:
        ledger = Ledger(parts.read(folder.parts), writer)
        driver = Driver(ledger)
        driver.ask(campaign.rounds(ledger) for campaign in campaigns(folder.study))
        driver.run(ThisProcess())


def test_theory_takes_keys_or_a_file(here, command):
    assert "0.4802095" in command("theory", "rho=0.3")
    assert "0.8147584" in command("theory", "--channel", "relu", "--rho", "[0.1, 0.3]")
    here.write(rho=0.3, alpha=[0.4], N=100)
    assert "0.1153431" in command("theory", "study.yaml")
    assert "0.2075591" in command("theory", "study.yaml", "rho=0.1")


def test_list_names_components_keys_and_examples(command):
    listed = command("list", "--plugins", *PROBE["plugins"])
    assert all(word in listed for word in ("gauss_bernoulli", "door_width", "probe", "root_seed", "sensing"))


def test_plan_counts_what_is_missing_and_status_what_is_done(here, command):
    here.write(**GRID, claim=60, risk=0.3)
    make_runs(here, "seeds=4")
    plan = dict(line.strip().rsplit(None, 1) for line in command("plan").splitlines() if " " in line.strip())
    assert (plan["runs"], plan["core-hours"]) == ("36", "0.3")
    status = command("status")
    assert "24 of 60 runs are done" in status and "ArithmeticError: unlucky <b>run</b>" in status


def test_partial_results_can_be_reported(here, command):
    here.write(**GRID)
    assert "inconclusive" in command("report")
    assert (here.open().status == "not_run").all()
    make_runs(here, "N=100", "seeds=4")
    command("report")
    runs = here.open()
    assert ((runs.status != "not_run") == ((runs.N == 100) & (runs.seed < 4))).all()


def test_a_report_never_replaces_results_with_nothing(here, command):
    here.write(**GRID)
    make_runs(here)
    command("report")
    shutil.rmtree(here.results / "parts")
    with pytest.raises(ampsweep.StudyError, match="are kept"):
        command("report")
    same_runs(here.open(), here.undisturbed())


def test_an_auto_axis_keeps_its_runs_when_the_sizes_or_the_criterion_change(here, command):
    def made(*changes):
        make_runs(here, *changes)
        (table,) = Survey.of(folder_of(here.path / "study.yaml", changes)).tables.values()
        return set(table["luck"])

    here.write(**PROBE, alpha="auto", N=[400, 1600], precision=0.02)
    first, grown = made(), made("N=[100,400,1600]")
    assert (
        first < grown <= made("N=[100,400,1600]", "criterion={observable: luck, below: 0.5}", "max_runs=50")
    )


def test_merge_counts_no_run_twice(here, command):
    here.write(**GRID)
    make_runs(here, "name=elsewhere", "alpha=[0.5,0.6]")
    make_runs(here, "alpha=[0.4,0.5]")
    assert "Added 20 runs to" in command("merge", "study.yaml", "results/elsewhere", "results/elsewhere")
    same_runs(here.open(), here.undisturbed())
    with pytest.raises(ampsweep.StudyError, match="holds no runs"):
        command("merge", "study.yaml", "results/nowhere")


def test_replay_repeats_a_stored_run_and_shows_its_trace(here, command):
    here.write(rho=0.3, alpha=[0.6, 0.7], N=200, seeds=2)
    make_runs(here)
    rows = [line.split() for line in command("replay", "study.yaml", "alpha=0.7", "seed=1").splitlines()]
    ends = {row[0]: row[1:] for row in rows if row}
    assert ends["mse"][0] == ends["mse"][1] == ends[ends["iterations"][0]][0]
    with pytest.raises(ampsweep.StudyError, match="`alpha`"):
        command("replay", "study.yaml", "seed=1")
    with pytest.raises(ampsweep.StudyError, match="no such run"):
        command("replay", "study.yaml", "alpha=0.7", "seed=2")


def test_text_stays_text_in_the_csv(here, command):
    here.write(**GRID, fault=['=cmd|" /c calc"!A1', "a, b"])
    command("report")
    rows = csv.DictReader((here.results / "thresholds.csv").read_text().splitlines())
    assert [row["fault"] for row in rows] == ['\'=cmd|" /c calc"!A1', "a, b"]


def test_results_of_format_version_1_open_whole(here, command):
    shutil.unpack_archive(CHECKOUT / "tests" / "data" / "format-1.zip", here.path)
    folder = here.path / "results" / "format-1"
    runs, theory, table = (xr.open_zarr(folder / f"{name}.zarr") for name in ("runs", "theory", "thresholds"))
    assert runs.attrs["format_version"] == 1 and float(theory.alpha_it) == pytest.approx(0.3)
    stored = [mse for record in parts.read(folder / "parts") for mse in record.load().scalars["mse"]]
    assert sorted(stored) == sorted(runs.mse.values.ravel()) and len(stored) == 100
    assert (runs.mse_trace.isel(iteration=-1) == runs.mse).all()
    assert table.threshold_low < ampsweep.fit_thresholds(runs).threshold < table.threshold_high
