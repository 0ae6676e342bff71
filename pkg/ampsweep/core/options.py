"""The keys that steer a sweep. They take one value each and are stored as attributes."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Finite = Annotated[float, Field(allow_inf_nan=False)]


class Criterion(BaseModel):
    """Success is `observable` on one side of a value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    observable: str
    below: Finite | None = None
    above: Finite | None = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.below is None) == (self.above is None):
            raise ValueError("give exactly one of `below` and `above`")
        return self


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str | None = Field(None, description="the output goes to `results/<name>/`; required in a file")
    seeds: int = Field(20, ge=1, description="runs per point; with an `auto` axis the sweep chooses")
    root_seed: int = Field(
        0, ge=0, lt=2**64, description="another value gives an independent repeat of the study"
    )
    criterion: Criterion | Literal["converged", "recovered"] | None = Field(
        None,
        description="what counts as `success`, as in `{observable: mse, below: 0.01}`; `converged` or "
        "`recovered` judges a loss of stability by that status instead of `growth`",
    )
    control: str | None = Field(
        None,
        description="the key that a threshold is sought along; by default `alpha`, or `beta` for `ising`",
    )
    precision: Finite = Field(0.01, gt=0, description="the wanted half-width of a threshold's 95% interval")
    max_runs: int | None = Field(
        None, ge=1, description="with an `auto` axis, the budget of runs, shared equally by the curves"
    )
    plugins: tuple[str, ...] = Field((), description="Python files that define your own components")
