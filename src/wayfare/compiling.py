"""The decorators for compiled kernels, and the notice that they are compiling."""

import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}


def kernel(function: _Function) -> _Function:
    """Compile an array-only function.

    A kernel calls only kernels in its own file, because Numba's cache misses changes elsewhere.
    """
    return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inline(function: _Function) -> _Function:
    """Compile a helper that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(**options, **_OPTIONS)(function))


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Numba raises this event only for a function that is not in its cache."""

    _once = threading.Lock()

    def on_start(self, compiling: Any) -> None:
        ours = compiling.data["dispatcher"].py_func.__module__.startswith("wayfare.")
        if ours and self._once.acquire(blocking=False):
            print("Compiling kernels for the first time; later runs skip this.", file=sys.stderr, flush=True)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())
