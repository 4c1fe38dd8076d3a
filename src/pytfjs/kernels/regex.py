"""JavaScript's regular expressions and replacement patterns, on Python's engine."""

from __future__ import annotations

import re

_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_OUTSIDE_CLASSES = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    "(?<": "(?P<",
    "[]": "(?!)",
    "[^]": r"[\s\S]",
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
}
# Python keeps some doubled characters in a class for set operations.
_INSIDE_CLASSES = {r"\s": _SPACES, "[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~"}
_TOKEN = re.compile(r"(?s)\\k<(\w+)>|\[((?:\\.|[^]\\])*)\]|\(\?<(?![=!])|\\.|[.$]")
_REFERENCE = re.compile(r"\$(?:<(\w+)>|\d\d?|[$&])|\\")


def python_pattern(pattern: str) -> re.Pattern[str]:
    def translated(token: re.Match[str]) -> str:
        text, name, members = token.group(0, 1, 2)
        if name:
            return f"(?P={name})"
        if members and text not in _OUTSIDE_CLASSES:
            return (
                "[" + re.sub(r"(?s)\\?.", lambda m: _INSIDE_CLASSES.get(m[0], m[0]), members) + "]"
            )
        return _OUTSIDE_CLASSES.get(text, text)

    try:
        return re.compile(_TOKEN.sub(translated, pattern), re.ASCII)
    except re.error as error:
        raise ValueError(f"pattern {pattern!r} is no regular expression: {error.msg}") from None


def python_template(rewrite: str, pattern: re.Pattern[str]) -> str:
    """A reference to a group that the pattern lacks stays as it is, as does a backslash."""

    def translated(token: re.Match[str]) -> str:
        text, name = token.group(0, 1)
        if name:
            return rf"\g<{name}>" if name in pattern.groupindex else text
        if not text[1:].isdigit():
            return {"$$": "$", "$&": r"\g<0>", "\\": r"\\"}[text]
        for end in (3, 2):
            if 0 < int(text[1:end]) <= pattern.groups:
                return rf"\g<{int(text[1:end])}>{text[end:]}"
        return text

    return _REFERENCE.sub(translated, rewrite)
