"""Flags in, text out. Knows nothing of statistics."""

import gc
import io
import signal
import sys

from wayfare.errors import InputError


def main() -> None:
    """Exit with 2 for bad input, 3 for a fit that did not converge, and 130 on an interrupt."""
    gc.set_threshold(200_000)  # importing makes many objects and little garbage
    from wayfare.cli.commands import app

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An ID that the terminal cannot show must not cost a result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="wayfare")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print(
            "Error: The job does not fit in memory. Use a wider --spacing, or fewer draws or fixes.",
            file=sys.stderr,
        )
        sys.exit(2)
    finally:
        gc.freeze()  # so that the exit does not search them
