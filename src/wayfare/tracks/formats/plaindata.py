"""The lists of names that pandas stores as pickles, parsed as data. Nothing is imported or called."""

import pickletools
from typing import Any

from wayfare.errors import InputError

_VALUES = {
    "INT",
    "BININT",
    "BININT1",
    "BININT2",
    "LONG",
    "LONG1",
    "NONE",
    "STRING",
    "BINSTRING",
    "SHORT_BINSTRING",
}
_VALUES |= {"UNICODE", "BINUNICODE", "SHORT_BINUNICODE"}
_TUPLES = {"EMPTY_LIST": 0, "EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


def plain_lists(data: bytes) -> Any:
    """Nested lists of text and whole numbers; tuples become lists. Anything else is refused."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def taken(start: int) -> list[Any]:
        items = stack[start:]
        del stack[start:]
        return items

    for opcode, value, _ in pickletools.genops(data):
        name = opcode.name
        if name in _VALUES:
            stack.append(value)
        elif name == "MARK":
            marks.append(len(stack))
        elif name in ("LIST", "TUPLE"):
            stack.append(taken(marks.pop()))
        elif name in _TUPLES:
            stack.append(taken(len(stack) - _TUPLES[name]))
        elif name in ("APPEND", "APPENDS"):
            items = taken(marks.pop() if name == "APPENDS" else len(stack) - 1)
            list.extend(stack[-1], items)
        elif name in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
            memo[len(memo) if value is None else value] = stack[-1]
        elif name in ("GET", "BINGET", "LONG_BINGET"):
            stack.append(memo[value])
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise InputError(
                "The column names are a pickle of more than text, which could run code. Use the CSV."
            )
    return stack[-1]
