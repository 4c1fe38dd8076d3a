"""Showing text that came from a file."""

import re

# Controls, line separators, changes of direction, and the bytes of a file name that is no UTF-8.
# `str.isprintable` also rejects the spaces and joiners that ordinary names and emoji hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey.

    >>> print(printable("café\x1b[2J"))
    café\x1b[2J
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
