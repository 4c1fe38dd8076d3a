"""Where along an axis a nest is clear of padding, clamping and mirroring."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytfjs.compiler.index import Index, variable
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.statements import terms_in
from pytfjs.compiler.terms import Substitution, Term, walk


def interior_of(nest: Nest, axis: Index) -> tuple[int, int]:
    """The first and last position at which the axis's tests come out as they do in its middle."""
    terms: Sequence[Term] = list(terms_in(nest.body))
    middle = axis.extent // 2
    while True:
        low, high = axis.low, axis.high
        for test in _tests(terms):
            if stride := test.stride(axis):
                is_negative = (test - axis * stride).high + middle * stride < 0
                stride, rest = (-stride, -1 - test) if is_negative else (stride, test)
                slack = (rest - axis * stride).low
                if stride > 0:
                    low = max(low, -(slack // stride))
                else:
                    high = min(high, slack // -stride)
        if low > high or (low, high) == (axis.low, axis.high):
            return low, high
        # Settling some tests may bring out others that were built on them.
        narrower = variable(high - low + 1, start=low)
        terms, axis = list(map(Substitution({axis: narrower}), terms)), narrower


def _tests(terms: Sequence[Term]) -> Iterator[Index]:
    """The indices whose sign decides something."""
    for term in walk(terms):
        if term.op == "not_negative":
            yield term.args[0]
        elif isinstance(term, Index) and term.op in ("min", "max"):
            yield term.args[0] - term.args[1]
