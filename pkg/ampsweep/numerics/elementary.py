"""Elementary functions for kernels, written so that loops over them vectorise.

A call to libm stops LLVM from vectorising a loop, so these are polynomials and selections only. Their
relative error is about 1e-15, or |x|·1e-16 for the exponential of a large x.
"""

import math
from typing import Any

import numpy as np
from numba import extending, types
from numba.extending import overload

from ampsweep.numerics.jit import inline

# An intrinsic is called without its first parameter, which Numba's annotations do not say.
intrinsic: Any = extending.intrinsic

# The number factor · exp(exponent), as (exponent, factor). Sums and ratios of these need no logarithm.
Weight = tuple[float, float]

LOG_2PI = math.log(2 * math.pi)
_LOG_2 = math.log(2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROOT_2PI = math.sqrt(2 * math.pi)

# Coefficients, highest power first. Taylor series of exp(r) for |r| < ln(2)/2, and of atanh(s)/s in s².
_EXP = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH = tuple(1 / (2 * k + 1) for k in range(9, -1, -1))
# Laplace's continued fraction for the normal hazard is t + 1/(t + c), with c = 2/(t + 3/(t + ...)).
# This is a least-squares rational fit to c on t ≥ 0, made in 60 digits; its relative error is 2e-15.
_FRACTION_TOP = (
    2.0, 56.5070162392122, 810.6930629232384, 7575.420875345834, 50298.878855886614, 245145.30271324987,
    877750.41639538, 2239088.7970517487, 3738167.674262555, 3194799.708906757,
)  # fmt: skip
_FRACTION_BOTTOM = (
    1.0, 28.253508119601715, 408.34653146416935, 3872.4709615208158, 26353.479073622337, 133596.73751063214,
    509567.4882106235, 1444857.8977699166, 2926428.595627591, 3855571.890967486, 2549081.3625941947,
)  # fmt: skip


@intrinsic
def _bits(_context: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(types.int64))

    return types.int64(types.float64), generate


@intrinsic
def _from_bits(_context: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@intrinsic
def _polynomial(_context: Any, coefficients: Any, _x: Any) -> Any:
    """A polynomial by Estrin's scheme, whose short chains of dependent operations keep the core busy."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        terms = [builder.extract_value(args[0], k) for k in reversed(range(len(coefficients)))]
        power, fused = args[1], ("contract",)
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] * (len(terms) % 2)
            terms = [builder.fadd(a, builder.fmul(b, power, flags=fused), flags=fused) for a, b in pairs]
            terms, power = terms + odd_one, builder.fmul(power, power)
        return terms[0]

    return types.float64(coefficients, types.float64), generate


@inline
def exp(x: float) -> float:
    """Zero below −708 and infinite above 709."""
    inside = x if x > -708.0 else -708.0
    inside = inside if inside < 709.0 else 709.0
    power = np.rint(inside * (1 / _LOG_2))
    value = _polynomial(_EXP, x - power * _LOG_2) * _from_bits((np.int64(np.int32(power)) + 1023) << 52)
    value = math.inf if x > 709.0 else value
    return 0.0 if x < -708.0 else value


@inline
def log(x: float) -> float:
    """Subnormal numbers count as zero."""
    bits = _bits(x)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = _from_bits(bits - (power << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    value = np.int32(power) * _LOG_2 + 2.0 * s * _polynomial(_ATANH, s * s)
    value = value if x < math.inf else x
    value = -math.inf if x < 2.3e-308 else value
    return math.nan if x < 0.0 else value


@inline
def tanh(x: float) -> float:
    """Its error is absolute near zero."""
    small = exp(-2.0 * abs(x))
    return math.copysign((1.0 - small) / (1.0 + small), x)


@inline
def log_normal(x: float, variance: float) -> float:
    """ln N(x; 0, variance)."""
    return -0.5 * (x * x * (1.0 / variance) + log(variance) + LOG_2PI)


@inline
def _fraction(t: float) -> float:
    capped = 1e25 if t > 1e25 else t
    return _polynomial(_FRACTION_TOP, capped) / _polynomial(_FRACTION_BOTTOM, capped)


@inline
def mills_ratio(t: float) -> float:
    """P(X > t) over the density at t, for a standard normal X and t ≥ 0. It is √(π/2)·erfcx(t/√2)."""
    inner = t + _fraction(t)
    return inner / (t * inner + 1.0)


@inline
def log_of(weight: Weight) -> float:
    return weight[0] + log(weight[1])


@inline
def share_of(part: Weight, whole: Weight) -> float:
    return part[1] / whole[1] * exp(part[0] - whole[0])


@inline
def far_tail(t: float) -> tuple[Weight, float, float, float]:
    """`normal_tail` for t ≥ 0. The continued fraction gives each without cancellation, however large t is."""
    fraction = _fraction(t)
    excess = 1.0 / (t + fraction)
    hazard = t + excess
    return (-0.5 * t * t, (1 / _ROOT_2PI) / hazard), hazard, excess, excess * (fraction - excess)


@inline
def normal_tail(t: float) -> tuple[Weight, float, float, float]:
    """P(X > t) for a standard normal X, and given X > t, the means of X and of X − t and the variance."""
    (exponent, factor), hazard, excess, variance = far_tail(abs(t))
    bell = exp(exponent)
    bulk = 1.0 - bell * factor
    mean = bell * (1 / _ROOT_2PI) / bulk
    return (
        (exponent if t > 0.0 else 0.0, factor if t > 0.0 else bulk),
        hazard if t > 0.0 else mean,
        excess if t > 0.0 else mean - t,
        variance if t > 0.0 else 1.0 - mean * (mean - t),
    )


@inline
def normal_interval(low: float, high: float) -> tuple[Weight, float, float]:
    """P(low < X < high), and the mean and variance given that. Both ends must be finite."""
    mirrored = low + high < 0.0
    near, mean_near, _, variance_near = normal_tail(-high if mirrored else low)
    far, mean_far, _, variance_far = far_tail(-low if mirrored else high)
    # The near tail less the far one: a mixture with one negative weight.
    ratio = share_of(far, near)
    odds = ratio / (1.0 - ratio)
    gap = mean_far - mean_near
    mean = mean_near - odds * gap
    variance = variance_near + odds * (variance_near - variance_far - (1.0 + odds) * gap * gap)
    return (near[0], near[1] * (1.0 - ratio)), -mean if mirrored else mean, variance


@inline
def mix(
    a: Weight, mean_a: float, variance_a: float, b: Weight, mean_b: float, variance_b: float
) -> tuple[Weight, float, float]:
    """The weight, mean and variance of a mixture of two parts, from theirs.

    It equally gives A + B and the two derivatives of its logarithm, from those of A and B.
    """
    ratio, first = exp(-abs(a[0] - b[0])), a[0] > b[0]
    part_a, part_b = a[1] * (1.0 if first else ratio), b[1] * (ratio if first else 1.0)
    inverse = 1.0 / (part_a + part_b)
    share_a, share_b, gap = part_a * inverse, part_b * inverse, mean_a - mean_b
    return (
        (a[0] if first else b[0], part_a + part_b),
        share_a * mean_a + share_b * mean_b,
        share_a * variance_a + share_b * variance_b + share_a * share_b * gap * gap,
    )


def at(values: Any, i: Any) -> float:
    """`values[i]`, or `values` itself if it is one number. In a kernel the choice costs nothing."""
    return values[i] if np.ndim(values) else values


@overload(at, strict=False)
def _at(values: Any, i: Any) -> Any:
    return (lambda values, i: values[i]) if isinstance(values, types.Array) else (lambda values, i: values)


def store(out: Any, i: Any, log_partition: Any, first: Any, second: Any) -> Any:
    """Write all three to the rows of a matrix `out`, or only `first` to a vector. Returns `second`.

    So one kernel serves theory and the algorithms' inner loop, where the compiler drops the logarithms.
    An `if` among its arguments keeps the loop from vectorising.
    """
    out[..., i] = first if out.ndim == 1 else (log_partition, first, second)
    return second


@overload(store, strict=False)
def _store(out: Any, i: Any, log_partition: Any, first: Any, second: Any) -> Any:
    def into_vector(out: Any, i: int, log_partition: float, first: float, second: float) -> float:
        out[i] = first
        return second

    def into_rows(out: Any, i: int, log_partition: float, first: float, second: float) -> float:
        out[0, i], out[1, i], out[2, i] = log_partition, first, second
        return second

    return into_vector if out.ndim == 1 else into_rows
