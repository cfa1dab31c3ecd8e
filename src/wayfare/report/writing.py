"""From a fit or home ranges to an HTML file."""

from wayfare.analysis.checking import MOST_REPLICATES
from wayfare.analysis.ranges import Ranges
from wayfare.errors import require_count
from wayfare.files import PathLike, check_output, replacing
from wayfare.fitting.result import Fit
from wayfare.report.canvas import require
from wayfare.report.fit_page import fit_page
from wayfare.report.range_page import range_page
from wayfare.workers import Workers


def write_report(
    source: Fit | Ranges,
    path: PathLike,
    *,
    replicates: int | None = None,
    seed: int | None = None,
    workers: Workers = None,
    progress: bool = True,
) -> None:
    """Write one page that works offline: findings, pictures, checks, diagnostics and methods.

    A fit is checked by `replicates` simulations: by default 39, or 19 for over 300,000 fixes; 0 for no check.
    Their `seed` is by default the fit's.
    """
    require(source, (Fit, Ranges))
    if replicates:
        require_count("replicates", replicates, 3, MOST_REPLICATES)
    if seed is not None:
        require_count("seed", seed, 0)
    check_output(path, source.inputs)
    page = (
        fit_page(source, replicates, seed, workers, progress)
        if isinstance(source, Fit)
        else range_page(source)
    )
    with replacing(path) as draft:
        draft.write_text(page.html(), "utf-8")
