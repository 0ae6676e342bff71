"""Slips in a user's own component are named, and none passes in silence."""

import pytest

from ampsweep import StudyError
from ampsweep.priors.base import Prior
from ampsweep.schema.resolve import resolve

PLUGIN = """
from dataclasses import dataclass

from ampsweep.core.key import key
from ampsweep.priors.mixture import MixturePrior

@dataclass(frozen=True)
class Mine(MixturePrior, name="mine"):
    share: float = key("the share of non-zeros", 0.3)

    def parts(self):
        return [(self.share, 0, 1), (1 - self.share, 0, 0)]
"""


@pytest.fixture
def study_with(tmp_path, monkeypatch):
    # The plugin's prior must not stay in the catalogue.
    monkeypatch.setattr(Prior, "_members", Prior.members())

    def study(source):
        (tmp_path / "mine.py").write_text(source)
        return resolve({"plugins": [tmp_path / "mine.py"], "prior": "mine", "alpha": 0.5, "N": 100})

    return study


def test_the_sound_plugin_is_accepted(study_with):
    assert study_with(PLUGIN).defaults["share"] == 0.3


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("@dataclass(frozen=True)", "", "Mine declares keys, so it needs `@dataclass"),
        ("def parts", "def part", "`mine` has yet to define parts"),
        ("share", "alpha", "`alpha` has two meanings"),
        ("share", "noise", "`noise` has two meanings"),
        ("share", "precision", "`precision` has the name of a result or an option"),
        ("share", "variance", "`variance` has the name of a result"),
    ],
)
def test_a_slip_is_named(study_with, right, wrong, message):
    with pytest.raises(StudyError, match=message):
        study_with(PLUGIN.replace(right, wrong))
