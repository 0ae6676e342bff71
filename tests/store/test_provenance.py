"""A result is tied to the input files and plugins that made it."""

import json
import shutil
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import xarray as xr
from distributed import Client

import ampsweep
from ampsweep import StudyError
from ampsweep.core import identity
from ampsweep.core.component import Component
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.plan import Plan
from ampsweep.pipeline.settings import Settings
from ampsweep.schema.frozen import process_folder, restore
from ampsweep.schema.resolve import resolve
from ampsweep.store import files
from ampsweep.sweep import driver
from ampsweep.sweep.shipping import shipped
from support.workspace import same_runs

HEAD = """
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ampsweep.channels.density import DensityChannel
from ampsweep.channels.labels import LabelChannel
from ampsweep.core.key import key
from ampsweep.ensembles.base import IidEnsemble
from ampsweep.ensembles.haar import Haar
from ampsweep.operators.dense import Dense
from ampsweep.priors.density import DensityPrior
from ampsweep.priors.mixture import MixturePrior

def number():
    return float(Path("number.txt").read_text())

@dataclass(frozen=True)
"""
MIXTURE = """class Mine(MixturePrior, name="mine"):
    def parts(self):
        return [(1 - SHARE, 0, 0), (SHARE, 0, 1)]
"""
READERS = {
    "parts": ("prior", MIXTURE.replace("SHARE", "number()")),
    "at import": ("prior", MIXTURE + "SHARE = number()"),
    "log_density": (
        "prior",
        """class Mine(DensityPrior, name="mine"):
    def log_density(self, x):
        return -np.abs(x) / number() - np.log(2 * number())""",
    ),
    "labels": (
        "channel",
        """class Mine(LabelChannel, name="mine"):
    labels = (0, 1)
    def log_likelihood(self, y, z):
        return -np.logaddexp(0, (1 - 2 * y) * z / number())""",
    ),
    "draw": (
        "channel",
        """class Mine(DensityChannel, name="mine"):
    def log_likelihood(self, y, z):
        return -np.abs(y - z)
    def draw(self, rng, z):
        return rng.laplace(z, number())""",
    ),
    "entries": (
        "ensemble",
        """class Mine(IidEnsemble, name="mine"):
    def entries(self, rng, shape):
        return (rng.random(shape) < number()) * rng.standard_normal(shape) / number() ** 0.5""",
    ),
    "operator": (
        "ensemble",
        """class Mine(Haar, name="mine"):
    def draw(self, rng, spec):
        return Dense(number() * rng.standard_normal(spec.shape))""",
    ),
}
MINE = {"plugins": "mine.py", "prior": "mine", "alpha": [0.3, 0.6], "N": 40, "seeds": 2}
SPECTRUM = {"model": "ising", "ensemble": "spectrum", "h": 1, "beta": [0.2, 0.4], "N": 40, "seeds": 2}


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    """An empty working directory, and a catalogue that forgets the test's plugins."""
    monkeypatch.chdir(tmp_path)
    ampsweep.predict(rho=0.3)
    for family in Component.__subclasses__():
        monkeypatch.setattr(family, "_members", family.members())
    Path("number.txt").write_text("0.2")


def plugin(source, name="mine.py"):
    Path(name).write_text(HEAD + source)
    return name


def threshold(*plugins):
    return ampsweep.predict(prior="mine", plugins=plugins).alpha_amp.item()


def during_the_sweep(monkeypatch, action):
    execute = driver.execute
    monkeypatch.setattr(driver, "execute", lambda *given, **more: (action(), execute(*given, **more))[1])


def test_each_call_uses_the_plugin_that_it_names():
    a, b = (plugin(MIXTURE + f"SHARE = {share}", f"{share}.py") for share in (0.2, 0.3))
    assert [threshold(a), threshold(b), threshold(a)] == pytest.approx([0.35542, 0.48021, 0.35542], abs=1e-5)
    assert threshold(a, f"./{a}") == threshold(a)
    with pytest.raises(StudyError, match=r"0\.2\.py and 0\.3\.py both define `mine`"):
        threshold(a, b)
    plugin(MIXTURE.replace('"mine"', '"renamed"'), b)
    with pytest.raises(StudyError, match="cannot be 'mine'"):
        threshold(b)


@pytest.mark.parametrize("reader", READERS)
def test_a_plugin_is_known_by_the_data_that_it_reads(reader):
    family, source = READERS[reader]
    keys = {"plugins": plugin(source), "prior": "gaussian", family: "mine"}
    seen = []
    for number in ("0.2", "0.3", "0.2"):
        Path("number.txt").write_text(number)
        seen.append(identity.numerics(resolve(keys, theory_only=True).model({})))
    assert seen[0] == seen[2] != seen[1]


def test_theory_follows_a_plugins_data_within_one_process():
    assert threshold(plugin(READERS["parts"][1])) == pytest.approx(0.35542, abs=1e-5)
    Path("number.txt").write_text("0.3")
    assert threshold("mine.py") == pytest.approx(0.48021, abs=1e-5)


def test_a_plugin_is_known_by_the_modules_that_it_imports_and_they_reach_workers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text("from my_helper import Mine")
    models = []
    for ending in ("SHARE = 0.2", "SHARE = 0.2; unprobed = 1"):
        plugin(MIXTURE + ending, "my_helper.py")
        models.append(resolve(MINE).model({"alpha": 0.3}))
        task = cloudpickle.dumps(models[-1])
        del sys.modules["my_helper"]
    assert identity.numerics(models[0]) != identity.numerics(models[1])
    Path("my_helper.py").unlink()
    assert identity.numerics(cloudpickle.loads(task)) == identity.numerics(models[1])


