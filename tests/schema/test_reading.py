"""Study files as people type and save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampsweep import StudyError
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.invocation import read_keys
from ampsweep.schema import loading
from ampsweep.schema.resolve import resolve

CLEAN = "name: s\nensemble: [gaussian]\nrho: 0.3\nnoise: 0.001\nalpha: [0.5, 0.6]\nN: [100000]\nseeds: 100\n"


def study_of(text, tmp_path):
    (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return resolve(read_keys([tmp_path / "s.yaml"]))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("100000", "1e5").replace("seeds: 100", "seeds: 1e2"),
        CLEAN.replace("100000", "100_000"),
        CLEAN.replace("100000", "0100000"),
        CLEAN.replace("gaussian", "Gaussian"),
        CLEAN.replace("rho", "Rho").replace("N:", "n:").replace("seeds", "SEEDS"),
        CLEAN.replace("0.3", "'0.3'"),
        CLEAN.replace("[0.5, 0.6]", "[0.6, 0.5, 0.60]"),
        CLEAN.replace("[0.5, 0.6]", "\n  - 0.5\n  - 0.6"),
        CLEAN.replace("[0.5, 0.6]", "{start: 0.5, stop: 0.6, num: 2}"),
        CLEAN.replace("[0.5, 0.6]", "{start: 0.5, stop: 0.6, step: 0.1}"),
        CLEAN + "criterion: auto\n",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("0.5, 0.6", "0.5,0.6, 0.6"),
        CLEAN.replace("100000", "100000,100000, 100000"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        "# ρ sweep\n---\n\n" + CLEAN + "\n\n",
    ],
)
def test_a_variant_gives_the_clean_study(text, tmp_path):
    assert study_of(text, tmp_path).plain() == study_of(CLEAN, tmp_path).plain()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "rho: 0.2\n", "`rho` is given twice.*line 8"),
        (CLEAN + "RHO: 0.2\n", "`RHO` is given twice"),
        (CLEAN.replace("0.3", ".nan"), "`rho` cannot be"),
        (CLEAN.replace("0.3", "[0.3, NaN]"), "`rho` cannot be"),
        (CLEAN.replace("0.3", "[]"), "`rho` has an empty list"),
        (CLEAN.replace("[100000]", "[]"), "`N` has an empty list"),
        (CLEAN.replace("[100000]", "{start: 10, stop: 20}"), "`N` cannot be.*`num`"),
        (CLEAN.replace("[100000]", "{start: 10, stpo: 20, num: 2}"), "`N.stpo` is not a key"),
        (CLEAN + "K: 2\n", "nothing in this study takes `K`.*`committee`"),
        (CLEAN + "Max-Iteration: 2\n", "`Max-Iteration` is not a key.*`max_iterations`"),
        (CLEAN.replace("rho", "Roh"), "`Roh` is not a key.*`rho`"),
        ("model: ising\nbeta: 1\nN: 9\nh: {start: -1, stop: 1, num: 5}", "`h` cannot be 0"),
        (CLEAN + "control: N\n", "`control` cannot be `N`"),
        ("model: committee\nK: 2\nalpha: 1\nN: 9\ncontrol: KK", "cannot be 'KK'.*mean `K`.*Valid: K, N, "),
        (CLEAN + "criterion: {observable: MM, below: 1}\n", "mean `M`.*Valid: M, "),
        (CLEAN.replace("0.3", "[0.3, 1.5]"), "`rho` cannot be '1.5'"),
        (CLEAN.replace("0.3", "0,3"), "`rho` cannot be '0,3'"),
        (CLEAN.replace("0.5, 0.6", "1,5, 2,5"), "line 5: 1,5 could be one number or two"),
        (CLEAN.replace("100000", "500, 1,500"), "line 6: 1,500 could be one number or two"),
        (CLEAN.replace("[0.5, 0.6]", "\n\t- 0.5"), r"(?s)'\\t'.*at line 6"),
        (CLEAN.replace("0.3", ""), "`rho` cannot be"),
        (CLEAN.replace("rho: 0.3\n", ""), "`rho` is missing"),
        (CLEAN.replace("rho", "roh"), "`roh` is not a key.*`rho`"),
        (CLEAN.replace("seeds", "seed"), "`seed` is not a key.*`seeds`"),
        (CLEAN.replace("[gaussian]", "[gaussian, radamacher]"), "`ensemble` cannot be.*`rademacher`"),
        (CLEAN + "kappa: 10\n", "takes `kappa`.*`conditioned`"),
        (CLEAN + "sampler: dens\n", "`sampler` cannot be.*`dense`"),
        (CLEAN + "traces: [true, false]\n", "`traces` takes one value"),
        (CLEAN + "control: ensemble\n", "`control`"),
        (CLEAN + "criterion: {observable: mes, below: 1}\n", "`criterion.observable`.*`mse`"),
        (CLEAN + "criterion: {observable: mse, bellow: 1}\n", "`criterion.bellow`.*`below`"),
        (CLEAN.replace("0.5,", "1e-6,"), "`alpha`.*no rows"),
        (CLEAN.replace("100000", "100.5"), "`N` cannot be"),
        (CLEAN.replace("[0.5, 0.6]", "{start: 0.5, stop: 0.6}"), "`alpha`.*`num`"),
        (CLEAN.replace("[0.5, 0.6]", "{start: 0.5, stop: 0.6, num: 1e9}"), "`alpha.num`"),
        (CLEAN.replace("seeds: 100", "seeds: 1e12"), "2,000,000,000,000 runs, over the limit"),
        (
            CLEAN.replace("0.3", "{start: 0.1, stop: 1, num: 99999}").replace("0.001", str([*range(9)])),
            "points",
        ),
        ("rho:0.3", "space after each colon"),
        ("", "`key: value`"),
        ("a: [1", "not valid YAML"),
        ("a: " + "[" * 50_000, "nested too deeply"),
        ("a: &a [1, 1]\nb: &b [*a, *a]\nc: [*b, *b]\n", "nested too deeply"),
        ("a: &a [*a]\n", "nested too deeply"),
        ("a: &a [" + "1," * 2000 + "]\n" + "".join(f"b{n}: *a\n" for n in range(60)), "expands"),
        ("#" * 200_000, "over the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named(text, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        study_of(text, tmp_path)


def test_numpy_grids_and_spellings_of_an_observable():
    keys = {"rho": 0.3, "alpha": [*np.linspace(0.15, 0.6, 19), 0.4], "N": np.geomspace(500, 8000, 5)}
    study = resolve(keys | {"criterion": {"observable": "Gen-MSE", "below": 1}})
    assert len(study.axes["alpha"]) == 19 and study.axes["N"] == (500, 1000, 2000, 4000, 8000)
    assert study.options.criterion.observable == "gen_mse"


@pytest.mark.parametrize("name", ["..", "../x", "/tmp/x", "a/b", "a\\b", ".", "", "a\nb", "x" * 300])
def test_a_name_cannot_leave_results(name):
    with pytest.raises(StudyError, match="`name`"):
        Folder.of(resolve({"name": name, "rho": 0.3, "alpha": 0.5, "N": 10}))


@pytest.mark.parametrize("name", ["007", "no", "1e3", "1:30"])
def test_a_name_stays_as_typed(name, tmp_path):
    assert study_of(CLEAN.replace("name: s", f"name: {name}"), tmp_path).options.name == name


@given(st.integers(1, 900), st.integers(1, 50), st.integers(2, 60))
def test_a_range_holds_the_decimals_that_a_person_would_type(first, step, count):
    typed = tuple(float(f"{first + step * n}e-3") for n in range(count))
    for spacing in ({"num": count}, {"step": step / 1000}):
        span = {"start": typed[0], "stop": typed[-1], **spacing}
        assert resolve({"rho": 0.3, "alpha": span, "N": 1000}).axes["alpha"] == typed


@given(st.text("ab:[]{},&*-#'\" \n1.e", max_size=40))
def test_any_text_is_read_or_refused(text):
    with pytest.raises(StudyError):
        resolve(loading.parse(text, "text"))
