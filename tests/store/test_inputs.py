"""A store keeps the user's data private, and still gets the same verdict without them."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ampsweep
from ampsweep import StudyError
from ampsweep.ensembles import file
from ampsweep.pipeline import results
from ampsweep.pipeline.folder import Folder
from ampsweep.schema.frozen import process_folder
from ampsweep.schema.resolve import resolve
from ampsweep.store import files
from ampsweep.sweep import campaign, driver, parts
from ampsweep.sweep.ledger import Ledger
from support.workspace import CHECKOUT

COMMON = {"prior": "gaussian", "noise": 0.1, "alpha": [0.5, 1], "seeds": 8}
MATRIX = COMMON | {"ensemble": "file", "matrix": "F.npy"}
LAYER = COMMON | {"model": "multilayer", "N": 24, "layer1_ratio": 1, "layer1_ensemble": "file"}
SPECTRUM = {"model": "ising", "ensemble": "spectrum", "h": 1, "beta": [0.2, 0.4], "N": 40, "seeds": 2}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, scale in [("F.npy", 1), ("G.npy", np.geomspace(1, 30, 24))]:
        np.save(name, rng.standard_normal((24, 24)) * scale)
    np.save("e.npy", np.linspace(-1, 1, 40))


def far_away(monkeypatch):
    """As on another machine: no input file, and none of the copies that `simulate` keeps."""
    process_folder.cache_clear()
    Path("far").mkdir()
    monkeypatch.chdir("far")


def summary(runs, name):
    return np.load(io.BytesIO(base64.b64decode(json.loads(runs.attrs["inputs"])["files"][name]["summary"])))


@pytest.mark.parametrize(
    "keys",
    [
        MATRIX | {"matrix": ["F.npy", "G.npy"]},
        LAYER | {"layer1_matrix": "G.npy"},
        SPECTRUM | {"eigenvalues": "e.npy"},
    ],
    ids=["matrix", "layer", "eigenvalues"],
)
def test_saved_runs_get_the_same_verdict_without_their_input_files(keys, monkeypatch):
    runs = ampsweep.simulate(**keys)
    # Without the summaries, theory reads the files themselves.
    inputs = json.loads(runs.attrs["inputs"])
    inputs["files"] = {name: {"sha256": entry["sha256"]} for name, entry in inputs["files"].items()}
    table = ampsweep.fit_thresholds(runs.assign_attrs(inputs=json.dumps(inputs)))
    assert (table.verdict != "no_theory").all()
    far_away(monkeypatch)
    np.save("G.npy", np.eye(24))
    files.write_zarr(runs, Path("runs.zarr"))
    xr.testing.assert_equal(ampsweep.fit_thresholds(xr.open_zarr("runs.zarr")), table)


def test_a_selection_and_another_criterion_need_no_input_file_either(monkeypatch):
    criterion = {"observable": "mse", "below": 0.6}
    table = ampsweep.fit_thresholds(ampsweep.simulate(**MATRIX | {"matrix": ["G.npy"]}, criterion=criterion))
    runs = ampsweep.simulate(**MATRIX | {"matrix": ["F.npy", "G.npy"]})
    far_away(monkeypatch)
    xr.testing.assert_equal(ampsweep.fit_thresholds(runs.sel(matrix=["G.npy"]), criterion=criterion), table)


def test_the_summary_cannot_tell_a_matrix_from_its_rotations():
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((24, 24)))[0]
    np.save("G.npy", 7 * np.load("F.npy") @ rotation)
    runs = ampsweep.simulate(**MATRIX | {"matrix": ["F.npy", "G.npy"], "seeds": 1})
    one, other = summary(runs, "F.npy"), summary(runs, "G.npy")
    assert list(one) == list(other)
    for label in one:
        np.testing.assert_allclose(one[label], other[label], rtol=1e-9)


def test_each_layout_of_a_table_has_its_own_summary(monkeypatch):
    np.savetxt("F.csv", np.load("G.npy"), delimiter=",")
    runs = ampsweep.simulate(**MATRIX | {"matrix": "F.csv", "alpha": 0.5}, header_lines=[0, 1, 2])
    theory = ampsweep.predict(**MATRIX | {"matrix": "F.csv", "alpha": 0.5}, header_lines=[0, 1, 2])
    far_away(monkeypatch)
    np.testing.assert_allclose(ampsweep.fit_thresholds(runs).point_theory, theory.mse)
    assert len(np.unique(theory.mse)) == 3


def test_simulate_copies_a_large_matrix_once_and_takes_no_spectra_of_it(monkeypatch):
    monkeypatch.setattr(file, "_QUICK_WORK", 0)
    process_folder.cache_clear()
    copies, copy = [], shutil.copyfile
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", lambda *paths: copies.append(copy(*paths)))
        patch.setattr(file.linalg, "svdvals", lambda matrix: pytest.fail("a spectrum was computed"))
        runs = [ampsweep.simulate(**MATRIX, algorithm="gamp") for _ in range(2)][1]
    assert len(copies) == 1

    table = ampsweep.fit_thresholds(runs)
    np.save("F.npy", np.eye(24))
    xr.testing.assert_equal(ampsweep.fit_thresholds(runs), table)
    process_folder.cache_clear()
    with pytest.raises(StudyError, match=r"made from F\.npy, which they do not hold"):
        ampsweep.fit_thresholds(runs)


def test_simulate_keeps_the_spectra_of_a_large_matrix_if_it_needed_them_anyway(monkeypatch):
    monkeypatch.setattr(file, "_QUICK_WORK", 0)
    runs = ampsweep.simulate(**MATRIX, algorithm="vamp")
    far_away(monkeypatch)
    assert ampsweep.fit_thresholds(runs).point_theory.notnull().all()


def test_the_pipelines_store_needs_no_matrix_of_any_size_and_names_no_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "_QUICK_WORK", -1)
    folder = Folder.of(resolve(MATRIX | {"name": "s"})).frozen()
    ledger = Ledger()
    sweep = driver.Driver(ledger)
    sweep.ask(one.rounds(ledger) for one in campaign.campaigns(folder.study))
    sweep.run(driver.ThisProcess())
    writer = parts.Writer(folder.parts)
    for record in (record for records in ledger.records.values() for record in records):
        writer.append(record.load())
    writer.close()
    results.build(folder)

    row = np.load("F.npy")[0].tobytes()
    for path in folder.path.rglob("*"):
        if path.is_file() and "inputs" not in path.parts:
            assert row not in path.read_bytes() and bytes(tmp_path) not in path.read_bytes()
    table = xr.open_zarr(folder / "thresholds.zarr").load()
    store = (folder / "runs.zarr").absolute()
    far_away(monkeypatch)
    shutil.move(store, "runs.zarr")
    xr.testing.assert_equal(ampsweep.fit_thresholds(xr.open_zarr("runs.zarr")), table)


def test_the_message_of_a_failed_run_names_no_folder():
    matrix = np.load("F.npy")
    matrix[:12] = 0
    np.save("F.npy", matrix)
    with pytest.warns(UserWarning, match="every run ended in `error`.*all zero"):
        runs = ampsweep.simulate(**MATRIX | {"alpha": 0.5, "seeds": 1}, algorithm="gamp")
    assert runs.message.item() == "StudyError: F.npy: its first 12 rows are all zero"


def test_a_dry_run_copies_no_input_file(here):
    np.save(here.path / "F.npy", np.load("F.npy"))
    here.write(**MATRIX)
    for flag in ("-n", "--dag"):
        assert "simulate" in here.call("run", "study.yaml", flag)
    assert not (here.results / "inputs").exists()


def released(name):
    """Runs and thresholds that version 0.1.0 made. The study `file` read F.npy, which lies beside them."""
    shutil.unpack_archive(CHECKOUT / "tests" / "data" / "format-1-stores.zip")
    return xr.open_zarr(f"{name}/runs.zarr"), xr.open_zarr(f"{name}/thresholds.zarr").load()


def test_a_released_store_is_refused_if_its_matrix_has_changed():
    runs, table = released("file")
    np.testing.assert_allclose(ampsweep.fit_thresholds(runs).point_theory, table.point_theory, rtol=1e-6)
    shutil.copy("G.npy", "F.npy")
    with pytest.raises(StudyError, match=r"F\.npy has changed"):
        ampsweep.fit_thresholds(runs)
    shutil.rmtree("file/thresholds.zarr")
    with pytest.warns(UserWarning, match="does not record the content"):
        ampsweep.fit_thresholds(runs)


@pytest.mark.parametrize("name", ["mixed", "pure"])
def test_the_layers_of_a_released_store_are_judged_as_the_gamp_runs_that_they_are(name):
    runs, table = released(name)
    again = ampsweep.fit_thresholds(runs)
    assert (again.verdict == table.verdict).all() and "no_theory" in table.verdict
    np.testing.assert_allclose(again.point_theory, table.point_theory, rtol=1e-4)


def test_an_algorithm_that_layers_lack_applies_to_the_other_model_only():
    keys = {"rho": 0.3, "layer1_ratio": 2, "algorithm": ["gamp", "lasso_amp"], "alpha": 0.5, "N": 40}
    curves = resolve(keys | {"model": ["glm", "multilayer"]}).curves
    assert [curve.model().algorithm.name for curve in curves] == ["gamp", "lasso_amp", "gamp", "gamp"]
    with pytest.raises(StudyError, match="cannot be 'lasso_amp': `multilayer` takes"):
        resolve(keys | {"model": "multilayer"})