def test_a_sweep_stops_if_a_plugins_data_changes_under_it(monkeypatch):
    plugin(READERS["parts"][1])
    during_the_sweep(monkeypatch, lambda: Path("number.txt").write_text("0.3"))
    with pytest.raises(StudyError, match="`mine` no longer computes"):
        ampsweep.simulate(**MINE)


def test_a_file_that_a_plugin_declares_is_frozen_like_any_input(monkeypatch):
    declared = '    table: Path = key("the share", "number.txt")\n    def parts'
    plugin(MIXTURE.replace("    def parts", declared).replace("SHARE", "float(self.table.read_text())"))
    undisturbed, saved = ampsweep.simulate(**MINE), Folder.of(resolve(MINE | {"name": "s"})).snapshot()
    during_the_sweep(monkeypatch, lambda: Path("number.txt").write_text("0.3"))
    same_runs(ampsweep.simulate(**MINE), undisturbed)
    assert restore(saved).model({}).prior.parts()[1][0] == 0.2


def test_a_file_that_a_plugin_declares_is_not_stored_but_found_by_its_digest():
    declared = '    table: Path = key("the share", "number.txt")\n    def parts'
    plugin(MIXTURE.replace("    def parts", declared).replace("SHARE", "float(self.table.read_text())"))
    runs, folder = ampsweep.simulate(**MINE), Folder.of(resolve(MINE | {"name": "s"})).frozen()
    assert json.loads(runs.attrs["inputs"])["files"]["number.txt"].keys() == {"sha256"}
    table = ampsweep.fit_thresholds(runs)
    files.write_zarr(runs, folder / "runs.zarr")
    process_folder.cache_clear()  # As in another process.
    xr.testing.assert_equal(ampsweep.fit_thresholds(runs), table)
    Path("number.txt").write_text("0.3")
    with pytest.raises(StudyError, match=r"made from number\.txt"):
        ampsweep.fit_thresholds(runs)
    folder.path.rename("moved")
    xr.testing.assert_equal(ampsweep.fit_thresholds(xr.open_zarr("moved/runs.zarr")), table)


def test_simulate_reads_an_input_file_as_it_was_at_the_start(monkeypatch):
    keys = SPECTRUM | {"eigenvalues": "e.npy"}
    np.save("e.npy", np.linspace(-1, 1, 40))
    undisturbed = ampsweep.simulate(**keys)
    during_the_sweep(monkeypatch, lambda: np.save("e.npy", np.linspace(-2, 2, 40)))
    same_runs(ampsweep.simulate(**keys), undisturbed)
    assert undisturbed.eigenvalues.item() == "e.npy"


def test_workers_that_cannot_see_an_input_file_are_sent_it_for_the_sweep(tmp_path, monkeypatch):
    path = tmp_path / "elsewhere" / "digest" / "e.npy"
    monkeypatch.setattr(Path, "read_bytes", lambda self: b"content")  # Only the client can see it.
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        with shipped(client, [path]):
            assert client.submit(path.read_text).result() == "content"
        assert not path.exists()


def test_a_later_job_gets_the_files_and_plugins_of_the_start():
    for index, name in enumerate(["e.npy", "f.npy"], 1):
        np.save(name, index * np.linspace(-1, 1, 40))
    plugin(MIXTURE + "SHARE = 0.2")
    for keys in (SPECTRUM | {"eigenvalues": ["e.npy", "f.npy"]}, MINE):
        folder = Folder.of(resolve(keys | {"name": "s"}))
        work, source = Path(f"work-{len(folder.study.input_files)}"), folder.source()
        Plan(work).write(folder, Settings(), [], retries=0)
        for name in [*folder.study.input_files, *folder.study.options.plugins]:
            Path(name).unlink()
        restored = Plan(work).folder
        assert restored.source() == source and restored.study.plain() == folder.study.plain()


def test_a_later_job_refuses_a_plugin_whose_data_has_changed():
    saved = Folder.of(resolve(MINE | {"name": "s", "plugins": plugin(READERS["at import"][1])})).snapshot()
    Path("number.txt").write_text("0.3")
    with pytest.raises(StudyError, match="`mine` no longer computes"):
        restore(saved)


def test_runs_are_judged_only_with_the_plugin_that_made_them():
    plugin(READERS["at import"][1])
    runs = ampsweep.simulate(**MINE)
    Path("number.txt").write_text("0.3")
    with pytest.raises(StudyError, match="`mine` is not the component that made these runs"):
        ampsweep.fit_thresholds(runs, plugins="mine.py")
    Path("number.txt").write_text("0.2")
    table = ampsweep.fit_thresholds(runs, plugins=shutil.copy("mine.py", "copy.py"))
    assert table.threshold_theory.item() == pytest.approx(0.35542, abs=1e-5)


def test_a_control_with_a_capital_letter_can_be_chosen_by_the_sweep():
    plugin(
        MIXTURE.replace("    def", '    R: float = key("the share", gt=0, lt=1)\n    def').replace(
            "SHARE", "self.R"
        )
    )
    runs = ampsweep.simulate(**MINE | {"alpha": 0.48021, "R": "auto", "control": "R", "max_runs": 60})
    table = ampsweep.fit_thresholds(runs)
    assert table.threshold_theory.item() == pytest.approx(0.3, abs=1e-4) and "search" in table.reason.item()


def test_a_faulty_input_file_is_called_by_the_users_name():
    np.save("e.npy", [1, np.nan, 2])
    with pytest.raises(StudyError, match=r"^e\.npy: .*NaN"):
        ampsweep.predict(**SPECTRUM, eigenvalues="e.npy")
