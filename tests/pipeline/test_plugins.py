"""The user's own components, from a file and from an installed package."""

import pytest

import ampsweep

SOURCE = """
from dataclasses import dataclass

from ampsweep.priors.mixture import MixturePrior


@dataclass(frozen=True)
class Mine(MixturePrior, name="mine"):
    def parts(self):
        return [(0.8, 0, 0), (0.2, 0, 4)]
"""
STUDY = {"prior": ["gauss_bernoulli", "mine"], "rho": 0.2, "alpha": 0.8, "N": 100, "seeds": 3}


def test_an_own_prior_reaches_the_workers_and_an_edit_retires_only_its_runs(here):
    (here.path / "mine.py").write_text(SOURCE)
    here.write(**STUDY, plugins="mine.py")
    here.call("run", "--cores", "1")
    assert (here.open().status == "recovered").all()
    (here.path / "mine.py").write_text(SOURCE.replace("4)", "9)"))
    assert "3 of 6 runs are done" in here.call("status")


def test_an_installed_package_offers_its_components(here):
    (here.path / "theirs.py").write_text(SOURCE)
    (info := here.path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ampsweep.plugins]\ntheirs = theirs\n")
    here.environment["PYTHONPATH"] = str(here.path)
    assert "0.35541" in here.call("theory", "prior=mine"), "the threshold of gauss_bernoulli at rho = 0.2"


@pytest.mark.parametrize(
    ("source", "message"),
    [(SOURCE.replace('"mine"', '"gaussian"'), "`gaussian` belongs to"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_faulty_plugin_is_named(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(ampsweep.StudyError, match=f"mine.py.*{message}"):
        ampsweep.predict(rho=0.3, plugins=[tmp_path / "mine.py"])
