"""Rebuilding a results folder never costs the user a file or a run."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import xarray as xr

import ampsweep
from ampsweep import StudyError
from ampsweep.core import identity
from ampsweep.pipeline import results
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.invocation import Invocation
from ampsweep.pipeline.survey import Survey
from ampsweep.schema import loading
from ampsweep.schema.resolve import resolve
from ampsweep.store import files, smooth
from ampsweep.sweep import campaign, driver, parts
from ampsweep.sweep.ledger import Ledger
from support.workspace import CHECKOUT, GRID, same_runs

STUDY = GRID | {"name": "s"}
HOME = Path("results", "s")


@pytest.fixture(autouse=True)
def figures(tmp_path, monkeypatch):
    """An empty working directory. Drawing is slow, so each figure in the returned list is a small file."""
    names = ["curves.pdf", "scaling.pdf"]

    def write_report(runs, theory, thresholds, folder, **_):
        (folder / "figures").mkdir()
        for name in ["report.html", *(f"figures/{name}" for name in names)]:
            (folder / name).write_text(f"{runs.sizes}")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ampsweep.report.page.write_report", write_report)
    monkeypatch.setattr(smooth, "_fine", lambda *_: None)
    return names


def run(keys):
    """Make the missing runs and the results in this process. Returns how many runs it made."""
    folder = Folder.of(resolve(keys))
    with closing(parts.Writer(folder.parts)) as writer:
        sweep = driver.Driver(ledger := Ledger(parts.read(folder.parts), writer))
        sweep.ask(one.rounds(ledger) for one in campaign.campaigns(folder.study))
        made = sweep.queued_runs
        sweep.run(driver.ThisProcess())
    folder.mark_finished(results.build(folder), Path.cwd())
    return made


def finished(keys=STUDY):
    return Folder.of(resolve(keys)).finished_by() is not None


def stored(folder=HOME, name="runs"):
    return xr.open_zarr(folder / f"{name}.zarr").load()


def test_the_users_files_survive_wherever_they_lie(figures, capsys):
    run(STUDY)
    figures[:] = ["curves.pdf", "new.pdf"]
    untouched = ["figures/paper_fig1.pdf", "notes.txt", "parts/readme"]
    in_the_way = ["figures/new.pdf", "thresholds.csv", "theory.zarr/notes.txt"]
    for name in untouched + in_the_way:
        (HOME / name).write_text(f"my {name}")
    run(STUDY | {"seeds": 11})
    (aside,) = (HOME / "set-aside").iterdir()
    assert str(aside) in capsys.readouterr().err
    assert all((HOME / name).read_text() == f"my {name}" for name in untouched)
    assert all((aside / name).read_text() == f"my {name}" for name in in_the_way)
    assert {path.name for path in (HOME / "figures").iterdir()} == {*figures, "paper_fig1.pdf"}
    assert not (aside / "runs.zarr").exists() and finished(STUDY | {"seeds": 11})


def test_a_store_whose_parts_are_gone_is_set_aside_whole(capsys):
    run(STUDY | {"seeds": 2})
    run(STUDY)
    before, table = stored(), stored(name="thresholds")
    assert not (HOME / "set-aside").exists()
    max((HOME / "parts").iterdir()).unlink()
    for _ in range(2):
        results.build(Folder.of(resolve(STUDY)), partial=True)
    (aside,) = (HOME / "set-aside").iterdir()
    assert capsys.readouterr().err.count(str(aside)) == 1 and stored().attrs["missing_runs"] == 48
    xr.testing.assert_identical(stored(aside), before)
    xr.testing.assert_identical(stored(aside, "thresholds"), table)


def test_another_study_of_the_same_name_replaces_only_a_store_that_can_be_rebuilt():
    first = {"name": "s", "rho": 0.3, "alpha": [0.4, 0.7], "N": 30, "seeds": 2}
    run(first)
    run(STUDY)
    assert not (HOME / "set-aside").exists()
    before = stored()
    shutil.rmtree(HOME / "parts")
    with pytest.raises(StudyError, match="not this study's"):
        results.build(Folder.of(resolve(first)), partial=True)
    run(first)
    xr.testing.assert_identical(stored(*(HOME / "set-aside").iterdir()), before)


def test_damage_to_a_part_or_an_output_is_noticed_and_mended():
    run(STUDY)
    before, (part,) = stored(), (HOME / "parts").iterdir()
    for path in [next(HOME.glob("runs.zarr/luck/0*")), HOME / "figures" / "curves.pdf"]:
        assert finished()
        path.unlink()
        assert not finished() and run(STUDY) == 0 and path.exists()
    assert not (HOME / "set-aside").exists()

    times = part.stat()
    with part.open("r+b") as file:
        file.write(bytes(16))
    os.utime(part, ns=(times.st_atime_ns, times.st_mtime_ns))
    lost = 60 - sum(len(record.seeds) for record in parts.read(HOME / "parts"))
    assert not finished() and 0 < run(STUDY) == lost <= 10
    same_runs(stored(), before)


def test_a_failed_write_leaves_the_previous_store(monkeypatch):
    run(STUDY)
    before, names, write = stored(), set(HOME.iterdir()), files.write_zarr
    monkeypatch.setattr(files, "write_zarr", lambda data, path: write(data.assign_attrs(bad=object()), path))
    with pytest.raises(TypeError):
        run(STUDY | {"seeds": 11})
    xr.testing.assert_identical(stored(), before)
    assert set(HOME.iterdir()) == names and not finished(STUDY | {"seeds": 11})


def test_a_folder_of_format_1_resumes_and_survives_an_upgrade_of_the_numerics(monkeypatch):
    shutil.unpack_archive(CHECKOUT / "tests" / "data" / "format-1.zip")
    keys, home = loading.read(Path("study.yaml")), Path("results", "format-1")
    released, table = stored(home), stored(home, "thresholds")
    versions = dict(one.split(" ", 1) for one in released.attrs["numerics"].split(", "))
    model = resolve(keys).curves[0].model()
    for part in identity.components(model):
        monkeypatch.setattr(type(part), "version", versions[part.name])
    assert run(keys | {"seeds": 11}) == 10
    # Without the scalar coordinates, since a new store also has the defaults of newer keys.
    old, new = (runs.mse.reset_coords(drop=True) for runs in (released, stored(home)))
    xr.testing.assert_equal(new.isel(seed=slice(10)), old)
    resumed = stored(home)

    monkeypatch.setattr(type(model.algorithm), "version", "next")
    assert not finished(keys | {"seeds": 11}) and Survey.of(Folder.of(resolve(keys))).outdated == 110
    assert run(keys | {"seeds": 1}) == 10
    first, second = sorted((home / "set-aside").iterdir())
    xr.testing.assert_identical(stored(first), released)
    xr.testing.assert_identical(stored(second), resumed)
    again = ampsweep.fit_thresholds(stored(first))
    # The fit has improved since, so the same runs in a new store are the reference for the verdict.
    same = ampsweep.fit_thresholds(resumed.isel(seed=slice(10)))
    assert again.verdict == same.verdict and again.threshold == same.threshold
    assert again.threshold_theory == pytest.approx(table.threshold_theory.item())
    assert table.threshold_low < again.threshold < table.threshold_high


def test_results_that_were_overtaken_during_the_sweep_are_shown_with_a_note(capsys):
    run(STUDY)
    Path("report.html").touch()  # `run` takes the working directory for the work folder.
    invocation = Invocation(STUDY, {})
    invocation.work(batch_jobs=0, retries=0, forced=False, executing=False, dry=False)
    for overtaken in (False, True):
        invocation.print_results()
        output = capsys.readouterr().out
        assert "Report:" in output and ("changed meanwhile" in output) == overtaken
        (HOME / "parts" / "new.part").touch()
