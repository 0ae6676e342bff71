"""The errors that a student makes on a new measurement.

A channel that has closed forms registers them with these functions, in its own file.
"""

from functools import singledispatch

import numpy as np

from ampsweep.channels.averages import FieldLaw, panel_edges
from ampsweep.channels.base import Channel
from ampsweep.numerics.broadcast import in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import column, normal_rule


@singledispatch
def gen_error(channel: Channel, law: FieldLaw) -> Array:
    """The probability that the student's likeliest label is wrong.

    Parameters
    ----------
    channel
        The teacher's channel, which draws y.
    law
        The law of the student's field and the teacher's z on a new row, and what the student believes.

    Returns
    -------
    One probability for each element of `law`. It is NaN if the teacher's or the student's y is continuous.
    """
    return np.full(np.broadcast(law.q, law.V, law.slope).shape, np.nan)[()]


@singledispatch
def gen_mse(channel: Channel, law: FieldLaw) -> Array:
    """The mean squared error of the student's mean of y. The parameters are those of `gen_error`."""
    student, student_S = law.belief(channel)
    if student is None and np.any(np.not_equal(law.slope, 1)):
        student = channel

    def error(q: Array, S: Array, slope: Array, student_S: Array) -> Array:
        omega, weight = normal_rule(q, *panel_edges(channel, S, slope, student, student_S))
        mean, variance = channel._moments(column(slope) * omega, column(S))
        if student is not None:
            variance = variance + (mean - student._moments(omega, column(student_S))[0]) ** 2
        return np.vecdot(weight, variance)

    return in_blocks(error, channel._block_size, law.q, channel._add_noise(law.V), law.slope, student_S)
