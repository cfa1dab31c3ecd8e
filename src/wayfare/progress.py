"""Progress bars on standard error."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event
from rich import progress
from rich.console import Console


class Progress:
    """Bars by label. Without a display, it does nothing."""

    def __init__(self, display: progress.Progress | None = None) -> None:
        self._display = display
        self._bars: dict[str, progress.TaskID] = {}

    def show(self, label: str, done: float, total: float) -> None:
        if self._display is None:
            return
        if label not in self._bars:
            self._bars[label] = self._display.add_task(label, total=total)
        self._display.update(self._bars[label], completed=done, total=total)


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Calls back once, when Numba compiles a kernel that it has not cached."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback, self._once = callback, threading.Lock()

    def on_start(self, _: object) -> None:
        if self._once.acquire(blocking=False):
            self._callback()

    def on_end(self, _: object) -> None:
        pass


_say_compiling = _FirstCompile(
    lambda: Console(stderr=True).print("Compiling kernels for the first time; later runs skip this.")
)


@contextmanager
def showing(enabled: bool) -> Iterator[Progress]:
    if not enabled:
        yield Progress()
        return
    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("remaining"),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=4,
    )
    with display, event.install_listener("numba:compile", _say_compiling):
        yield Progress(display)
