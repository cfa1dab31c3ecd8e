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


@dataclass
class Choice:
    model: Annotated[str | None, _model("colony, colony-2017, or a TOML model file.")] = None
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
            raise InputError("Choose a model with --model: colony, colony-2017, or a TOML model file.")
        if not (Path(self.model).suffix or Path(self.model).is_file()):
            return wf.preset(self.model, zones=space.zones is not None, **self.settings())
        for name in self.settings():
            raise InputError(
                f"--{name.replace('_', '-')} changes a preset. With a model file, set it in the file."
            )
        return wf.read_model(self.model)
