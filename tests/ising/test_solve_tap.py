import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.stats import ortho_group

from ampsweep.core.errors import StudyError
from ampsweep.message_passing.stopping import StopRule
from ampsweep.models.ising.iteration import Adaptive
from ampsweep.models.ising.solver import solve_tap
from ampsweep.models.ising.trajectory import follow
from ampsweep.symmetric_ensembles.base import Rotated
from support.spins import exact_magnetisation, sk_matrix


def residual(couplings, h, m):
    """With an Onsager term that is computed here, from equations 6 and 9."""
    values, chi = np.linalg.eigvalsh(couplings), 1 - np.mean(m**2)
    pole = brentq(
        lambda z: np.mean(1 / (z - values)) - chi, values[-1] + 1e-12, values[-1] + 2 / chi, xtol=1e-15
    )
    return np.abs(m - np.tanh(h + couplings @ m - (pole - 1 / chi) * m)).max()


@pytest.mark.parametrize(
    ("beta", "h"),
    [(1, 1), (1.85, 1), (1.5, 0.5), (1.25, -0.2), (1.15, 0.1), (1.04, 0.01), (0.99, 0.001), (0.9, 0), (4, 5)],
)
def test_it_converges_throughout_the_stable_phase(beta, h):
    rng = np.random.default_rng(0)
    for _ in range(4):
        couplings = beta * sk_matrix(300, rng)
        assert residual(couplings, h, solve_tap(couplings, h).magnetisation) < 1e-12


def test_other_spectra_and_a_field_for_each_spin():
    rng = np.random.default_rng(0)
    rotation, patterns = ortho_group.rvs(200, random_state=rng), rng.standard_normal((200, 100))
    for couplings in (rotation * np.resize([2, -2], 200) @ rotation.T, 0.5 * patterns @ patterns.T / 200):
        h = rng.standard_normal(200)
        assert residual(couplings, h, solve_tap(couplings, h).magnetisation) < 1e-12


def test_it_finds_the_fixed_point_of_the_iteration():
    rng = np.random.default_rng(0)
    couplings = 1.2 * sk_matrix(300, rng)
    iteration = Adaptive(Rotated.of(couplings), 1.0)
    gamma = follow(iteration, iteration.start(rng), StopRule(300, floor=1e-30)).gamma
    np.testing.assert_allclose(solve_tap(couplings, 1).magnetisation, np.tanh(1 + gamma), atol=1e-12)


@pytest.mark.parametrize("n", [12, 20])
def test_it_matches_exact_enumeration_and_beats_mean_field(n):
    rng = np.random.default_rng(n)
    couplings, h = 0.4 * sk_matrix(n, rng, diagonal=False), rng.normal(0.3, 0.5, n)
    exact, mean_field = exact_magnetisation(couplings, h), np.zeros(n)
    for _ in range(200):
        mean_field = np.tanh(h + couplings @ mean_field)
    error = np.linalg.norm(solve_tap(couplings, h).magnetisation - exact)
    assert error < np.linalg.norm(mean_field - exact) / 2
    assert error / np.sqrt(n) < 0.5 * 0.4**2 * np.sqrt(2 / n)


def test_an_uneven_diagonal_is_no_field():
    rng = np.random.default_rng(0)
    couplings = sk_matrix(100, rng, diagonal=False)
    loaded = solve_tap(couplings + np.diag(rng.uniform(0, 5, 100)), 1)
    np.testing.assert_allclose(loaded.magnetisation, solve_tap(couplings, 1).magnetisation, atol=1e-12)


@pytest.mark.parametrize(("beta", "h"), [(0.5, 0.1), (1.2, 0.02), (2, 0.1), (2, -0.1)])
def test_a_ferromagnet_follows_its_field(beta, h):
    curie_weiss = brentq(lambda m: m - np.tanh(beta * m + abs(h)), 1e-9, 1) * np.sign(h)
    found = solve_tap(np.full((400, 400), beta / 400), h)
    np.testing.assert_allclose(found.magnetisation, curie_weiss, atol=10 / 400)


def test_free_spins_and_extreme_fields():
    h = np.array([-1000, -1, 0, 1e-20, 40])
    np.testing.assert_allclose(solve_tap(sparse.csr_array((5, 5)), h).magnetisation, np.tanh(h), rtol=1e-14)
    assert solve_tap([[3]], 0.5).magnetisation == pytest.approx(np.tanh(0.5))
    assert (solve_tap(sk_matrix(9, np.random.default_rng(0)), 1e4).magnetisation == 1).all()


@pytest.mark.parametrize(("beta", "h"), [(2.5, 1), (3, 0.1), (2, 0.001), (2, 0), (20, 1)])
def test_the_spin_glass_has_no_stable_solution(beta, h):
    with pytest.raises(StudyError, match="no stable solution"):
        solve_tap(beta * sk_matrix(300, np.random.default_rng(0)), h)


@pytest.mark.parametrize(("n", "beta", "h"), [(1000, 1.25, 0.01), (300, 1.4, 0), (300, 1.5, 0.1)])
def test_a_weak_field_does_not_hide_the_spin_glass(n, beta, h):
    """A finite matrix has a solution there, with m ≈ 0 and the pole on its top eigenvalue."""
    rng = np.random.default_rng(0)
    for _ in range(4):
        with pytest.raises(StudyError, match="no stable solution"):
            solve_tap(beta * sk_matrix(n, rng), h)


@pytest.mark.parametrize(
    ("couplings", "h", "cause"),
    [
        ([[0, 1], [2, 0]], 1, r"not symmetric: J\[0, 1\] = 1 but J\[1, 0\] = 2"),
        ([[0, 1e-9], [0, 0]], 1, "not symmetric"),
        ([[0, np.nan], [np.nan, 0]], 1, "`J` is not finite"),
        ([[0, 1], [1, 0]], np.inf, "`h` is not finite"),
        ([[0, 1], [1, 0]], [1, 2, 3], "one for each spin"),
        ([[0, 1, 2], [1, 0, 2]], 1, "square"),
        ([[0, 1], [1]], 1, "unequal length"),
        ([[0, 1j], [-1j, 0]], 1, "real numbers"),
        ([], 1, "square"),
    ],
)
def test_bad_input_is_named(couplings, h, cause):
    with pytest.raises(StudyError, match=cause):
        solve_tap(couplings, h)
