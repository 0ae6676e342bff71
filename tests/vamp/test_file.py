import numpy as np
import pytest
from scipy import sparse

from ampsweep import StudyError, fit_thresholds, predict, simulate
from ampsweep.ensembles.file import File

N = 200


def saved(path, matrix):
    np.save(path / "F.npy", matrix)
    return {"ensemble": "file", "matrix": str(path / "F.npy")}


@pytest.fixture
def entries():
    return np.random.default_rng(0).standard_normal((2 * N, N))


def test_the_prediction_comes_from_the_rows_that_are_taken(tmp_path, entries):
    matrix = 1e150 * entries * np.geomspace(1, 30, 2 * N)[:, None]
    alphas = [0.33, 1.0, 1.7]
    theory = predict(prior="gaussian", noise=0.1, alpha=alphas, **saved(tmp_path, matrix))
    for alpha, mmse in zip(alphas, theory.mmse.values, strict=True):
        rows = matrix[: round(alpha * N)] / 1e150
        gram = rows.T @ rows * len(rows) / np.sum(rows**2)
        assert mmse == pytest.approx(np.mean(1 / (1 + np.linalg.eigvalsh(gram) / 0.1)), rel=3e-3)


def test_runs_agree_with_the_spectrum_and_take_n_from_the_file(tmp_path, entries):
    keys = {"rho": 0.3, "noise": 0.05, "alpha": [0.5, 1.5]}
    keys |= saved(tmp_path, entries * np.geomspace(1, 30, 2 * N)[:, None])
    runs = simulate(seeds=60, **keys)
    assert runs.N == N
    np.testing.assert_array_equal(runs.M.sel(seed=0), [100, 300])
    assert (
        np.abs(runs.mse.mean("seed") - predict(**keys).mse) < 4 * runs.mse.std("seed") / np.sqrt(60)
    ).all()


def test_a_fixed_size_gives_a_midpoint_and_no_limit(tmp_path, entries):
    runs = simulate(rho=0.3, alpha="auto", max_runs=200, **saved(tmp_path, entries[:160]))
    table = fit_thresholds(runs)
    assert 0.48 < table.midpoint.item() < 0.56
    assert table.threshold_theory.item() == pytest.approx(0.4802095)
    assert table.verdict.item() == "inconclusive"


def test_repeated_rows_count_once(tmp_path, entries):
    keys = {"rho": 0.3} | saved(tmp_path, np.repeat(entries[:N], 2, axis=0))
    theory = predict(**keys)
    np.testing.assert_allclose([theory.alpha_it, theory.alpha_amp], [0.6, 2 * 0.4802], atol=2 / N)
    np.testing.assert_array_equal(simulate(alpha=[0.7, 1.5], seeds=4, **keys).success.mean("seed"), [0, 1])


def test_nothing_is_predicted_beyond_the_last_row(tmp_path, entries):
    theory = predict(rho=0.3, alpha=[0.4, 0.6], **saved(tmp_path, entries[:80]))
    np.testing.assert_allclose(theory.mse, [0.1153431, np.nan], rtol=1e-6)
    assert np.isnan(theory.alpha_amp)


def test_a_changed_file_is_read_again(tmp_path, entries):
    keys = {"rho": 0.1, "alpha": 0.5} | saved(tmp_path, entries)
    assert predict(**keys).mse == 0
    assert simulate(seeds=2, **keys).success.all()
    saved(tmp_path, np.tile(entries[:10], (39, 1)))
    assert predict(**keys).mse > 0.05
    assert not simulate(seeds=2, **keys).success.any()


def test_a_sparse_file_is_used_like_a_dense_one(tmp_path, entries):
    matrix = entries * (np.abs(entries) > 1)
    sparse.save_npz(tmp_path / "F.npz", sparse.csr_array(matrix))
    runs = simulate(rho=0.1, alpha=0.6, seeds=2, ensemble="file", matrix=str(tmp_path / "F.npz"))
    assert runs.success.all()


@pytest.mark.parametrize(
    ("keys", "cause"), [({"alpha": 0.5, "N": 100}, "has 200 columns"), ({"alpha": 2.5}, "can be at most 2")]
)
def test_a_shape_that_the_file_cannot_give_is_refused(tmp_path, entries, keys, cause):
    with pytest.raises(StudyError, match=cause):
        simulate(rho=0.3, **keys, **saved(tmp_path, entries))


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize(("used", "left"), [(5, 10_000), (10_004, 6), (10_010, 0)])
def test_unseen_rows_follow_the_used_ones_on_the_same_scale(tmp_path, form, used, left):
    matrix = np.random.default_rng(0).standard_normal((10_010, 3)) * np.geomspace(1, 30, 10_010)[:, None]
    path = tmp_path / "F.npz"
    if form == "sparse":
        sparse.save_npz(path, sparse.csr_array(matrix))
    else:
        np.savez(path, matrix)
    rows = File(matrix=path).unseen_rows((used, 3))
    assert rows.shape == (left, 3)
    np.testing.assert_allclose(rows, matrix[used : used + left] * np.sqrt(used / np.sum(matrix[:used] ** 2)))
