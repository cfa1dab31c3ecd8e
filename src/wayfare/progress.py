"""Progress bars on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    with display:
        yield Progress(display)
