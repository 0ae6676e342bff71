"""State evolution, free entropy and phases of generalised linear models."""

from ampsweep.models.glm.theory.lasso import lasso_theory, minimax_level
from ampsweep.models.glm.theory.mismatched import gamp_theory
from ampsweep.models.glm.theory.optimum import Optimum
from ampsweep.models.glm.theory.variables import PREDICTED
from ampsweep.models.theory import Theory

__all__ = ["PREDICTED", "Optimum", "Theory", "gamp_theory", "lasso_theory", "minimax_level"]
