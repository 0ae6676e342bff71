"""What the models share whose runs are iterations."""

from dataclasses import dataclass

from ampsweep.core.key import key
from ampsweep.core.protocol import Model


@dataclass(frozen=True)
class Iterative(Model):
    early_stop: bool = key("give up runs that are stuck", True, role="solver")
