"""What a user can say about a file that it does not say itself."""

from dataclasses import dataclass

from wayfare.errors import InputError, require_positive


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `wayfare.read` that bear on each single table."""

    id: str | None = None
    time: str | None = None
    x: str | None = None
    y: str | None = None
    outside: tuple[float, float] | None = None
    unit: str | None = None
    time_unit: str | None = None
    degrees: bool | None = None
    day_first: bool | None = None
    timezone: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    part: str | None = None
    min_confidence: float | None = None
    fps: float | None = None
    placed: bool = True  # whether the table has coordinates, as one of deployments has not

    def __post_init__(self) -> None:
        if bool(self.x) != bool(self.y):
            raise InputError("Name both the x and the y column, or neither.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ','; got {self.decimal!r}.")
        if self.fps is not None:
            require_positive("fps", self.fps)
        if self.min_confidence is not None:
            require_positive("min_confidence", self.min_confidence, or_zero=True)

    @property
    def numbered(self) -> bool:
        """Whether the coordinates' columns are named by number."""
        return all(name and name.isdecimal() for name in (self.x, self.y))

    @property
    def named(self) -> list[str]:
        return [name for name in (self.id, self.time, self.x, self.y) if name]
