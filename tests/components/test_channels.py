from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special

from ampsweep.channels import averages
from ampsweep.channels.abs import Abs
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.discrete import DiscreteChannel
from ampsweep.channels.door import Door
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.channels.hidden_layer import layer_averages, layer_denoise, layer_posterior, layer_score
from ampsweep.channels.linear import Linear
from ampsweep.channels.logistic import Logistic
from ampsweep.channels.quantizer import Quantizer
from ampsweep.channels.relu import Relu
from ampsweep.channels.sign import Sign
from ampsweep.core.errors import StudyError
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.rademacher import Rademacher
from ampsweep.testing import check_channel
from support.components import channels
from support.theory import fisher_slope

BOUND = [channel.bound(1.0) for channel in channels()]
every_channel = pytest.mark.parametrize("channel", BOUND, ids=repr)
QUARTILE = NormalDist().inv_cdf(0.75)
SAMPLES = 100_000


def assert_sampled(values, expected):
    assert abs(values.mean() - expected) <= 5 * values.std() / np.sqrt(values.size) + 1e-9


def normal(x, variance):
    return np.exp(-x * x / (2 * variance)) / np.sqrt(2 * np.pi * variance)


@pytest.mark.parametrize("channel", [*channels(), Quantizer(bits=5), Logistic(gain=30)], ids=repr)
@pytest.mark.parametrize("Q", [0.2, 1.0])
def test_public_checks(channel, Q):
    check_channel(channel, Q, tolerance=1e-5)


@pytest.mark.parametrize(
    ("channel", "y", "likelihood"),
    [
        (Sign(flip=0.1), -1, lambda z: 0.9 if z < 0 else 0.1),
        (Door(door_width=QUARTILE), 1, lambda z: abs(z) > QUARTILE),
        (Door(door_width=QUARTILE), -1, lambda z: abs(z) < QUARTILE),
        (Quantizer(bits=2).bound(1.0), 1, lambda z: 0 < z < QUARTILE),
        (Quantizer(bits=2).bound(1.0), -3, lambda z: z < -QUARTILE),
        (Logistic(gain=4), -1, lambda z: special.expit(-4 * z)),
        (Relu(), 0, lambda z: z < 0),
        (Relu(output_noise=0.1), 0.2, lambda z: normal(0.2 - max(z, 0), 0.1)),
        (Abs(output_noise=0.1), -0.2, lambda z: normal(-0.2 - abs(z), 0.1)),
    ],
    ids=lambda value: "" if callable(value) else repr(value),
)
@pytest.mark.parametrize(("omega", "V"), [(0.3, 0.05), (-1.0, 2.0), (9.0, 1.0), (-9.0, 1.0)])
def test_score_against_the_definition(channel, y, likelihood, omega, V):
    def moment(k):
        def term(z):
            return (z - omega) ** k * likelihood(z) * normal(z - omega, V)

        points = [-QUARTILE, 0, QUARTILE, omega]
        return integrate.quad(term, -25, 25, points=points, epsabs=0, epsrel=1e-10, limit=200, full_output=1)[
            0
        ]

    p, first, second = map(moment, range(3))
    expected = np.log(p), first / p / V, (second / p - (first / p) ** 2 - V) / V**2
    np.testing.assert_allclose(channel.evaluate(y, omega, V), expected, rtol=1e-7, atol=1e-7)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(BOUND), st.floats(-5, 5), st.floats(-1e4, 1e4), st.floats(-14, 6))
def test_the_posterior_is_finite_and_has_no_negative_variance(channel, z, omega, power):
    V = 10**power
    score = channel.evaluate(channel.sample(np.random.default_rng(0), np.array([z])), omega, V)
    assert np.isfinite(score).all()
    assert 1 + V * score.dg >= -1e-6


@every_channel
def test_averages_against_the_general_rule(channel):
    for ratio in np.logspace(-10, 10, 6):
        m, V = ratio / (1 + ratio), 1 / (1 + ratio)
        weight, omega, y, g = averages.rule(channel, FieldLaw(m, V))
        log_p, _, dg = channel.evaluate(y, omega, V)
        assert averages.fisher(channel, m, V) == pytest.approx(weight @ g**2, rel=2e-7, abs=0)
        assert averages.fisher(channel, m, V) == pytest.approx(-weight @ dg, rel=2e-7, abs=1e-9)
        assert averages.free_entropy(channel, m, V) == pytest.approx(weight @ log_p, abs=2e-7)


