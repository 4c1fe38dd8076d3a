"""What reaches the terminal: errors in a user's words, and others' text made harmless."""

from __future__ import annotations

import pytfjs as tf


def mistakes() -> tuple[type[Exception], ...]:
    """The errors by which pytfjs refuses a file, an input or an option."""
    return (ValueError, TypeError, IndexError, OSError, MemoryError, tf.BackendError)


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    return "\n".join(map(printable, (str(error) or type(error).__name__).split("\n")))


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey or hide.

    >>> print(printable("café\x1b[2J"))
    café\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
