"""What `simulate`, `predict` and `fit_thresholds` return, and how it survives the disk."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import ampsweep
from ampsweep.store import files
from support.workspace import GRID, PROBE, same_runs

SENSING = {"rho": [0.2, 0.3], "alpha": [0.35, 0.6], "N": [60, 120], "seeds": 3, "traces": True}


def test_lists_are_dimensions_values_are_coordinates_and_options_are_attributes():
    runs = ampsweep.simulate(rho=[0.3], alpha=0.7, N=[50, 80], seeds=1, precision=0.02)
    assert dict(runs.sizes) == {"rho": 1, "N": 2, "seed": 1}
    assert (runs.alpha.ndim, runs.ensemble.item(), runs.noise.item()) == (0, "gaussian", 0)
    assert (runs.attrs["precision"], runs.attrs["format_version"]) == (0.02, 1)
    assert not {"precision", "seeds", "traces"} & set(runs.coords)
    assert all("long_name" in runs[name].attrs for name in runs.variables)
    assert runs.M.values.ravel().tolist() == [35, 56]


def test_a_run_does_not_depend_on_the_grid_around_it():
    whole = ampsweep.simulate(**SENSING | {"traces": False})
    part = ampsweep.simulate(seeds=2, N=[120, 90], alpha=[0.6, 0.5], rho=0.3)
    same_runs(part.sel(N=120, alpha=0.6), whole.sel(rho=0.3, N=120, alpha=0.6, seed=[0, 1]))
    assert len(np.unique(whole.overlap)) == whole.overlap.size
    other = ampsweep.simulate(**SENSING, root_seed=1)
    assert not (other.overlap == whole.overlap).any()


def test_workers_give_the_numbers_of_one_process():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
        "host": "127.0.0.1",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        for keys in (
            SENSING | {"ensemble": ["gaussian", "rademacher"]},
            PROBE | {"alpha": "auto", "N": [100, 900]},
        ):
            same_runs(ampsweep.simulate(**keys, client=client), ampsweep.simulate(**keys))


def test_a_trace_repeats_its_last_value():
    runs = ampsweep.simulate(**SENSING)
    assert runs.iteration[0] == 1 and runs.iteration[-1] == runs.iterations.max()
    ended = runs.mse_trace.where(runs.iteration >= runs.iterations)
    np.testing.assert_allclose(ended.max("iteration"), runs.mse, rtol=1e-9)
    np.testing.assert_allclose(ended.min("iteration"), runs.mse, rtol=1e-9)


def test_a_key_that_a_component_ignores_costs_no_runs():
    runs = ampsweep.simulate(
        ensemble=["gaussian", "conditioned"], kappa=[2, 5], rho=0.2, alpha=0.6, N=60, seeds=2
    )
    times = runs.seconds.diff("kappa").squeeze("kappa")
    assert (times.sel(ensemble="gaussian") == 0).all() and (times.sel(ensemble="conditioned") != 0).all()


def test_a_run_that_raises_is_kept_as_an_error():
    good, runs = ampsweep.simulate(**GRID), ampsweep.simulate(**GRID, risk=0.2)
    failed = good.luck.values < 0.2
    assert failed.any() and ((runs.status == "error").values == failed).all()
    assert set(runs.message.values[failed]) == {
        "ArithmeticError: unlucky <b>run</b> (plugins in this run: probe)"
    }
    assert (runs.success.isnull().values == failed).all()


def test_an_auto_axis_leaves_the_other_cells_not_run_and_a_tighter_precision_keeps_every_run():
    coarse, fine = (
        ampsweep.simulate(**PROBE, alpha="auto", N=[100, 1600], precision=p) for p in (0.04, 0.008)
    )
    made = coarse.status != "not_run"
    assert 0 < made.sum() < min(made.size, (fine.status != "not_run").sum())
    assert (coarse.luck.notnull() == made).all() and (coarse.success.notnull() == made).all()
    xr.testing.assert_equal(fine.luck.reindex_like(coarse).where(made), coarse.luck)


def test_thresholds_of_a_selection_and_of_an_opened_store_are_the_same(tmp_path):
    keys = GRID | {"alpha": {"start": 0.35, "stop": 0.65, "num": 13}, "pause": [0, 1e-9], "seeds": 30}
    runs = ampsweep.simulate(**keys)
    table = ampsweep.fit_thresholds(runs)
    assert (table.threshold_low < table.threshold_high).all() and (table.threshold_theory == 0.5).all()
    files.write_zarr(runs, tmp_path / "runs.zarr")
    xr.testing.assert_equal(ampsweep.fit_thresholds(xr.open_zarr(tmp_path / "runs.zarr")), table)
    xr.testing.assert_equal(ampsweep.fit_thresholds(runs.sel(pause=0)), table.sel(pause=0))
    xr.testing.assert_equal(ampsweep.fit_thresholds(runs.transpose().sortby("alpha", ascending=False)), table)
    assert (ampsweep.fit_thresholds(runs.sel(N=400)).verdict == "inconclusive").all()
    with pytest.raises(ampsweep.StudyError, match="`pause` is gone"):
        ampsweep.fit_thresholds(runs.sel(pause=1e-9, drop=True))
    assert (ampsweep.fit_thresholds(runs, precision=1).verdict != "inconclusive").all()


def test_theory_has_no_size_and_its_thresholds_have_no_alpha():
    theory = ampsweep.predict(**SENSING)
    assert (theory.mse.dims, theory.alpha_amp.dims) == (("rho", "alpha"), ("rho",))
    assert "N" not in theory.coords and theory.mse_trace.dims[-1] == "iteration"
    assert "alpha" not in ampsweep.predict(rho=0.3).coords


def test_the_traces_of_an_auto_axis_take_memory_in_proportion():
    keys = {"rho": [0.1, 0.2, 0.3], "alpha": "auto", "N": [50, 100], "max_runs": 900, "traces": True}
    runs = ampsweep.simulate(**keys)
    held = sum(array.nbytes for array in runs.values() if array.chunks is None)
    traces = 8 * runs.iterations.sum().item()
    assert runs.mse_trace.nbytes > 20 * traces and held < 8 * traces
    curve = runs.sel(rho=0.2, N=100)
    np.testing.assert_allclose(curve.mse_trace.isel(iteration=-1), curve.mse, rtol=1e-9)


@pytest.mark.parametrize(
    "keys", [{"N": 10**9}, {"N": 10**6, "sampler": "dense"}, {"N": 10**7, "ensemble": "rademacher"}]
)
def test_what_cannot_fit_in_memory_is_refused(keys):
    with pytest.raises(ampsweep.StudyError, match="GB"):
        ampsweep.simulate(rho=0.3, alpha=0.6, **keys)


def test_simulate_and_predict_write_no_file(tmp_path):
    code = "import ampsweep as a; a.predict(rho=0.3); a.simulate(rho=0.3, alpha=0.6, N=50, seeds=1)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("values", [[True, False], [False]])
def test_a_switch_can_be_swept(values):
    runs = ampsweep.simulate(rho=0.3, alpha=[0.3, 0.7], N=50, seeds=2, early_stop=values)
    assert ampsweep.fit_thresholds(runs).runs.values.tolist() == [4] * len(values)


def test_the_scalars_of_an_auto_axis_are_plain_arrays(monkeypatch):
    monkeypatch.setattr("ampsweep.store.runs._CHUNK_CELLS", 10)
    runs = ampsweep.simulate(rho=[0.1, 0.2, 0.3, 0.4], alpha="auto", N=[50, 100], max_runs=600)
    assert (runs.status == "not_run").mean() > 7 / 8 and runs.mse.chunks is None
