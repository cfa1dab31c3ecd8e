"""The decorators for compiled kernels, and the notice that they are compiling."""

import os
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
# A helper is compiled anew for each literal and each width of integer that it is given, unless made `whole`.
whole: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def kernel(function: _Function) -> _Function:
    """Compile an array-only function.

    Numba's cache misses changes to a callee in another file, so their checksum goes into its name.
    """
    if others := sorted(_files_called(function) - {function.__code__.co_filename}):
        function.__qualname__ += f"_{zlib.crc32(b''.join(Path(file).read_bytes() for file in others)):x}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        _cache(compiled)
    compiled.__reduce_ex__ = lambda protocol: function.__name__  # by name, so a worker uses its own cache
    return cast(_Function, compiled)


def _cache(compiled: Any) -> None:
    """Where neither the package nor the home folder can be written, use a private temporary folder."""
    try:
        compiled.enable_caching()
    except RuntimeError:
        with suppress(OSError, RuntimeError, AttributeError):  # then every run compiles
            (folder := Path(tempfile.gettempdir(), f"wayfare-{os.getuid()}")).mkdir(0o700, exist_ok=True)
            # The cache is code, so no one else may have put it there.
            if (found := folder.lstat()).st_uid == os.getuid() and not found.st_mode & 0o077:
                os.environ["NUMBA_CACHE_DIR"] = str(folder)
                numba.core.config.reload_config()
                compiled.enable_caching()


def _files_called(function: Any) -> set[str]:
    callees = (
        getattr(function.__globals__.get(name), "py_func", None) for name in function.__code__.co_names
    )
    return {function.__code__.co_filename}.union(*(_files_called(callee) for callee in callees if callee))


def inline(function: _Function) -> _Function:
    """Compile a helper that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(**options, **_OPTIONS)(function))


def lean(function: _Function) -> _Function:
    """An `inline` that takes many arrays, and neither makes nor returns one.

    It need not count references to them, which is most of the cost, to run and to compile, of passing tuples.
    """
    return _uncounted(inline(function))


def lean_call(function: _Function) -> _Function:
    """A large `lean` helper, of which a kernel should have only one copy."""
    return _uncounted(inline(function), forceinline=False)


def lean_kernel(function: _Function) -> _Function:
    return _uncounted(kernel(function))


def _uncounted(compiled: Any, **options: bool) -> Any:
    getattr(compiled, "targetoptions", {}).update(options, _nrt=False)
    return compiled


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Numba raises this event only for a function that is not in its cache."""

    _once = threading.Lock()

    def on_start(self, compiling: Any) -> None:
        ours = compiling.data["dispatcher"].py_func.__module__.startswith("wayfare.")
        if (
            ours
            and self._once.acquire(blocking=False)
            and not import_module("multiprocessing").parent_process()
        ):
            print("Compiling kernels for the first time; later runs skip this.", file=sys.stderr, flush=True)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())
