import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special

from ampsweep.numerics import elementary
from ampsweep.numerics.adaptive import integrate as adaptive
from ampsweep.numerics.quadrature import bump, graded, normal_rule, step
from ampsweep.numerics.survey import smooth_panels

quick = settings(derandomize=True, deadline=None, max_examples=100)


@quick
@given(st.floats(-700, 700))
def test_exp_and_log(x):
    assert elementary.exp(x) == pytest.approx(np.exp(x), rel=1e-15 + 2e-16 * abs(x), abs=0)
    assert elementary.log(np.exp(x)) == pytest.approx(np.log(np.exp(x)), rel=1e-15, abs=0)


def test_special_values_keep_their_meaning():
    values = [np.nan, np.inf, -np.inf, 0.0, -1e3, 1e3]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose([elementary.exp(x) for x in values], np.exp(values))
        np.testing.assert_allclose([elementary.log(x) for x in values], np.log(values))
    mass, *moments = elementary.normal_tail(np.nan)
    assert np.isnan([elementary.log_of(mass), *moments]).all()


@quick
@given(st.floats(-30, 30) | st.floats(30, 1e8))
def test_normal_tail(t):
    mass, mean, _, _ = elementary.normal_tail(t)
    mills = np.sqrt(np.pi / 2) * special.erfcx(t / np.sqrt(2))
    assert elementary.log_of(mass) == pytest.approx(special.log_ndtr(-t), rel=1e-14, abs=1e-15)
    assert mean == pytest.approx(1 / mills, rel=1e-12, abs=0)
    if t >= 0:
        assert elementary.mills_ratio(t) == pytest.approx(mills, rel=1e-14, abs=0)


@pytest.mark.parametrize("t", [-3.0, 0.0, 2.0, 50.0, 1e7])
def test_the_excess_and_the_variance_do_not_cancel(t):
    scale = max(t, 1)
    moments = [
        integrate.quad(lambda s, k=k: s**k * np.exp(-t * s / scale - (s / scale) ** 2 / 2), 0, 60)[0]
        for k in range(3)
    ]
    excess = moments[1] / moments[0]
    expected = excess / scale, (moments[2] / moments[0] - excess**2) / scale**2
    np.testing.assert_allclose(elementary.normal_tail(t)[2:], expected, rtol=1e-9)


def test_panels_resolve_narrow_features():
    widths = np.array([1.0, 1e-3, 1e-7])
    x, weight = normal_rule(2.0, bump(0.4, widths))
    expected = special.ndtr(-0.4 / np.sqrt(2 + widths**2))
    np.testing.assert_allclose(np.vecdot(weight, special.ndtr((x - 0.4) / widths[:, None])), expected, 1e-10)
    x, weight = normal_rule(1.0, step(0, 1e-6))
    assert weight @ (special.expit(x / 1e-6) * special.expit(-x / 1e-6)) == pytest.approx(
        1e-6 / np.sqrt(2 * np.pi), rel=1e-9, abs=0
    )


@pytest.mark.parametrize("narrow", [1.0, 1e-4, 1e-30])
def test_the_graded_rule_spans_two_scales(narrow):
    x, dx = graded(-8.0, 8.0, 2 * narrow, 2.0, 0.2)
    total = dx @ (np.exp(-0.5 * x**2) + np.exp(-0.5 * (x / narrow) ** 2) / narrow)
    assert total == pytest.approx(2 * np.sqrt(2 * np.pi), rel=1e-9)


def test_adaptive_rule_finds_every_narrow_peak():
    centres = np.random.default_rng(0).uniform(0.1, 9, 200)
    found = adaptive(
        lambda owner, x: [-0.5 * ((abs(x - 0.05) - centres[owner]) / 1e-3) ** 2],
        np.tile([-10.0, 10.0], (200, 1)),
        1e-7,
    )
    np.testing.assert_allclose(np.exp(found.log_total), 2e-3 * np.sqrt(2 * np.pi), rtol=1e-6)
    np.testing.assert_allclose(found.moments(found.weight)[1], centres**2 + 1e-6, rtol=1e-6)


def test_resolve_locates_kinks_and_jumps():
    _, sharp = smooth_panels(lambda x: np.exp(-abs(x - 1.3)) + (abs(x + 2) < 0.1), -50, 50, "it")
    np.testing.assert_allclose(sharp, [-2.1, -1.9, 1.3], atol=1e-6)