@every_channel
def test_exact_limits(channel):
    G = averages.fisher(channel, 1.0, np.array([1e-12, 1e-14, 1e-40, 0]))
    assert 1e-14 * G[1] == pytest.approx(channel.exact_share, abs=1e-6)
    assert np.log(G[1] / G[0]) / np.log(100) == pytest.approx(channel.divergence, abs=1e-4)
    assert G[2] == pytest.approx(G[1] * 1e26**channel.divergence, rel=1e-4)
    assert np.isinf(G[3]) == (channel.divergence > 0)
    assert np.isinf(averages.free_entropy(channel, 1.0, 0.0)) == (channel.exact_share > 0)
    assert (gen_mse(channel, FieldLaw(1.0, 0.0)) < 1e-12) == channel.noiseless
    if channel.even:
        assert averages.fisher(channel, 1e-12, 1.0) / 1e-12 == pytest.approx(
            fisher_slope(channel, 1.0), rel=1e-6
        )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.sampled_from([Sign(), Sign(noise=0.2, flip=0.1), Logistic(gain=3, flip=0.05)]),
        min_size=2,
        max_size=2,
    ),
    st.floats(0.01, 2),
    st.floats(1e-6, 2),
    st.floats(-1, 2),
    st.floats(1e-6, 2),
)
def test_angles_give_the_errors_of_the_general_rule(pair, q, V, slope, claimed):
    teacher, student = pair
    law = FieldLaw(np.array([q, 2 * q]), V, slope, student, claimed)
    for error in (gen_error, gen_mse):
        general = error.dispatch(DiscreteChannel)
        assert general is not error.dispatch(type(teacher))
        np.testing.assert_allclose(error(teacher, law), general(teacher, law), rtol=0, atol=1e-7)


def test_known_values():
    assert averages.fisher(Sign(), 0, 1) == pytest.approx(2 / np.pi, rel=1e-10)
    assert fisher_slope(Abs(), 1.0) == pytest.approx(2, rel=1e-10)
    assert averages.free_entropy(Door().bound(1.0), [0, 1], [1, 0]) == pytest.approx(
        [-np.log(2), 0], abs=1e-12
    )
    assert averages.free_entropy(Sign(flip=0.1), 1, 0) == pytest.approx(0.1 * np.log(0.1) + 0.9 * np.log(0.9))


@pytest.mark.parametrize(
    ("teacher", "student"),
    [
        (Linear(noise=0.1), Linear(noise=0.5)),
        (Sign(flip=0.1), Logistic(gain=3)),
        (Logistic(), Sign(noise=0.2)),
        (Sign(), Sign()),
        (Sign(), Linear(noise=0.3)),
        (Door(), Door(noise=0.1)),
        (Quantizer(bits=2, noise=0.1), Quantizer(bits=2)),
        (Relu(), Linear(noise=0.2)),
        (Relu(noise=0.1), Relu(output_noise=0.01)),
        (Abs(output_noise=0.1), Abs(output_noise=0.02)),
    ],
    ids=repr,
)
def test_a_mismatched_student_against_fresh_rows(teacher, student):
    teacher = teacher.bound(1.0)
    student, rng = student.bound(1.0, teacher), np.random.default_rng(0)
    q, V, slope, claimed = 1.2, 0.3, 0.7, 0.05
    omega = np.sqrt(q) * rng.standard_normal(SAMPLES)
    residual = np.sqrt(V) * rng.standard_normal(SAMPLES)
    y = teacher.sample(rng, slope * omega + residual)
    for belief in (claimed, 0.0):
        assert_sampled(
            (y - student.predict(omega, belief)) ** 2,
            gen_mse(teacher, FieldLaw(q, V, slope, student, belief)),
        )
        error = gen_error(teacher, FieldLaw(q, V, slope, student, belief))
        if student.discrete:
            assert_sampled(y != student.classify(omega, belief), error)
        else:
            assert np.isnan(error)
    rule = averages.rule(teacher, FieldLaw(q, V, slope, student, claimed))
    ours, sampled = student.evaluate(rule.y, rule.omega, claimed), student.evaluate(y, omega, claimed)
    assert_sampled(sampled.g * residual / V, rule.weight @ (rule.g * ours.g))
    assert_sampled(sampled.g**2, rule.weight @ ours.g**2)
    assert_sampled(sampled.dg, rule.weight @ ours.dg)


def test_gen_error_by_quadrature_matches_the_closed_form():
    V = np.array([1e-10, 0.3, 1.0])
    found = gen_error(Quantizer(bits=1).bound(1.0), FieldLaw(1 - V, V))
    np.testing.assert_allclose(found, gen_error(Sign(), FieldLaw(1 - V, V)), rtol=1e-9)
    assert gen_error(Door().bound(1.0), FieldLaw([0, 1], [1, 0])) == pytest.approx([0.5, 0], abs=1e-9)


