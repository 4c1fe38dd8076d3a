"""Users' data, in any of its forms, as the batches that a step takes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.engine.convert import to_array
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.special.seeding import numpy_generator
from pytfjs.train.arguments import amount, count
from pytfjs.train.losses import sparse_categorical_crossentropy
from pytfjs.train.objective import Goal, per_name

# The inputs, the goals' targets and, if any goal has them, each one's weights or None.
Batch: TypeAlias = list[Any]


class Layout:
    """Puts the parts of the data in a batch's order."""

    def __init__(self, inputs: Sequence[str], goals: Sequence[Goal]) -> None:
        self.inputs, self.goals = list(inputs), goals
        self.outputs = [goal.name for goal in goals]

    def batch(self, x: Any, y: Any, sample_weight: Any = None, class_weight: Any = None) -> Batch:
        if y is None and self.goals:
            raise ValueError("y is missing; a dataset goes to fit_dataset or evaluate_dataset")
        inputs, targets = _arrays("x", x, self.inputs), _arrays("y", y, self.outputs)
        batch = inputs + targets
        if sample_weight is not None or class_weight is not None:
            batch += self._weights(targets, sample_weight, class_weight)
        shapes = [array.shape for array in batch if array is not None]
        rows = {shape[0] if shape else 0 for shape in shapes}
        if len(rows) > 1 or 0 in rows:
            raise ValueError(
                "x, y and any weights need the same number of rows, at least 1, "
                f"got {[list(shape) for shape in shapes]}"
            )
        return batch

    def from_element(self, element: Any, class_weight: Any = None) -> Batch:
        """A batch from what a dataset yields."""
        if isinstance(element, Mapping) and "xs" in element:
            element = element["xs"], element.get("ys"), element.get("sample_weight")
        if not isinstance(element, tuple | list) or len(element) not in (2, 3):
            raise ValueError(
                'a batch is (x, y), (x, y, sample_weight) or {"xs": x, "ys": y}, '
                f"got {element!r:.80}"
            )
        sample_weight = element[2] if len(element) == 3 else None
        return self.batch(element[0], element[1], sample_weight, class_weight)

    def rows(
        self, x: Any, y: Any, sample_weight: Any, class_weight: Any, batch_size: int, shuffle: bool
    ) -> Rows:
        whole = self.batch(x, y, sample_weight, class_weight)
        return Rows(whole, count("batch_size", batch_size), shuffle)

    def stream(self, dataset: Any, limit: int | None, passes: int, class_weight: Any) -> Stream:
        """At each iteration, all of a dataset or the next `limit` batches of endless passes."""
        size = _size_of(dataset, limit, passes)
        source = dataset if limit is None else _again_and_again(dataset)
        return Stream(source, limit, size, partial(self.from_element, class_weight=class_weight))

    def head(self, dataset: Any, limit: int | None, passes: int) -> Stream:
        """At each iteration, all of a dataset or its first `limit` batches."""
        return Stream(dataset, limit, _size_of(dataset, limit, passes), self.from_element)

    def validation(
        self, data: Any, batch_size: int, limit: int | None, passes: int
    ) -> Rows | Stream | None:
        if data is None:
            return None
        # A list is either `[x, y]` or a list of batches.
        is_list = isinstance(data, list) and len(data) in (2, 3)
        if isinstance(data, tuple) or (is_list and not all(map(_is_batch, data))):
            return Rows(self.from_element(data), count("batch_size", batch_size))
        return self.head(data, limit, passes)

    def parts(self, batch: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any], Sequence[Any]]:
        """The inputs, targets and weights."""
        start, end = len(self.inputs), len(self.inputs) + len(self.goals)
        return batch[:start], batch[start:end], batch[end:] or [None] * len(self.goals)

    def _weights(self, targets: Sequence[Any], sample_weight: Any, class_weight: Any) -> Batch:
        if _is_one_array(sample_weight):
            sample_weight = _array(sample_weight)
        if isinstance(class_weight, Mapping) and not any(map(_is_table, class_weight.values())):
            class_weight = [class_weight] * len(self.goals)
        weights = []
        for goal, target, by_row, table in zip(
            self.goals,
            targets,
            per_name("sample_weight", sample_weight, self.outputs),
            per_name("class_weight", class_weight, self.outputs),
            strict=True,
        ):
            if by_row is not None and table is not None:
                raise ValueError("give class_weight or sample_weight for an output, not both")
            if table is not None:
                by_row = _class_weights(np.asarray(target), table, goal)
            weights.append(None if by_row is None else _array(by_row))
        return weights


def _is_batch(value: Any) -> bool:
    return isinstance(value, tuple) or (isinstance(value, Mapping) and "xs" in value)


def _is_table(value: Any) -> bool:
    return isinstance(value, Mapping)


