"""Numbers and names as people type them into tables."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "?"})

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '\u00a0\u202f\u2019])\d{3}(\1\d{3})*(\.\d*)?")
_NEGATIVE = re.compile(r"\u2212(.+)|\((\d.*)\)|(\d.*)-")
_SWAP_MARKS = str.maketrans(",.", ".,")


def folded(name: str) -> str:
    """A name without the differences that a reader would not see as such."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def number(text: str, decimal: str = ".") -> float | None:
    """The value of a cell, given the decimal mark; None if it is no number."""
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    try:
        return None if "_" in text else float(text)
    except ValueError:
        if negative := _NEGATIVE.fullmatch(text):
            text = "-" + "".join(negative.groups(""))
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
    try:
        return float(text) if negative or grouped else None
    except ValueError:
        return None


def is_number(text: str) -> bool:
    return number(text) is not None or number(text, ",") is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show; None if all, like 12 or 1,234, make sense with either."""
    balance = sum((number(text) is None) - (number(text, ",") is None) for text in cells)
    return None if not balance else "," if balance > 0 else "."