@every_channel
@pytest.mark.parametrize("sigma", [0.02, 1.5])
def test_as_a_hidden_layer(channel, sigma):
    m, V, rng = 0.6, 0.4, np.random.default_rng(0)
    omega = np.sqrt(m) * rng.standard_normal(SAMPLES // 4)
    x = channel.sample(rng, omega + np.sqrt(V) * rng.standard_normal(omega.size))
    R = x + np.sqrt(sigma) * rng.standard_normal(omega.size)
    layer, theory = layer_posterior(channel, R, sigma, omega, V), layer_averages(channel, m, V, sigma)
    assert_sampled(layer.log_partition, theory.free_entropy)
    assert_sampled(layer.g**2, theory.fisher)
    assert_sampled(x * layer.mean, theory.overlap)
    # Wrong labels are too rare at small Σ for the sample to show their scatter.
    assert abs(((x - layer.mean) ** 2).mean() - theory.mmse) < 10 * np.sqrt(theory.mmse / x.size) + 1e-9
    assert theory.overlap + theory.mmse == pytest.approx(channel.output_moments(1.0)[1], rel=1e-7)

    quick = *layer_score(channel, R, sigma, omega, V), *layer_denoise(channel, R, sigma, omega, V)
    for fused, whole in zip(
        quick, (layer.g, layer.dg.mean(), layer.mean, layer.variance.mean()), strict=True
    ):
        np.testing.assert_allclose(fused, whole, rtol=1e-9, atol=1e-11)

    R, omega, h = R[:20], omega[:20], 1e-6
    here = layer_posterior(channel, R, sigma, omega, V)
    along_R = np.subtract(
        layer_posterior(channel, R + h, sigma, omega, V), layer_posterior(channel, R - h, sigma, omega, V)
    ) / (2 * h)
    along_omega = np.subtract(*(layer_posterior(channel, R, sigma, omega + s, V) for s in (h, -h))) / (2 * h)
    expected = along_omega[0], along_omega[1], R + sigma * along_R[0], sigma * along_R[3]
    np.testing.assert_allclose(here[1:], expected, atol=1e-6)
    shifted = layer_averages(channel, [m + 1e-3, m - 1e-3], [V - 1e-3, V + 1e-3], sigma).free_entropy
    assert (shifted[0] - shifted[1]) / 1e-3 == pytest.approx(theory.fisher, rel=1e-4)


@pytest.mark.parametrize("channel", [Door(), Door(noise=0.5), Quantizer(bits=3)], ids=repr)
def test_bound_labels_are_equally_likely(channel):
    bound = channel.bound(0.3)
    np.testing.assert_allclose(np.exp(bound.evaluate(bound.labels, 0, 0.3)[0]), 1 / len(bound.labels))
    with pytest.raises(RuntimeError, match="bound"):
        averages.fisher(channel, 0.1, 0.2)


@every_channel
def test_gaussian_says_whether_the_score_is_that_of_a_normal_law(channel):
    omega = np.linspace(-1, 1, 9)
    y = channel.sample(np.random.default_rng(0), omega)
    g = channel.evaluate(y, omega, 0.5).g
    assert channel.gaussian == np.allclose(g, (y - omega) / (0.5 + channel.noise))


@pytest.mark.parametrize(
    "channel", [Sign(), Door(), Door(door_width=1), Quantizer(bits=2), Logistic(), Linear()], ids=repr
)
def test_scale_invariant_says_whether_a_larger_z_gives_the_same_y(channel):
    z = np.random.default_rng(0).standard_normal(200)
    small, large = (channel.bound(s * s).sample(np.random.default_rng(1), s * z) for s in (1.0, 4.0))
    assert channel.scale_invariant == np.array_equal(small, large)


def test_a_student_shares_the_teachers_cuts():
    teacher = Door(noise=0.3).bound(0.5)
    assert Door().bound(0.5, teacher) == replace(teacher, noise=0.0)
    teacher = Quantizer(bits=2).bound(0.5)
    assert Quantizer(bits=2).bound(0.1, teacher) == teacher


@pytest.mark.parametrize("rounding", [0, 2e-7, -2e-7])
def test_ties_fall_either_way_whatever_the_rounding(rounding):
    rng = np.random.default_rng(0)
    sums = 2 * rng.binomial(100, 0.5, SAMPLES) - 100
    y = Sign().sample(rng, sums / 10 + rounding)
    assert np.array_equal(y[sums != 0], np.sign(sums[sums != 0]))
    assert_sampled(y[sums == 0], 0)
    assert y[sums == 0].std() > 0.99


def test_ties_of_the_single_precision_sampler():
    rng, order = np.random.default_rng(0), MatrixSpec((20_000, 1000), np.dtype(np.float32))
    z = Rademacher().draw(rng, order).forward(rng.choice([-1.0, 1.0], 1000))
    tied = np.rint(z * np.sqrt(1000)) == 0
    first, second = (Sign().sample(rng, z) for _ in range(2))
    assert np.array_equal(first[~tied], np.sign(z[~tied]))
    assert_sampled(first[tied] * second[tied], 0)


@pytest.mark.parametrize("bits", [1, 2, 5, 8])
def test_the_quantiser_reports_the_bin(bits):
    channel, z = Quantizer(bits=bits).bound(1.0), np.random.default_rng(0).standard_normal((50, 200))
    z = np.where(abs(z[..., None] - channel.cuts).min(-1) < 1e-4, 9.0, z)  # No ties.
    expected = np.array(channel.labels)[np.searchsorted(channel.cuts, z)]
    assert np.array_equal(channel.sample(np.random.default_rng(1), z), expected)


@pytest.mark.parametrize("V", [1e-4, 0.02, 0.5])
def test_a_fine_quantisers_error_against_an_even_grid(V):
    channel, (omega, step) = Quantizer(bits=6).bound(1.0), np.linspace(-9, 9, 18001, retstep=True)
    chances = np.diff(special.ndtr((np.r_[-99, channel.cuts, 99] - omega[:, None]) / np.sqrt(V)))
    spread = chances @ np.square(channel.labels) - (chances @ channel.labels) ** 2
    assert gen_mse(channel, FieldLaw(1 - V, V)) == pytest.approx(
        step * normal(omega, 1 - V) @ spread, rel=1e-9
    )


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(-1, 2), st.floats(-6, 2), st.floats(0.1, 10), st.sampled_from([0, 0.1]))
def test_a_long_logistic_score_agrees_with_the_formula(log_gain, log_V, size, flip):
    channel, V, rng = Logistic(gain=10**log_gain, flip=flip), 10**log_V, np.random.default_rng(0)
    y, omega = rng.choice([-1.0, 1.0], 40_000), size * rng.standard_normal(40_000)
    (g, dg), expected = channel.score(y, omega, V), channel.evaluate(y, omega, V)
    np.testing.assert_allclose(g, expected.g, atol=1e-7 * channel.gain)
    assert dg == pytest.approx(expected.dg.mean(), rel=1e-6)


