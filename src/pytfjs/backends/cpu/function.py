"""The text of one LLVM function, built so that each value lands in the outermost loop it can."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

# The depth of a value that reads a local or an output, and so holds for one statement only.
FLEETING = 1_000


class Operand(NamedTuple):
    text: str
    element: str
    depth: int = 0  # of the scope that computes it
    lanes: int = 0  # 0 for a scalar, which is the same in every lane
    is_literal: bool = False

    @property
    def type(self) -> str:
        return type_of(self.element, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def type_of(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>" if lanes else element


def number(value: int | str, element: str = "i64") -> Operand:
    return Operand(str(value), element, is_literal=True)


@dataclass
class _Scope:
    is_conditional: bool
    lines: list[str] = field(default_factory=list)
    # What ends with this scope: keys of `Function.known`.
    keys: list[Hashable] = field(default_factory=list)


class Function:
    def __init__(self) -> None:
        self._scopes = [_Scope(False)]
        self._fleeting: list[Hashable] = []
        self._numbers = itertools.count()
        # No value is hoisted above this depth.
        self._floor = 0
        self.known: dict[Hashable, Operand] = {}

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    @property
    def conditional_depth(self) -> int:
        """The outermost scope that runs only if the current one does."""
        return max((i for i, scope in enumerate(self._scopes) if scope.is_conditional), default=0)

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def remember(self, key: Hashable, operand: Operand) -> Operand:
        self.known[key] = operand
        self._scopes[min(operand.depth, self.depth)].keys.append(key)
        if operand.depth == FLEETING:
            self._fleeting.append(key)
        return operand

    def value(
        self, instruction: str, element: str, lanes: int, *operands: Operand, depth: int = 0
    ) -> Operand:
        """An instruction without side effects, emitted once and as early as its operands allow."""
        if instruction in self.known:
            return self.known[instruction]
        depth = max(depth, self._floor)
        for operand in operands:
            depth = max(depth, operand.depth)
        result = Operand("%" + self.name(), element, depth, lanes)
        self._scopes[min(depth, self.depth)].lines.append(f"{result.text} = {instruction}")
        return self.remember(instruction, result)

    def effect(self, instruction: str, depth: int | None = None) -> None:
        scope = self._scopes[-1 if depth is None else min(depth, self.depth)]
        scope.lines.append(instruction)

    def declare(self, allocation: str) -> None:
        self._scopes[0].lines.insert(0, allocation)

    def end_statement(self) -> None:
        for key in self._fleeting:
            self.known.pop(key, None)
        self._fleeting.clear()

    @contextmanager
    def _scope(self, is_conditional: bool) -> Iterator[list[str]]:
        scope = _Scope(is_conditional)
        self._scopes.append(scope)
        yield scope.lines
        self._scopes.pop()
        for key in scope.keys:
            self.known.pop(key, None)

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: int, may_skip: bool) -> Iterator[Operand]:
        label = self.name()
        self.end_statement()
        with self._scope(may_skip) as body:
            yield Operand(f"%{label}.at", "i64", self.depth)
        enter = f"br label %{label}.in"
        if may_skip:
            self.effect(f"%{label}.runs = icmp slt {start}, {stop.text}")
            enter = f"br i1 %{label}.runs, label %{label}.in, label %{label}.done"
        self._scopes[-1].lines += [
            enter,
            f"{label}.in:",
            f"br label %{label}",
            f"{label}:",
            f"%{label}.at = phi i64 [{start.text}, %{label}.in], [%{label}.next, %{label}.end]",
            *body,
            f"br label %{label}.end",
            f"{label}.end:",
            f"%{label}.next = add nsw i64 %{label}.at, {step}",
            f"%{label}.more = icmp {'ne' if step == 1 else 'slt'} i64 %{label}.next, {stop.text}",
            f"br i1 %{label}.more, label %{label}, label %{label}.done",
            f"{label}.done:",
        ]

    @contextmanager
    def branch(self, condition: Operand) -> Iterator[None]:
        label = self.name()
        with self._scope(True) as body:
            yield
        self._scopes[-1].lines += [
            f"br {condition}, label %{label}, label %{label}.done",
            f"{label}:",
            *body,
            f"br label %{label}.done",
            f"{label}.done:",
        ]

    @contextmanager
    def rare_branch(self, condition: Operand) -> Iterator[None]:
        """A branch that keeps all its work to itself."""
        floor = self._floor
        with self.branch(condition):
            self._floor = self.depth
            yield
        self._floor = floor

    def body(self) -> str:
        return "\n".join(self._scopes[0].lines)
