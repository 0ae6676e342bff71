"""What the committee stores."""

from ampsweep.core.protocol import Axis, Variable
from ampsweep.models.variables import COUNTS, ERRORS, GROWTH, THEORY

_UNITS = Axis("unit", "student's unit"), Axis("teacher_unit", "teacher's unit")

_SHARED = ERRORS | {
    **GROWTH,
    "overlap": Variable("overlap with the own unit"),
    "cross_overlap": Variable("overlap with another unit", beside="overlap"),
    "specialisation": Variable("specialisation"),
}

MEASURED = {
    **_SHARED,
    "overlaps": Variable("overlap x·x̂/N", _UNITS),
    "specialisation_scaled": Variable("specialisation × ∛N"),
    **COUNTS,
}

PREDICTED = {
    **_SHARED,
    **THEORY,
    "specialisation_bayes": Variable("Bayes-optimal specialisation", beside="specialisation"),
    "alpha_specialisation": Variable("specialisation of AMP"),
}
