from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from ampsweep.cli import app
from ampsweep.core.errors import StudyError
from support.own_data import sparse_signal

RNG = np.random.default_rng(0)
F, X = RNG.standard_normal((30, 40)), sparse_signal(RNG, 40, 4)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("F.npy", F)
    np.savetxt("F.csv", F, delimiter=",")
    np.savetxt("y.csv", F @ X)
    sparse.save_npz("F.npz", sparse.csr_array(F))
    io.savemat("both.mat", {"A": F, "b": F @ X})
    np.savez("all.npz", F=F, y=F @ X, x=X)


def solve(words):
    app(["solve", *words.split()], result_action="return_value")


@pytest.mark.parametrize(
    "inputs", ["F.npy y.csv", "F.csv y.csv", "F.npz y.csv", "both.mat", "all.npz --y-name y"]
)
def test_each_format_gives_the_signal(inputs):
    solve(f"{inputs} -o out/fit.npz --predict F.npy")
    with np.load("out/fit.npz") as fit:
        assert fit["status"] == "converged"
        np.testing.assert_allclose(fit["mean"], X, atol=1e-6)
        np.testing.assert_allclose(fit["prediction"], F @ X, atol=1e-5)


def test_the_options_that_refusals_name_settle_headings_and_indices():
    frame = pd.DataFrame(F, 2 * np.arange(30), range(400, 440))
    frame.to_csv("F.csv", index=False)
    frame.to_csv("new.csv", header=False)
    pd.Series(F @ X).to_csv("y.csv", index=False)
    words = "F.csv y.csv -o fit.npz --predict new.csv"
    for option in ("--matrix-header-lines 1", "--y-header-lines 1", "--predict-index-columns 1"):
        with pytest.raises(StudyError, match=f"`{option}` if it is an? "):
            solve(words)
        words += f" {option}"
    solve(words)
    with np.load("fit.npz") as fit:
        np.testing.assert_allclose(fit["prediction"], F @ X, atol=1e-5)


def test_printed_and_written_tables_agree(capsys):
    solve("F.npy y.csv --rho 0.2")
    printed = capsys.readouterr()
    solve("F.npy y.csv --set rho=0.2 -o fit.csv --predict F.csv")
    assert printed.out == Path("fit.csv").read_text()
    assert "rho: 0.2\n" in printed.err
    np.testing.assert_allclose(np.genfromtxt("fit.csv", delimiter=",", names=True)["mean"], X, atol=1e-6)
    assert len(np.genfromtxt("fit.prediction.csv", delimiter=",", names=True)) == 30


@pytest.mark.parametrize("output", ["y.csv", "link.csv", "F.npz", "new.csv"])
def test_an_input_is_never_overwritten(output):
    Path("link.csv").symlink_to("y.csv")
    Path("F.csv").rename("new.prediction.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(StudyError, match="one of the input files"):
        solve(f"F.npz y.csv --predict new.prediction.csv -o {output}")
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_an_unfinished_fit_is_written_and_fails():
    with pytest.raises(SystemExit, match="did not converge"):
        solve("F.npy y.csv --max-iterations 2 -o fit.npz")
    with np.load("fit.npz") as fit:
        assert fit["status"] == "max_iterations"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("F.npy", "measurements too"),
        ("F.npy y.csv -o fit.xlsx", r"\.npz or \.csv"),
        ("F.npy y.csv --predict y.csv", "40 columns"),
        ("F.npy y.csv --set y=1", "files, not keys"),
        ("all.npz", "exactly one vector"),
    ],
)
def test_mistakes_are_named(words, message):
    with pytest.raises(StudyError, match=message):
        solve(words)