def _is_one_array(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(np.isscalar(item) for item in value[:1])


def _array(value: Any) -> Any:
    """Large arrays are neither copied nor converted here, but one batch at a time."""
    if type(value) is np.ndarray or isinstance(value, Tensor):
        return value
    return np.asarray(value) if hasattr(value, "__array__") else to_array(value)


def _arrays(what: str, given: Any, names: Sequence[str]) -> Batch:
    if len(names) == 1 and (type(given) is np.ndarray or type(given) is Tensor):
        return [given]
    if isinstance(given, Mapping) and len(names) == 1 and names[0] not in given:
        # The columns of a table, as a CSV dataset gives them.
        columns = [np.asarray(column) for column in given.values()]
        if columns and all(column.ndim == 1 for column in columns):
            return [np.stack(columns, axis=1)]
    if len(names) == 1 and isinstance(given, list | tuple):
        # It lists either the one array or that array's rows.
        given = given if len(given) == 1 and hasattr(given[0], "shape") else [given]
    elif len(names) > 1 and not isinstance(given, Mapping | list | tuple):
        raise ValueError(f"{what} must be a list or a dict with an array for each of {names}")
    values = per_name(what, given, names)
    if missing := [name for name, value in zip(names, values, strict=True) if value is None]:
        raise ValueError(f"{what} has no values for {missing}")
    return [_array(value) for value in values]


def _class_weights(target: HostArray, table: Any, goal: Goal) -> HostArray:
    if not _is_table(table) or not all(
        isinstance(k, Integral) or str(k).isdecimal() for k in table
    ):
        raise ValueError(f"class_weight maps class numbers to weights, got {table!r:.80}")
    by_class = {int(key): amount("a class weight", value) for key, value in table.items()}
    if target.ndim > 1 and target.shape[-1] == 1:
        target = target[..., 0]
    elif target.ndim > 1 and goal.loss is not sparse_categorical_crossentropy:
        target = target.argmax(axis=-1)
    classes, positions = np.unique(target, return_inverse=True)
    if missing := [label for label in classes.tolist() if label not in by_class]:
        raise ValueError(f"class_weight lacks the classes {missing[:10]}, which are in the data")
    weights = np.array([by_class[label] for label in classes.tolist()], np.float32)
    return weights[positions].reshape(target.shape)


class Rows:
    """Arrays in memory, which give their batches anew at each iteration."""

    def __init__(self, whole: Batch, batch_size: int, shuffle: bool = False) -> None:
        self._arrays = [None if array is None else np.asarray(array) for array in whole]
        self.rows, self.batch_size, self._shuffle = len(whole[0]), batch_size, shuffle
        self.size = math.ceil(self.rows / batch_size)

    def split(self, share: float) -> tuple[Rows, Rows]:
        """All but the last `share` of the rows, and those, unshuffled."""
        edge = math.floor(self.rows * (1 - amount("validation_split", share, below=1)))
        if not 0 < edge < self.rows:
            raise ValueError(
                f"a validation_split of {share} of {self.rows} rows leaves a side empty"
            )
        first = Rows(self._part(slice(edge)), self.batch_size, self._shuffle)
        return first, Rows(self._part(slice(edge, None)), self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = numpy_generator().permutation(self.rows) if self._shuffle else None
        for start in range(0, self.rows, self.batch_size):
            span = slice(start, start + self.batch_size)
            yield self._part(span if order is None else order[span])

    def _part(self, rows: slice | HostArray) -> Batch:
        return [None if array is None else array[rows] for array in self._arrays]


@dataclass
class Stream:
    """The batches of any iterable, or as many as `limit` at each iteration."""

    source: Iterable[Any]
    limit: int | None
    size: int | None
    to_batch: Callable[[Any], Batch]

    def __iter__(self) -> Iterator[Batch]:
        return map(self.to_batch, itertools.islice(self.source, self.limit))


def _size_of(dataset: Any, limit: int | None, passes: int) -> int | None:
    """The number of batches in a pass, if it is known. Refuses what could not give the passes."""
    if not isinstance(dataset, Iterable) or isinstance(dataset, np.ndarray | Tensor | Mapping):
        raise TypeError(f"a dataset is an iterable of batches, got {type(dataset).__name__}")
    if limit is not None:
        return count("the number of batches", limit)
    if passes > 1 and isinstance(dataset, Iterator):
        raise ValueError(
            f"an iterator can be read only once, not in {passes} epochs: pass a list or "
            "tf.data.generator(function), or say how many batches an epoch takes"
        )
    size = len(dataset) if isinstance(dataset, Sequence) else getattr(dataset, "size", None)
    if size == math.inf:
        raise ValueError("the dataset never ends, so say how many of its batches to take")
    return size


def _again_and_again(dataset: Iterable[Any]) -> Iterator[Any]:
    is_empty = False
    while not is_empty:
        is_empty = True
        for element in dataset:
            is_empty = False
            yield element
