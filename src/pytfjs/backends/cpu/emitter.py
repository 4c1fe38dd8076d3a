"""Statements to LLVM IR. Whatever depends on the lane variable becomes a vector.

Sizes and strides become arguments, so that nests which differ only in those share machine code.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from pytfjs.backends.cpu.access import MemoryAccess
from pytfjs.backends.cpu.function import FLEETING, Function, Operand, number, type_of
from pytfjs.backends.cpu.instructions import ELEMENT_TYPES, TEMPLATES, across_lanes, literal
from pytfjs.backends.cpu.target import Target
from pytfjs.backends.cpu.tiling import Tiled
from pytfjs.compiler.index import Index, linear
from pytfjs.compiler.scalar import INT32_MAX, Scalar, const, select
from pytfjs.compiler.statements import Assign, Block, For, If, Store, varying_variables
from pytfjs.compiler.terms import Term

# Smaller numbers shape windows and tiles, and are worth having in the code.
_LARGEST_LITERAL = 16

_FUNCTION = """\
define void @kernel(ptr %buffers, ptr %arguments, ptr %zeros, ptr %error) #0 {{
{body}
ret void
}}
attributes #0 = {{ nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }}
"""


class Emitted(NamedTuple):
    source: str
    # The arguments after those that the caller sets. A text stands for that error's code.
    constants: list[int | str]


def emit(tiled: Tiled, target: Target) -> Emitted:
    """A function whose first arguments are the variables in `tiled.settings`."""
    emitter = Emitter(tiled, target)
    emitter.block(tiled.block)
    if emitter.memory.has_streamed:
        emitter.function.effect("call void @llvm.x86.sse.sfence()")
    return Emitted(_FUNCTION.format(body=emitter.function.body()), emitter.constants)


class Emitter:
    def __init__(self, tiled: Tiled, target: Target) -> None:
        block, settings, lane, self.streams = tiled
        self.function = Function()
        self.lane, self.lanes, self.target = lane, lane.extent, target
        self.varying = varying_variables(block, lane)
        self.constants: list[int | str] = []
        self._settings = set(settings)
        self.memory = MemoryAccess(self)
        self.function.known[lane] = self.sequence(range(self.lanes))
        for position, setting in enumerate(settings):
            self.function.known[setting] = self._argument(position)

    def is_varying(self, term: Term) -> bool:
        return not self.varying.isdisjoint(term.variables)

    def sequence(self, values: Sequence[int]) -> Operand:
        text = ", ".join(f"i32 {value}" for value in values)
        return Operand(f"<{text}>", "i32", lanes=len(values))

    def block(self, block: Block) -> None:
        function = self.function
        for statement in block:
            match statement:
                case Store():
                    self.memory.store(statement)
                case Assign(local, value):
                    lanes = self.lanes if local in self.varying else 0
                    stored = self.widen(self.scalar(value), lanes)
                    function.effect(f"store {stored}, {self._cell(local)}")
                case If(condition, body):
                    with function.branch(self.scalar(condition)):
                        self.block(body)
                case For():
                    self._loop(statement)
            function.end_statement()

    def _loop(self, loop: For) -> None:
        start, stop = self.index(loop.start), self.index(loop.stop)
        if loop.stop.is_constant and loop.stop.offset > _LARGEST_LITERAL:
            stop = self.constant(loop.stop.offset, ("stop", loop.variable))
        # The caller never sets an empty range.
        may_skip = loop.start.high >= loop.stop.low and loop.stop not in self._settings
        with self.function.loop(start, stop, loop.step, may_skip) as counter:
            self.function.remember(loop.variable, counter)
            self.block(loop.body)

    def _cell(self, local: Scalar) -> Operand:
        key = ("cell", local)
        if key not in self.function.known:
            cell = self.function.known[key] = Operand("%" + self.function.name(), "ptr")
            kind = type_of(ELEMENT_TYPES[local.dtype], self.lanes if local in self.varying else 0)
            self.function.declare(f"{cell.text} = alloca {kind}")
        return self.function.known[key]

    def _argument(self, position: int) -> Operand:
        at = self.function.value(f"getelementptr i64, ptr %arguments, i64 {position}", "ptr", 0)
        return self.function.value(f"load i64, {at}", "i64", 0)

    def constant(self, value: int | str, purpose: Hashable) -> Operand:
        """A number that is passed at run time. Equal numbers for other purposes stay apart."""
        key = ("constant", value, purpose)
        if key not in self.function.known:
            self.function.known[key] = self._argument(len(self._settings) + len(self.constants))
            self.constants.append(value)
        return self.function.known[key]

    def widen(self, operand: Operand, lanes: int) -> Operand:
        if operand.lanes or not lanes:
            return operand
        if operand.is_literal:
            return Operand(f"splat ({operand})", operand.element, lanes=lanes)
        kind, value = type_of(operand.element, lanes), self.function.value
        first = value(
            f"insertelement {kind} poison, {operand}, i32 0", operand.element, lanes, operand
        )
        shuffle = f"shufflevector {first}, {kind} poison, <{lanes} x i32> zeroinitializer"
        return value(shuffle, operand.element, lanes, first)

    def apply(self, template: str, element: str, *operands: Operand) -> Operand:
        """An instruction from a template of instructions.py, on vectors if any operand is one."""
        lanes = max([operand.lanes for operand in operands])
        wide = [self.widen(operand, lanes) for operand in operands]
        instruction = template.format(
            *[operand.text for operand in wide],
            t=wide[-1].type,
            r=type_of(element, lanes),
            m=type_of("i1", lanes),
        )
        return self.function.value(instruction, element, lanes, *wide)

    def narrow(self, index: Operand) -> Operand:
        """An index as int32, which is what vectors of indices hold."""
        if index.is_literal:
            return number(index.text, "i32")
        return index if index.lanes else self.apply("trunc {t} {0} to {r}", "i32", index)

    def _on_indices(self, template: str, a: Operand, b: Operand) -> Operand:
        if a.lanes or b.lanes:
            a, b = self.narrow(a), self.narrow(b)
        return self.apply(template, a.element, a, b)

    def index(self, index: Index) -> Operand:
        known = self.function.known.get(index)
        return known or self.function.remember(index, self._index(index))

    def _index(self, index: Index) -> Operand:
        if index.op == "sum":
            return self._sum(index)
        if index.op == "dynamic":
            value = self.scalar(index.args[0])
            return value if value.lanes else self.apply("sext {t} {0} to {r}", "i64", value)
        if index.op in ("div", "mod"):
            # The dividend is never negative: the index algebra moves whole multiples out of it.
            name = "udiv" if index.op == "div" else "urem"
            dividend = self.index(index.args[0])
            return self._on_indices(name + " {t} {0}, {1}", dividend, number(index.attr))
        a, b = (
            self._offset(arg.offset, index) if arg.is_constant else self.index(arg)
            for arg in index.args
        )
        return self._on_indices(TEMPLATES["int32"][index.op], a, b)

    def _offset(self, value: int, purpose: Hashable) -> Operand:
        return number(value) if abs(value) <= _LARGEST_LITERAL else self.constant(value, purpose)

    def _sum(self, index: Index) -> Operand:
        if index.is_constant:
            return number(index.offset)
        parts = [self.multiple(atom, coefficient) for atom, coefficient in index.multiples]
        if index.offset:
            parts.append(self._offset(index.offset, index - index.offset))
        total, *rest = sorted(parts, key=lambda part: (part.depth, part.lanes))
        for part in rest:
            total = self._on_indices("add {t} {0}, {1}", total, part)
        return total

    def multiple(self, atom: Index, coefficient: int) -> Operand:
        value = self.index(atom)
        if coefficient == 1:
            return value
        # The step of an innermost loop is the size of a tile more often than that of a tensor.
        is_step = abs(coefficient) <= 8 * self.target.lanes and value.depth == self.function.depth
        is_literal = is_step or abs(coefficient) <= _LARGEST_LITERAL or atom is self.lane
        factor = number(coefficient) if is_literal else self.constant(coefficient, atom)
        return self._on_indices("mul {t} {0}, {1}", value, factor)

    def scalar(self, term: Scalar) -> Operand:
        known = self.function.known.get(term)
        return known or self.function.remember(term, self._scalar(term))

    def _scalar(self, term: Scalar) -> Operand:
        element = ELEMENT_TYPES[term.dtype]
        match term.op:
            case "const":
                return number(literal(term), element)
            case "load":
                return self.memory.load(term)
            case "local":
                lanes = self.lanes if term in self.varying else 0
                read = f"load {type_of(element, lanes)}, {self._cell(term)}"
                return self.function.value(read, element, lanes, depth=FLEETING)
            case "index":
                return self.narrow(self.index(term.args[0]))
            case "not_negative":
                return self._not_negative(term.args[0])
            case "checked":
                return self._checked(term)
            case "select" if term.attr is not None:
                return self._rarely(term)
            case "prefetching":
                self.memory.prefetch(term.args[1])
                return self.scalar(term.args[0])
            case "reduce":
                vector = self.widen(self.scalar(term.args[0]), self.lanes)
                reduced = across_lanes(term.attr.kind, term.dtype, str(vector))
                return self.function.value(reduced, element, 0, vector)
        operands = [self.scalar(arg) for arg in term.args]
        templates = TEMPLATES[term.args[-1].dtype]
        if term.op == "not":
            ones = self.scalar(const(-1, term.dtype))
            return self.apply(templates["xor"], element, operands[0], ones)
        if term.op in ("min", "max") and term.dtype == "float32" and self.target.is_x86:
            return self._x86_extreme(term, *operands)
        if term.op == "cast" and (term.args[0].dtype, term.dtype) == ("float32", "int32"):
            return self._truncated(term.args[0])
        if term.op == "div" and term.dtype == "int32":
            return self._quotient(*operands)
        name = f"to_{term.dtype}" if term.op == "cast" else term.op
        return self.apply(templates[name], element, *operands)

    def _quotient(self, a: Operand, b: Operand) -> Operand:
        if b.is_literal or not (a.lanes or b.lanes):
            return self.apply(TEMPLATES["int32"]["div"], "i32", a, b)
        # There is no vector division of integers, and that of doubles is exact for int32.
        a, b = (self.apply("sitofp {t} {0} to {r}", "double", operand) for operand in (a, b))
        exact = self.apply("fdiv {t} {0}, {1}", "double", a, b)
        return self.apply("fptosi {t} {0} to {r}", "i32", exact)

    def _not_negative(self, index: Index) -> Operand:
        # With the lane alone on one side, the vector is a constant and the rest stays scalar.
        varying = linear((a, c) for a, c in index.multiples if self.is_varying(a))
        a, b = self.index(varying), self.index(varying - index)
        if (varying - index).is_constant and varying.variables != {self.lane}:
            b = self._offset(-index.offset, index)
        if a.lanes or b.lanes:
            a, b = self.narrow(a), self.narrow(b)
        return self.apply("icmp sge {t} {0}, {1}", "i1", a, b)

    def _x86_extreme(self, term: Scalar, a: Operand, b: Operand) -> Operand:
        """`maxps` and `minps` give their second operand if either is NaN."""
        first, second = term.args
        if second.op == "const":
            a, b, first = b, a, second
        test = "fcmp ogt {t} {0}, {1}" if term.op == "max" else "fcmp olt {t} {0}, {1}"
        choose = TEMPLATES["float32"]["select"]
        result = self.apply(choose, "float", self.apply(test, "i1", a, b), a, b)
        if first.op == "const" and not math.isnan(first.attr[0]):
            return result
        # A NaN mask is itself a NaN, so an `or` does the work of a slower blend.
        is_nan = self.apply(TEMPLATES["float32"]["is_nan"], "i1", a)
        bits = self.apply("bitcast {t} {0} to {r}", "i32", result)
        mask = self.apply("sext {t} {0} to {r}", "i32", is_nan)
        spoiled = self.apply("or {t} {0}, {1}", "i32", bits, mask)
        return self.apply("bitcast {t} {0} to {r}", "float", spoiled)

    def _truncated(self, x: Scalar) -> Operand:
        """LLVM's own saturating conversion goes lane by lane on x86."""
        too_large = x >= 2.0**31
        safe = select(x >= -(2.0**31), select(too_large, 0, x), select(x < 0, -(2.0**31), 0))
        whole = self.apply("fptosi {t} {0} to {r}", "i32", self.scalar(safe))
        choose = TEMPLATES["int32"]["select"]
        return self.apply(choose, "i32", self.scalar(too_large), number(INT32_MAX, "i32"), whole)

    def _any(self, test: Operand) -> Operand:
        if not test.lanes:
            return test
        return self.function.value(across_lanes("max", "bool", str(test)), "i1", 0, test)

    def _rarely(self, term: Scalar) -> Operand:
        condition, rare, usual = term.args
        function, element = self.function, ELEMENT_TYPES[term.dtype]
        lanes = self.lanes if self.is_varying(term) else 0
        cell = "%" + function.name()
        function.declare(f"{cell} = alloca {type_of(element, lanes)}")
        function.effect(f"store {self.widen(self.scalar(usual), lanes)}, ptr {cell}")
        with function.rare_branch(self._any(self.scalar(condition))):
            both = self.widen(self.scalar(select(condition, rare, usual)), lanes)
            function.effect(f"store {both}, ptr {cell}")
        read = f"load {type_of(element, lanes)}, ptr {cell}"
        return function.value(read, element, lanes, depth=FLEETING)

    def _checked(self, term: Scalar) -> Operand:
        function = self.function
        failed = self._any(self.scalar(term.args[0]))
        if "ignored" not in function.known:
            function.known["ignored"] = Operand("%ignored", "ptr")
            function.declare("%ignored = alloca i64")
        depth = max(failed.depth, function.conditional_depth)
        cell = function.value(f"select {failed}, ptr %error, ptr %ignored", "ptr", 0, failed)
        function.effect(f"store {self.constant(term.attr, 'error')}, {cell}", depth)
        value = self.scalar(term.args[1])
        return value._replace(depth=max(value.depth, depth))
