"""Decorators for compiled code that takes many arrays, and neither makes nor returns one.

It need not count references to them, which is most of the cost, to run and to compile, of passing tuples.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from wayfare.compiling import inline, kernel

_Function = TypeVar("_Function", bound=Callable[..., Any])
# A helper is compiled anew for each literal and each width of integer that it is given, unless made `whole`.
whole: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def _with(compiled: Any, **options: bool) -> Any:
    getattr(compiled, "targetoptions", {}).update(options, _nrt=False)
    return compiled


def lean(function: _Function) -> _Function:
    """An `inline`."""
    return _with(inline(function))


def lean_call(function: _Function) -> _Function:
    """A large helper, of which a kernel should have only one copy."""
    return _with(inline(function), forceinline=False)


def lean_kernel(function: _Function) -> _Function:
    return _with(kernel(function))