def test_the_logistic_table_is_never_read_beyond_its_ends():
    y, omega = np.full(2000, 3.0), np.linspace(-1, 1, 2000)
    np.testing.assert_allclose(Logistic().score(y, omega, 1.0)[0], Logistic().evaluate(y, omega, 1.0).g, 1e-7)
    assert np.isnan(Logistic().score(y * np.nan, omega, 1.0)[1])
    assert np.isnan(Logistic().score(y, omega, -2.0)[1])


def test_an_estimate_of_zero_is_a_guess():
    assert gen_error(Sign(), FieldLaw(0, 0)) == 0.5
    assert gen_mse(Sign(), FieldLaw(0, 1, claimed=0)) == pytest.approx(1)


def test_a_continuous_z_has_no_ties():
    z = np.random.default_rng(0).standard_normal(10**6)
    assert (abs(z) < 1e-5).any()
    assert np.array_equal(Sign().sample(np.random.default_rng(1), z), np.sign(z))


@pytest.mark.parametrize(
    ("channel", "y"),
    [
        (Sign(), [1, 0]),
        (Quantizer(bits=2), [1, 2]),
        (Abs(), [1, -1]),
        (Relu(), [0, -1]),
        (Linear(), [0, np.nan]),
    ],
    ids=repr,
)
def test_impossible_labels_are_named(channel, y):
    channel.check_labels(y[:1])
    with pytest.raises(StudyError, match=f"`{channel.name}` channel cannot produce y = {y[1]}"):
        channel.check_labels(y)


def test_a_student_must_be_able_to_explain_the_teacher():
    Linear().check_teacher(Sign(), 1.0)
    Logistic().check_teacher(Sign(), 1.0)
    for student, teacher in [(Sign(), Linear()), (Relu(), Relu(output_noise=0.1)), (Abs(), Sign())]:
        with pytest.raises(StudyError, match="student_channel"):
            student.check_teacher(teacher, 1.0)


@settings(max_examples=25)
@given(bits=st.integers(1, 8), log_variance=st.floats(-14, 2))
def test_a_quantizers_nearby_bins_tell_what_all_its_labels_do(bits, log_variance):
    channel, omega = Quantizer(bits=bits).bound(0.7), np.random.default_rng(bits).normal(0, 1.2, 50)
    S = np.array(10.0**log_variance)
    np.testing.assert_allclose(
        channel._moments(omega, S), DiscreteChannel._moments(channel, omega, S), 1e-7, 1e-9
    )
    np.testing.assert_array_equal(channel._likeliest(omega, S), DiscreteChannel._likeliest(channel, omega, S))
