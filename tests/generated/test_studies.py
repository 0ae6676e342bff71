"""Every valid study ends in a report, or in a refusal before it runs."""

import pytest

from ampsweep import StudyError
from ampsweep.schema.catalogue import entries
from ampsweep.schema.resolve import resolve
from generated.journey import as_yaml, report_or_refusal
from generated.studies import generate, has_slow_theory, write_input_files

# `python -m generated` runs any range of seeds, those with slow theory included.
SEEDS = [seed for seed in range(30) if not has_slow_theory(generate(seed))]
# Studies of a kind that once ended without a report.
DEAD_ENDS = [
    {"rho": 0.1, "alpha": 0.5, "noise": [0.001, 0.01], "N": 200},
    {"rho": 0.1, "alpha": 0.5, "noise": 0.01, "ensemble": "conditioned", "kappa": [2, 10], "N": 32},
    {"model": "ising", "beta": 0.5, "control": "h", "h": [-1, 2], "N": 32},
    {"rho": 0.1, "alpha": 0.9, "control": "max_iterations", "max_iterations": [1, 60], "N": 200},
    {"rho": 0.2, "alpha": 1, "channel": "quantizer", "control": "bits", "bits": [2, 4], "N": 24},
    # The optimum is on the good branch at every α.
    {
        "model": "multilayer",
        "rho": 0.757,
        "alpha": 1.73,
        "N": 16,
        "layer1_ratio": 0.2,
        "layer1_channel": "door",
    }
    | {"layer2_ratio": 11.1, "layer2_channel": "door", "layer2_door_width": 0.409},
    # Three panels side by side, where the last one's label ran off the figure.
    {"model": "multilayer", "rho": 0.494, "alpha": [0.183, 2.25], "noise": 0.0126, "N": 48, "seeds": 3}
    | {"layer1_ratio": 2.99, "layer1_ensemble": "haar", "layer1_noise": [0.0468, 1.33e-05, 4.47e-05]},
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_input_files()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_study_ends_in_a_report_or_a_refusal(seed):
    keys = generate(seed)
    print(as_yaml(keys))  # Shown if the test fails.
    report_or_refusal(keys)


@pytest.mark.parametrize("keys", DEAD_ENDS)
def test_a_former_dead_end_gets_its_report(keys):
    assert report_or_refusal({"name": "s", "seeds": 2, **keys}) is None


def test_the_generator_reaches_every_key_and_most_of_its_studies_are_valid():
    studies = [generate(seed) for seed in range(2000)]
    built_in = [one for one in entries() if not one.owner or one.owner.__module__.startswith("ampsweep.")]
    assert {one.name for one in built_in} <= {name for keys in studies for name in keys}
    swept = {name for keys in studies for name, value in keys.items() if isinstance(value, list)}
    assert {one.name for one in built_in if one.spec.role != "record"} <= swept
    controls = {keys.get("control") for keys in studies}
    assert {one.name for one in built_in if one.spec.type in (int, float)} - {"N"} <= controls
    assert sum(map(is_valid, studies[:100])) > 60


def is_valid(keys):
    try:
        resolve(keys)
    except StudyError:
        return False
    return True


def test_a_search_that_would_start_beyond_the_memory_is_refused():
    keys = {"name": "far", "prior": "bernoulli", "rho": 0.0304, "channel": "door", "door_width": 0.948}
    assert "GB" in report_or_refusal(keys | {"alpha": "auto", "N": 10**5})
