"""A shader as source text. WGSL and CUDA C differ only in the spellings that a subclass gives."""

from __future__ import annotations

import itertools
import zlib
from abc import ABC, abstractmethod
from collections import ChainMap, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

from pytfjs.backends.gpu.accesses import accesses_in, in_quads, stores_in
from pytfjs.backends.gpu.shader import Shader
from pytfjs.compiler.index import Index
from pytfjs.compiler.scalar import Scalar, is_const
from pytfjs.compiler.statements import Assign, Barrier, Block, For, If, Slot, Store, statements_in
from pytfjs.core.dtypes import DType

_LONGEST_UNROLLED_LOOP = 8

# In a template, {0}, {1} and {2} are the operands.
Templates = Mapping[DType, Mapping[str, str]]


class Code(NamedTuple):
    source: str
    groups: int
    threads: int
    # The slots that its arguments stand for, and whether it may write to each. If there are
    # `errors`, one more argument is the word that it writes one of their codes to.
    slots: tuple[tuple[int, bool], ...]
    errors: tuple[tuple[int, str], ...] = ()


class Value(NamedTuple):
    text: str
    # The locals and slots that it was read from. It is stale once one of them is written.
    sources: frozenset[Hashable] = frozenset()


class Emitter(ABC):
    # The operations of the kernel language, by the dtype of their last operand.
    templates: ClassVar[Templates]
    # The spellings of statements and of the operations on indices. A subclass adds the rest.
    syntax: ClassVar[dict[str, str]] = {
        "min": "min({0}, {1})",
        "max": "max({0}, {1})",
        "mul": "{0} * {1}",
        "dynamic": "{0}",
    }

    def __init__(self, shader: Shader, aliased: Collection[int] = ()) -> None:
        """An `aliased` slot is part of a buffer that the shader writes through another slot."""
        self.grid = shader.grid
        self.block, self.wide = in_quads(shader.body)
        slots = sorted({access.slot for access in accesses_in(self.block)})
        self.shared = [slot for slot in slots if slot.shared_size]
        self.buffers = {s: s.is_written or s.number in aliased for s in slots if not s.shared_size}
        self.atomic = {store.target for store in stores_in(self.block) if store.atomic_add}
        self.errors: dict[int, str] = {}
        self.lines: list[str] = []
        self._locals: dict[Scalar, str] = {}
        self._known: ChainMap[Hashable, Value] = ChainMap()
        self._readers: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._numbers = itertools.count()

    @abstractmethod
    def program(self, body: str) -> str:
        """The whole source, in which `group` and `thread` are defined for the body."""

    @abstractmethod
    def type_name(self, dtype: DType, is_quad: bool = False) -> str: ...

    @abstractmethod
    def literal(self, constant: Scalar) -> str: ...

    @abstractmethod
    def read(self, slot: Slot, address: str) -> str: ...

    @abstractmethod
    def write(self, store: Store, address: str, value: str) -> str: ...

    @abstractmethod
    def unrolled(self, counter: str, count: int, body: list[str]) -> list[str]: ...

    def operation(self, term: Scalar, operands: list[str]) -> str:
        name = f"to_{term.dtype}" if term.op == "cast" else term.op
        return self.templates[term.args[-1].dtype][name].format(*operands)

    def code(self) -> Code:
        self._block(self.block)
        variables = [self._variable(name, term.dtype) for term, name in self._locals.items()]
        source = self.program("\n".join([*variables, *self.lines]))
        slots = tuple((slot.number, is_written) for slot, is_written in self.buffers.items())
        group, thread = self.grid
        return Code(source, group.extent, thread.extent, slots, tuple(self.errors.items()))

    def _variable(self, name: str, dtype: DType, is_quad: bool = False) -> str:
        return self.syntax["variable"].format(name=name, type=self.type_name(dtype, is_quad))

    def _name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def _named(self, expression: str) -> str:
        name = self._name("v")
        self.lines.append(self.syntax["value"].format(name, expression))
        return name

    @contextmanager
    def _scope(self) -> Iterator[list[str]]:
        outer, self.lines, self._known = self.lines, [], self._known.new_child()
        yield self.lines
        self.lines, self._known = outer, self._known.parents

    def _forget(self, source: Hashable) -> None:
        for term in self._readers.pop(source, ()):
            for scope in self._known.maps:
                scope.pop(term, None)

    def _forget_changes(self, block: Block) -> None:
        for statement in statements_in(block):
            if isinstance(statement, Assign):
                self._forget(statement.local)
            elif isinstance(statement, Store):
                self._forget(statement.target)
            elif isinstance(statement, Barrier):
                for slot in self.shared:
                    self._forget(slot)

    def _block(self, block: Block) -> None:
        for statement in block:
            match statement:
                case Store(_, (address,), value, guard):
                    line = self.write(statement, self._text(address), self._text(value))
                    self._guarded(guard, line)
                case Assign(target, value):
                    is_inline = value.op == "fma" and value not in self._known
                    text = self._expression(value) if is_inline else self._text(value)
                    self.lines.append(f"{self._text(target)} = {text};")
                case If(condition, body):
                    test = self._text(condition)
                    with self._scope() as lines:
                        self._block(body)
                    self.lines += [f"if ({test}) {{", *lines, "}"]
                    continue
                case For():
                    self._loop(statement)
                    continue
                case Barrier():
                    self.lines.append(self.syntax["barrier"])
            self._forget_changes((statement,))

    def _guarded(self, guard: Scalar, line: str) -> None:
        self.lines.append(
            line if is_const(guard, True) else f"if ({self._text(guard)}) {{ {line} }}"
        )

    def _loop(self, loop: For) -> None:
        start, stop, counter = self._text(loop.start), self._text(loop.stop), self._name("turn")
        self._forget_changes(loop.body)
        with self._scope() as lines:
            self._known[loop.variable] = Value(counter)
            self._block(loop.body)
        is_plain = start == "0" and loop.stop.is_constant and loop.step == 1
        is_innermost = not any(isinstance(s, For | Barrier) for s in statements_in(loop.body))
        if is_plain and is_innermost and loop.stop.offset <= _LONGEST_UNROLLED_LOOP:
            self.lines += self.unrolled(counter, loop.stop.offset, lines)
        else:
            self.lines += [self.syntax["for"].format(counter, start, stop, loop.step), *lines, "}"]

    def _text(self, term: Scalar | Index) -> str:
        return self._value(term).text

    def _value(self, term: Scalar | Index) -> Value:
        for scope in self._known.maps:
            if term in scope:
                return scope[term]
        sources = frozenset().union(*[self._value(arg).sources for arg in term.args])
        if term.op == "local" or (term.op == "load" and term.attr.is_written):
            sources |= {term if term.op == "local" else term.attr}
        text = self._index(term) if isinstance(term, Index) else self._scalar(term)
        for source in sources:
            self._readers[source].append(term)
        value = self._known[term] = Value(text, sources)
        return value

    def _index(self, index: Index) -> str:
        if index.op == "var":
            return str(index.attr)  # `group` or `thread`, since a loop names its own counter
        if index.is_constant:
            return str(index.offset)
        operands = [self._text(arg) for arg in index.args]
        if index.op != "sum":
            return self._named(self.syntax[index.op].format(*operands, index.attr))
        products = zip(operands, index.attr[0], strict=True)
        total = " + ".join(
            name if factor == 1 else f"{name} * {factor}" for name, factor in products
        )
        # Addresses that differ by a constant share the rest.
        if total not in self._known:
            self._known[total] = Value(self._named(total))
        total = self._known[total].text
        return f"({total} + {index.offset})" if index.offset else total

    def _scalar(self, term: Scalar) -> str:
        match term.op:
            case "const":
                return self.literal(term)
            case "local":
                return self._locals.setdefault(term, f"l{len(self._locals)}")
            case "index" | "atomic_max":
                return self._text(term.args[0])
            case "not_negative":
                return self._named(f"{self._text(term.args[0])} >= 0")
            case "part":
                return f"{self._text(term.args[0])}.{'xyzw'[term.attr]}"
            case "quad":
                parts = ", ".join(map(self._text, term.args))
                return self.syntax["quad"].format(self.type_name(term.dtype, True), parts)
            case "load":
                return self._load(term)
            case "checked":
                code = zlib.crc32(term.attr.encode()) >> 1 | 1
                self.errors[code] = term.attr
                self._guarded(term.args[0], f"failure[0] = {code};")
                return self._text(term.args[1])
        return self._named(self._expression(term))

    def _expression(self, term: Scalar) -> str:
        operands = [self._text(arg) for arg in term.args]
        if all(arg.op == "const" for arg in term.args):
            # A shader compiler would work it out itself, and refuse an infinity or an overflow.
            operands[0] = self._named(operands[0])
        return self.operation(term, operands)

    def _load(self, term: Scalar) -> str:
        guard, address = term.args
        read = self.read(term.attr, self._text(address))
        if is_const(guard, True):
            return self._named(read)
        name = self._name("v")
        self.lines.append(self._variable(name, term.dtype, term.attr in self.wide))
        self._guarded(guard, f"{name} = {read};")
        return name
