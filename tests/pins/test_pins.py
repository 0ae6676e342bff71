"""Stored runs are reused while versions stay, so numbers and defaults may move only with a version."""

import pytest

from ampsweep.core.identity import components
from pins.cases import CASES, model_of, write_inputs
from pins.pinning import COMMAND, FOLDER, Pin, built_in, compute, label, load, names, record


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    return folder


@pytest.mark.parametrize("name", names())
def test_values_move_only_with_a_version(name, inputs):
    pinned, now = load(name), compute(name, inputs)
    assert pinned and pinned.versions == now.versions, f"new, or a version has changed: run `{COMMAND}`"
    assert not pinned.moved(now), f"if this is meant, raise the component's `version` and run `{COMMAND}`"
    if name in CASES:
        assert pinned.values
    else:
        assert pinned.values.keys() == now.values.keys(), f"a key is new: run `{COMMAND}`"


def test_every_component_is_run_by_a_case(inputs):
    models = [model_of(name, inputs) for name in CASES]
    run = {label(part) for model in models if model.max_iterations for part in components(model)}
    assert run == built_in().keys(), "add a case to tests/pins/cases.py"


def test_every_pin_belongs_to_a_case():
    assert {path.stem for path in FOLDER.glob("*.json")} <= set(names())


@pytest.mark.parametrize(
    ("versions", "values", "recorded"),
    [
        ({"a": 9, "b": "1 on 2"}, {"mse": [1.0, 0.501]}, False),
        ({"a": 9, "b": "1 on 2"}, {}, False),
        ({"a": 8, "b": "1 on 3"}, {"mse": [1.0, 0.6]}, False),
        ({"a": 9, "c": 5}, {"mse": [1.0, 0.6]}, False),
        ({"a": 9, "b": "1 on 2"}, {"mse": [1.0, 0.5], "new": 3.0}, True),
        ({"a": 10, "b": "1 on 2"}, {"mse": [1.0, 0.6]}, True),
        ({"a": 9, "b": "1 on 3"}, {"mse": [1.0, 0.6]}, True),
    ],
)
def test_a_pinned_value_is_overwritten_only_after_a_version_has_risen(versions, values, recorded, tmp_path):
    old, new = Pin({"a": 9, "b": "1 on 2"}, {"mse": [1.0, 0.5]}), Pin(versions, values)
    record("case", old, tmp_path)
    assert bool(record("case", new, tmp_path)) != recorded
    assert load("case", tmp_path) == (new if recorded else old)
