"""Units of length and time, by the names that people give them."""

import re

from wayfare.errors import InputError, require_positive

UNSTATED_LENGTH, UNSTATED_TIME = "L", "T"
_METRES = {
    "m metre meter": 1.0,
    "km kilometre kilometer": 1e3,
    "dm decimetre decimeter": 0.1,
    "cm centimetre centimeter": 1e-2,
    "mm millimetre millimeter": 1e-3,
    "um μm micrometre micrometer micron": 1e-6,
    "in inch inche": 0.0254,
    "ft foot feet": 0.3048,
    "yd yard": 0.9144,
    "mi mile": 1609.344,
    "nmi": 1852.0,
}
_SECONDS = {
    "ms millisecond": 0.001,
    "s sec second": 1.0,
    "min minute": 60.0,
    "h hr hour": 3600.0,
    "d day": 86400.0,
    "w week": 604800.0,
}


def metres_in(unit: str) -> float | None:
    """The length of a unit; None for pixels and the like."""
    return _size(unit, _METRES)


def seconds_in(unit: str) -> float | None:
    """The duration of a unit; None for frames and the like."""
    return _size(unit, _SECONDS)


def _size(unit: str, sizes: dict[str, float]) -> float | None:
    name = unit.strip().casefold()
    spellings = {name, name.removesuffix("s")}
    return next((size for names, size in sizes.items() if spellings & set(names.split())), None)


def written(length: float, time_unit: str) -> str:
    """A length of time as a person would give it, to within 0.5%."""
    sizes = {"d": 86400, "h": 3600, "min": 60} if time_unit == "s" else {}
    unit, size = next((pair for pair in sizes.items() if length >= 0.995 * pair[1]), (time_unit, 1))
    rounded = (float(f"{length / size:.{digits}g}") for digits in (2, 3))
    return f"{next(own for own in rounded if abs(own * size / length - 1) < 0.0051):g} {unit}"


def duration(value: float | str, time_unit: str, name: str) -> float:
    """A number in the clock's unit, or text such as '4h', in the clock's unit. `name` is the option's."""
    if isinstance(value, str):
        found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*)", value.strip().lower())
        if not found or (found[2] and not seconds_in(found[2])):
            raise InputError(
                f"--{name} takes a positive number, or a duration such as 30s, 10min, 4h or 1d; got "
                f"{value!r}."
            )
        value = float(found[1])
        if size := seconds_in(found[2]):
            if not (tick := seconds_in(time_unit)):
                raise InputError(
                    f"The clock's unit is not known. Give --{name} a plain number, or give --time-unit or "
                    "--fps."
                )
            value *= size / tick
    require_positive(name, value)
    return float(value)
