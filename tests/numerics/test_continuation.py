import numpy as np
import pytest

from ampsweep.numerics.continuation import Path


def cubic(u):
    return np.array([u[0] - u[1] ** 3 + 3 * u[1]])


def follow(residual, **effort):
    return Path(residual, np.array([-18.0, -3.1]), lambda u: 1.0, lambda u: u[1] > 3, **effort)


def test_a_path_goes_round_a_fold_and_on_past_its_end():
    path = follow(cubic)
    points = np.array([path(t) for t in np.linspace(0, path.t[-1] + 1, 200)])
    assert path.complete
    assert np.all(np.diff(points[:, 1]) > 0)
    assert np.any(np.diff(points[:, 0]) < 0)
    np.testing.assert_allclose(cubic(points.T), 0, atol=1e-8)


def test_a_path_that_ends_early_says_so():
    cut = follow(lambda u: cubic(u) if u[1] < 2 else np.array([np.nan]), shortest=1e-3)
    assert not cut.complete
    assert cut.points[-1, 1] == pytest.approx(2, abs=0.01)
    short = follow(cubic, most_steps=3)
    assert (short.complete, len(short.points)) == (False, 4)
