"""The flags that choose a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import wayfare as wf
from wayfare.cli.options import panel, point
from wayfare.cli.reading import Space
from wayfare.errors import InputError

if TYPE_CHECKING:
    from wayfare.api import Model

_model = panel("Model")
_KEYWORDS = {"covariate": "covariates"}
_MODELS = (
    "random, correlated, rotated, biased, biased-correlated, independent, hmm, colony, colony-2017, "
    "or a TOML model file"
)


@dataclass
class Choice:
    model: Annotated[str | None, _model(f"One of {_MODELS}.")] = None
    pooling: Annotated[str | None, _model("How animals share parameters: complete, partial or none.")] = None
    states: Annotated[
        int | None, _model("How many states hmm has (2), or kinds of moving a colony has (1).")
    ] = None
    covariate: Annotated[
        list[str] | None,
        _model("A term of the transitions: COLUMN, COLUMN^2, spline(COLUMN) or time_of_day."),
    ] = None
    labels: Annotated[str | None, _model("A column that gives the state of some fixes.")] = None
    step: Annotated[
        str | None, _model("Step lengths in hmm: gamma (the default), weibull or log-normal.")
    ] = None
    turn: Annotated[str | None, _model("Turns in hmm: von-mises (the default) or wrapped-cauchy.")] = None
    focal: Annotated[
        str | None, _model("The ID of an animal, such as the queen, that others respond to.")
    ] = None
    radius: Annotated[
        float | None, _model("How close a neighbour is; by default from the animals' spacing.")
    ] = None
    through_walls: Annotated[
        bool | None, _model("Measure to neighbours in straight lines.", "--through-walls")
    ] = None
    rest_threshold: Annotated[float | None, _model("The longest step that counts as rest; by default 0.")] = (
        None
    )
    spacing: Annotated[float | None, _model("The distance between the knots of surfaces.")] = None
    door: Annotated[
        str | None, _model("Where animals leave; by default from their exits.", metavar="X,Y")
    ] = None

    def settings(self) -> dict[str, Any]:
        settings = vars(self) | {"door": point("--door", self.door), "model": None}
        return {name: value for name, value in settings.items() if value is not None}

    def build(self, space: Space) -> "Model":
        if self.model is None:
            raise InputError(f"Choose a model with --model: {_MODELS}.")
        if not (Path(self.model).suffix or Path(self.model).is_file()):
            settings = self.settings() | ({"zones": True} if space.zones else {})
            return wf.preset(
                self.model, **{_KEYWORDS.get(name, name): value for name, value in settings.items()}
            )
        for name in self.settings():
            raise InputError(
                f"--{name.replace('_', '-')} changes a preset. With a model file, set it in the file."
            )
        return wf.read_model(self.model)
