"""Results as a notebook shows them."""

from html import escape


def titled(result: object, table: str) -> str:
    """An HTML table under the result's repr. The classes keep users' text from passing for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(repr(result)[1:-1])}</p>{table}</div>'
