"""JavaScript's regular expressions and replacement patterns, on the `regex` package's engine."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container

_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_OUTSIDE_CLASSES = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    "[]": "(?!)",
    "[^]": r"[\s\S]",
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
}
# Python keeps some doubled characters in a class for set operations.
_INSIDE_CLASSES = {r"\s": _SPACES, "[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~"}
_TOKEN = re.compile(r"(?s)\\k<(\w+)>|\[((?:\\.|[^]\\])*)\]|\\.|[.$]")
_REPETITION = re.compile(r"(\)?)\{(\d+)")
_MAX_REPETITIONS = 10**6
# How long one string may take: far more than any pattern needs that does not backtrack.
_SECONDS, _SECONDS_PER_CHARACTER = 1.0, 1e-5
_REFERENCE = re.compile(r"\$(?:<(\w+)>|\d\d?|[$&`'])|\\")


def replacer(pattern: str, rewrite: str, is_global: bool) -> Callable[[str], str]:
    """`text.replace(RegExp(pattern), rewrite)`, which fails rather than backtrack for ever."""
    import regex  # unlike `re`, it can give up

    source = _python_pattern(pattern)
    _check_repetitions(source)
    try:
        compiled = regex.compile(source, regex.ASCII)
    except regex.error as error:
        raise ValueError(f"pattern {pattern!r} is no regular expression: {error}") from None
    template = _python_template(rewrite, compiled.groups, compiled.groupindex)

    def replace(text: str) -> str:
        seconds = _SECONDS + len(text) * _SECONDS_PER_CHARACTER
        try:
            replaced: str = compiled.sub(template, text, 0 if is_global else 1, timeout=seconds)
        except TimeoutError:
            raise ValueError(
                f"pattern {pattern!r} took over {seconds:.0f} s on {len(text)} characters"
            ) from None
        return replaced

    return replace


def _check_repetitions(source: str) -> None:
    """The engine unrolls `{n}` when it compiles, and the counts of nested groups multiply."""
    counts = [(is_group, int(count)) for is_group, count in _REPETITION.findall(source)]
    of_groups = math.prod(max(count, 1) for is_group, count in counts if is_group)
    of_others = sum(count for is_group, count in counts if not is_group)
    if of_groups * max(of_others, 1) > _MAX_REPETITIONS:
        raise ValueError(f"the counts in pattern multiply to over {_MAX_REPETITIONS} repetitions")


def _python_pattern(pattern: str) -> str:
    def translated(token: re.Match[str]) -> str:
        text, name, members = token.group(0, 1, 2)
        if name:
            return f"(?P={name})"
        if members and text not in _OUTSIDE_CLASSES:
            escaped = re.sub(r"(?s)\\?.", lambda m: _INSIDE_CLASSES.get(m[0], m[0]), members)
            return f"[{escaped}]"
        return _OUTSIDE_CLASSES.get(text, text)

    return _TOKEN.sub(translated, pattern)


def _python_template(rewrite: str, groups: int, names: Container[str]) -> str:
    """A reference to a group that the pattern lacks stays as it is, as does a backslash."""

    def translated(token: re.Match[str]) -> str:
        text, name = token.group(0, 1)
        if name:
            return rf"\g<{name}>" if name in names else text
        if text in ("$`", "$'"):
            raise ValueError(f"rewrite cannot use {text}; for a plain $, write $$")
        if not text[1:].isdigit():
            return {"$$": "$", "$&": r"\g<0>", "\\": r"\\"}[text]
        for end in (3, 2):
            if 0 < int(text[1:end]) <= groups:
                return rf"\g<{int(text[1:end])}>{text[end:]}"
        return text

    return _REFERENCE.sub(translated, rewrite)
