"""One HTML page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

import jinja2
import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wayfare.report import canvas
from wayfare.report.words import Table, printable

# The browser sets the text, so it is sharp at any size and in any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "wayfare", "font.sans-serif": ["DejaVu Sans", "Arial"]}


class Picture(NamedTuple):
    caption: str
    content: bytes
    kind: str = "svg+xml"

    @classmethod
    def of(
        cls,
        caption: str,
        plot: Callable[..., Axes],
        *given: object,
        height: float = canvas.HEIGHT,
        **options: object,
    ) -> "Picture":
        """One that the numbers do not allow has no content, and its caption says why. It costs no other."""
        with style.context(["default", _STYLE]), warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure, file = Figure((canvas.WIDTH, height), layout="constrained"), io.BytesIO()
            try:
                plot(*given, **options, ax=figure.add_subplot())
                figure.savefig(file, format="svg", dpi=170, metadata={"Date": None})
            except (ValueError, ArithmeticError) as error:
                return cls(f"{caption} This picture could not be drawn. {error}", b"")
        return cls(caption, file.getvalue())

    @property
    def address(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.content).decode()}"


class Section(NamedTuple):
    title: str
    text: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True, kw_only=True)
class Page:
    title: str
    subtitle: str
    warning: str
    findings: Sequence[str]
    sections: Sequence[Section]  # those with nothing to show are left out
    methods: str

    def html(self) -> str:
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=_shown
        )
        template = environment.from_string(files("wayfare.report").joinpath("page.html").read_text("utf-8"))
        return template.render(vars(self) | {"sections": [own for own in self.sections if any(own[1:])]})


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not value.isprintable() else value
