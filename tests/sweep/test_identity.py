"""Stored runs are found again only while their names stay as they are."""

from dataclasses import replace

import pytest

from ampsweep.core import identity
from ampsweep.core.key import keys_of
from ampsweep.core.protocol import Streams
from ampsweep.schema.resolve import resolve

POINT = {"rho": 0.3, "alpha": 0.5, "N": 100}


def model(**keys):
    return resolve(POINT | keys).model({})


def test_spellings_of_one_model_share_a_name():
    for keys in (
        {"algorithm": "gamp"},
        {"student_rho": 0.3},
        {"noise": "0"},
        {"traces": True},
        {"alpha": 0.5 + 1e-16},
    ):
        assert identity.identity(model(**keys)) == identity.identity(model())


def test_solvers_differ_in_name_and_meet_the_same_instance():
    for keys in ({"algorithm": "vamp"}, {"student_rho": 0.2}, {"target_mse": 1e-6}, {"sampler": "dense"}):
        assert identity.identity(model(**keys)) != identity.identity(model())
        assert identity.streams(model(**keys), 0, [3]) == identity.streams(model(), 0, [3])


def test_problems_differ_in_their_streams():
    others = [{}, {"rho": 0.2}, {"alpha": 0.6}, {"N": 101}, {"noise": 0.1}, {"ensemble": "rademacher"}]
    streams = [
        one for keys in others for root in (0, 1) for one in identity.streams(model(**keys), root, [0, 1])
    ]
    assert len(set(streams)) == len(streams)


def test_a_runs_generator_spawns_others():
    first, again = Streams(5)("matrix"), Streams(5)("matrix")
    numbers = [rng.random() for rng in (*first.spawn(2), *first.spawn(1), first)]
    assert len(set(numbers)) == 4 and numbers[0] == again.spawn(1)[0].random()


# The start of each model's identity, and the end of its first random stream, in release 0.1.0.
RELEASED = [
    ({"rho": 0.3}, "a029c018", 146009),
    ({"rho": 0.3, "channel": "logistic", "algorithm": "logistic_regression"}, "9b45abbf", 470813),
    ({"rho": 0.3, "channel": "door", "algorithm": "two_layer_net", "flip": 0.1}, "4ee2ff49", 323318),
    ({"rho": 0.3, "channel": "relu", "student_noise": 0.1}, "bffbf156", 489436),
    ({"rho": 0.3, "algorithm": "lasso_amp", "early_stop": False}, "b129d8d8", 146009),
    ({"model": "committee", "K": 2}, "b282fca6", 130033),
    # This name has since gained `algorithm`. The version rose with it, so no stored run could be reused.
    ({"rho": 0.3, "model": "multilayer", "layer1_ratio": 2}, "8803d1ed", 306843),
    ({"model": "ising", "h": 1}, "61b8fd64", 350291),
]


@pytest.mark.parametrize(("keys", "name", "stream"), RELEASED)
def test_names_and_streams_are_those_of_stored_runs(keys, name, stream):
    one = resolve(keys | {"N": 100, "beta" if "h" in keys else "alpha": 0.5}).model({})
    assert identity.identity(one).startswith(name)
    assert identity.streams(one, 0, [0])[0].entropy % 10**6 == stream


@pytest.mark.parametrize(("part", "name", "value"), [(None, "target_mse", 1e-6), ("channel", "noise", 0.1)])
def test_a_changed_default_gives_another_name(monkeypatch, part, name, value):
    before, explicit = model(), identity.identity(model(**{name: value}))
    named = identity.identity(before)
    keys = keys_of(type(getattr(before, part) if part else before))
    old = keys[name]
    monkeypatch.setitem(keys, name, replace(old, default=value))
    identity._implied.cache_clear()
    assert identity.identity(model()) == explicit != named
    assert identity.identity(model(**{name: old.default})) == named
