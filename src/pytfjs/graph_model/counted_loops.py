"""Compiles a loop that counts its rounds, as a recurrent layer's does, into one `tf.scan`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from pytfjs.engine.dispatch import run
from pytfjs.engine.jit import jit
from pytfjs.engine.scan import scan
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.graph_model.registry import Role
from pytfjs.graph_model.tensor_list import TensorArray, TensorList
from pytfjs.graph_model.topology import Ref

if TYPE_CHECKING:
    from pytfjs.graph_model.plan import Plan

# Fewer rounds, such as one for each picture of a batch, do not repay a compilation.
MIN_ROUNDS = 8

_ACCESSES = ("TensorListGetItem", "TensorListSetItem", "TensorArrayReadV3", "TensorArrayWriteV3")


class _Rows(NamedTuple):
    """What `jit` is told of a list or an array."""

    rows: Tensor | None
    size: int
    is_array: bool


class _TracedList:
    """A list within the scan. Each round may read its rows, or else write one element."""

    def __init__(self, given: _Rows) -> None:
        self._rows, self.size = given.rows, given.size
        self.write: tuple[Any, Tensor] | None = None
        self._is_read = False

    def item(self, index: Any, _hint: Any = None) -> Tensor:
        if self._rows is None or self.write is not None:
            raise ValueError("the loop reads what it writes")
        self._is_read = True
        return run("GatherV2", self._rows, index if isinstance(index, Tensor) else integers(index))

    def with_item(self, index: Any, item: Tensor) -> _TracedList:
        if self._is_read or self.write is not None:
            raise ValueError("the loop writes what it reads, or writes twice")
        self.write = index, item
        return self

    def written(self, counters: dict[int, int]) -> tuple[int | None, int, Tensor]:
        """The position of the counter that the write goes by, or else its index; and the item."""
        assert self.write is not None
        index, item = self.write
        if not isinstance(index, Tensor):
            return None, index, item
        if index.id not in counters:
            raise ValueError("the loop writes elsewhere than at a counter")
        return counters[index.id], 0, item


class CountedLoop:
    """A loop that runs while some counters, which each round raises by 1, are below limits."""

    def __init__(self, body: Plan, limits: dict[int, int | Tensor]) -> None:
        # By a counter's position: its limit, or the position of that.
        self._limits = limits
        self._compiled = jit(partial(_scan, body))
        self._is_possible = True

    @staticmethod
    def recognize(test: Plan, body: Plan) -> CountedLoop | None:
        for step in body.schedule.steps:
            is_host = step.operation.role is Role.HOST and step.node.op not in _ACCESSES
            if is_host or step.is_varying:
                return None
        limits: dict[int, int | Tensor] = {}
        terms = list(test.schedule.results)
        while terms:
            term = test.schedule.source(terms.pop())
            if term.node.op == "LogicalAnd":
                terms += term.inputs
                continue
            if term.node.op != "Less" or term.inputs[0] not in test.arguments:
                return None
            counter = test.arguments.index(term.inputs[0])
            limit = _limit(term.inputs[1], test, body)
            if limit is None or counter in limits or not _counts_up(counter, body):
                return None
            limits[counter] = limit
        return CountedLoop(body, limits)

    def rounds(self, values: Sequence[Any]) -> int:
        """How many there will be, or 0 if the loop is better run in Python."""
        pairs = [
            (values[counter], values[limit] if isinstance(limit, int) else limit)
            for counter, limit in self._limits.items()
        ]
        arrays = [value for value in values if isinstance(value, TensorArray)]
        if len(set(arrays)) < len(arrays):
            return 0  # a round may read through one handle what an earlier wrote through the other
        if not self._is_possible or not all(_is_number(x) for pair in pairs for x in pair):
            return 0
        count = min(int(limit) - int(counter) for counter, limit in pairs)
        return count if count >= MIN_ROUNDS else 0

    def run(self, count: int, values: Sequence[Any]) -> list[Any] | None:
        """The loop's results; None if its body turns out to need Python."""
        try:
            lasts, written = self._compiled(count, [_for_jit(value) for value in values])
        except (ValueError, TypeError, IndexError):
            # If the fault is the model's, the rounds in Python will meet it too, and name the node.
            self._is_possible = False
            return None
        results = [lasts.get(position, value) for position, value in enumerate(values)]
        for counter in self._limits:
            results[counter] = integers(int(values[counter]) + count)
        for position, (counter, index, rows) in written.items():
            if counter is None:
                rows = run("Slice", rows, begin=count - 1)
            first = index if counter is None else int(values[counter])
            target, indices = values[position], range(first, first + len(rows))
            if isinstance(target, TensorArray):
                target.become(target.items.with_items(indices, rows))
            else:
                results[position] = target.with_items(indices, rows)
        return results


def _scan(body: Plan, count: int, values: list[Any]) -> Any:
    changing = [i for i, ref in enumerate(body.arguments) if body.schedule.results[i] != ref]

    def one_round(carry: dict[int, Tensor], _: None) -> Any:
        lists = {i: _TracedList(v) for i, v in enumerate(values) if isinstance(v, _Rows)}
        arguments = [carry.get(position, value) for position, value in enumerate(values)]
        for position, items in lists.items():
            is_array = values[position].is_array
            arguments[position] = TensorArray(items, True) if is_array else items  # type: ignore[arg-type]
        results = body(arguments)
        if any(results[position] is not arguments[position] for position in lists):
            raise ValueError("the loop swaps its lists")
        counters = {carry[i].id: i for i in carry if _counts_up(i, body)}
        written = {i: items.written(counters) for i, items in lists.items() if items.write}
        return {position: results[position] for position in carry}, written

    carry = {i: values[i] for i in changing if isinstance(values[i], Tensor)}
    return scan(one_round, carry, length=count)


def _is_number(value: Any) -> bool:
    return isinstance(value, Tensor) and value.spec == ((), "int32") and not value.is_traced


def _constant(ref: Ref, plan: Plan) -> Tensor | None:
    source = plan.schedule.source(ref)
    is_weight = source.is_constant and source.is_known and not source.inputs
    return source.operation.function() if is_weight else None


def _limit(ref: Ref, test: Plan, body: Plan) -> int | Tensor | None:
    if ref not in test.arguments:
        return _constant(ref, test)
    position = test.arguments.index(ref)
    return position if body.schedule.results[position] == body.arguments[position] else None


def _counts_up(position: int, body: Plan) -> bool:
    update = body.schedule.source(body.schedule.results[position])
    others = [ref for ref in update.inputs if ref != body.arguments[position]]
    if update.node.op not in ("Add", "AddV2") or len(others) != 1:
        return False
    step = _constant(others[0], body)
    return step is not None and _is_number(step) and int(step) == 1


def _for_jit(value: Any) -> Any:
    items = value.items if isinstance(value, TensorArray) else value
    if isinstance(items, TensorList):
        return _Rows(items.only_rows(), items.size, items is not value)
    return value
