"""The immutable nodes that indices and scalars are made of, and walks over them.

Equal terms are one object, so `is` compares them and a dictionary finds common subexpressions.
That frees `==` to build a comparison. The table behind this may be emptied at any time, which
costs only speed. Variables are told apart by identity alone, so theirs lasts as long as they do.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

T = TypeVar("T", bound="Term")

_MAX_INTERNED = 50_000
_interned: dict[tuple[Any, ...], Any] = {}
_named: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_NOTHING: frozenset[Any] = frozenset()


class Term:
    __slots__ = ("__weakref__", "args", "attr", "op", "variables")

    op: str
    args: tuple[Any, ...]
    attr: Any
    # The loop variables and locals that the value depends on.
    variables: frozenset[Any]

    def __init__(self, op: str, args: tuple[Any, ...], attr: Any) -> None:
        self.op, self.args, self.attr = op, args, attr
        variables = _NOTHING
        for arg in args:
            if not arg.variables <= variables:
                variables = variables | arg.variables if variables else arg.variables
        self.variables = variables

    def with_args(self: T, args: tuple[Any, ...]) -> T:
        """The same operation on other arguments, simplified."""
        raise NotImplementedError

    def __bool__(self) -> bool:
        raise TypeError("a kernel cannot branch in Python on a run-time value: use `select`")

    def __repr__(self) -> str:
        parts = [*map(repr, self.args), *([] if self.attr is None else [repr(self.attr)])]
        return f"{self.op}({', '.join(parts)})"


def intern(cls: type[T], op: str, args: tuple[Any, ...], attr: Any, *details: Any) -> T:
    """The one term with this operation. `details` go to the constructor and tell terms apart."""
    key = (op, args, attr, details)
    term: T | None = _interned.get(key)
    if term is None:
        if len(_interned) > _MAX_INTERNED:
            _interned.clear()
        term = _interned[key] = cls(op, args, attr, *details)
    return term


def named_variable(cls: type[T], op: str, name: Hashable, *details: Any) -> T:
    """The one variable with this name and these details."""
    key = (op, name, details)
    term: T | None = _named.get(key)
    return _named.setdefault(key, cls(op, (), name, *details)) if term is None else term


def forget_terms() -> None:
    """Empty the table now, so that the work that follows does not depend on what came before."""
    _interned.clear()


def walk(roots: Iterable[Term]) -> Iterator[Any]:
    """Every distinct term at or below the roots, parents first."""
    seen: set[Term] = set()
    stack = list(roots)[::-1]
    while stack:
        term = stack.pop()
        if term not in seen:
            seen.add(term)
            yield term
            stack.extend(reversed(term.args))


class Rewriter:
    """Rebuilds terms from the leaves up, each once, passing every rebuilt term to `change`."""

    def __init__(
        self, change: Callable[[Any], Term], known: Mapping[Any, Term] | None = None
    ) -> None:
        self._change = change
        self._done: dict[Term, Term] = dict(known or {})

    def __call__(self, term: T) -> T:
        result = self._done.get(term)
        if result is None:
            result = self._done[term] = self._change(_rebuild(term, self))
        return cast(T, result)


def replaced(replacements: Mapping[Any, Term]) -> Rewriter:
    """Puts other terms in the place of some, wherever those occur."""
    return Rewriter(lambda term: term, replacements)


class Substitution:
    """Replaces variables, all at once, skipping the terms that have none of them."""

    def __init__(self, values: Mapping[Any, Term]) -> None:
        self._done: dict[Term, Term] = {k: v for k, v in values.items() if k is not v}
        self._variables = frozenset(self._done)

    def __call__(self, term: T) -> T:
        if self._variables.isdisjoint(term.variables):
            return term
        result = self._done.get(term)
        if result is None:
            result = self._done[term] = _rebuild(term, self)
        return cast(T, result)


def _rebuild(term: T, visit: Callable[[Any], Any]) -> T:
    args = tuple([visit(arg) for arg in term.args])
    for new, old in zip(args, term.args, strict=True):
        if new is not old:
            return term.with_args(args)
    return term
