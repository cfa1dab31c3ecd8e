"""The one exception that blames the input, and the checks that raise it."""

import difflib
import math
import secrets
from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """A file, option or model cannot be used. The message names the cause and the cure."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match."""
    choices = list(known)
    by_case = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).casefold(), by_case, n=1)
    hint = f" Did you mean {by_case[close[0]]!r}?" if close else ""
    more = f" and {len(choices) - 20} more" if len(choices) > 20 else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Known: {', '.join(choices[:20]) or 'none'}{more}.")


def require_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        raise InputError(f"{name} must be {'zero or ' * or_zero}a positive number; got {value!r}.")


def require_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        allowed = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number, {allowed}; got {value!r}.")


def chosen_seed(seed: int | None) -> int:
    """The one that was given, or else a random one to report."""
    if seed is None:
        return secrets.randbits(31)
    require_count("seed", seed, 0)
    return int(seed)
