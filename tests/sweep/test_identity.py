"""Stored runs are found again only while their names stay as they are."""

from ampsweep.core import identity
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
