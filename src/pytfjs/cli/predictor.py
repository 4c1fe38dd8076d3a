"""Runs a model on files: decoding on threads, batching, and going on after a bad example."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import pytfjs as tf
from pytfjs.cli.arrays import named_outputs
from pytfjs.cli.files import File
from pytfjs.cli.messages import explain
from pytfjs.cli.outcomes import Array, Failure, Outcome, Result
from pytfjs.cli.readers import Example, Reader

# A batch has about this many input values. More would leave a processor's cache.
_BATCH_ELEMENTS = {"cpu": 2**18, "other": 2**23}
_MAX_BATCH = 256
# How much each thread decodes at a time, in bytes and in files.
_BURST_BYTES, _MAX_BURST = 2**23, 128


class Predictor:
    """It pickles, which is how it reaches Ray's workers."""

    def __init__(self, reader: Reader, batch_size: int | None) -> None:
        self.reader, self.model, self._batch_size = reader, reader.model, batch_size
        stated = [port.shape[0] for port in self.model.inputs if port.shape]
        self._fixed_batch: int | None = next(filter(None, stated), None)
        # The kinds of example for which a full batch is compiled.
        self._compiled: set[Hashable] = set()
        self._keeps_rows = all(not y.shape or y.shape[0] is None for y in self.model.outputs)

    def __call__(self, files: Sequence[File]) -> Iterator[Outcome]:
        """An outcome for each example, in order."""
        for kind, group in itertools.groupby(self._read_ahead(files), _kind_of):
            items: Iterator[Any] = group
            if kind is None:
                yield from items
                continue
            for first in items:
                size = self._rows_at_once(first)
                yield from self._run([first, *itertools.islice(items, size - 1)], size)

    def _read_ahead(self, files: Sequence[File]) -> Iterator[Example | Failure]:
        """The next files are decoded in a burst while the model starts on these.

        Decoding a file for each one used would keep interrupting the model's threads, which wait
        for each other after every layer; that measured a sixth slower.
        """
        # A picture of free size may be large, so it fills a burst by itself.
        pixels = math.prod(size or _BURST_BYTES for size in self.reader.shape)
        count = tf.thread_count() * min(max(_BURST_BYTES // pixels, 1), _MAX_BURST)
        pool = ThreadPoolExecutor(tf.thread_count())
        try:
            upcoming = pool.map(self.reader.read, files[:count])
            for start in range(count, len(files) + count, count):
                current = list(upcoming)
                upcoming = pool.map(self.reader.read, files[start : start + count])
                yield from itertools.chain.from_iterable(current)
        finally:
            pool.shutdown(cancel_futures=True)

    def _rows_at_once(self, example: Example) -> int:
        if not example.is_row or not (self._fixed_batch or self._keeps_rows):
            return 1
        elements = _BATCH_ELEMENTS.get(tf.get_backend(), _BATCH_ELEMENTS["other"])
        fitting = elements // max(sum(x.size for x in example.inputs), 1)
        return self._fixed_batch or self._batch_size or min(max(fitting, 1), _MAX_BATCH)

    def _run(self, batch: list[Example], size: int) -> Iterable[Outcome]:
        kind, first = _kind_of(batch[0]), batch[0]
        if len(batch) == size:
            self._compiled.add(kind)
        # Filling a short batch up costs less than compiling for its size.
        is_filled = first.is_row and (self._fixed_batch or kind in self._compiled)
        rows = batch + [first] * (size - len(batch)) if is_filled else batch
        columns = zip(*(example.inputs for example in rows), strict=True)
        try:
            outputs = self._predict([np.concatenate(c) if len(c) > 1 else c[0] for c in columns])
        except (ValueError, TypeError, IndexError) as error:
            if len(batch) == 1 and (len(rows) == 1 or self._fixed_batch):
                return [Failure(first.origin, explain(error))]
            return self._one_by_one(batch)
        if len(rows) == 1:
            return [Result(first.origin, {name: _unbatched(y) for name, y in outputs.items()})]
        if any(y.shape[:1] != (len(rows),) for y in outputs.values()):
            if self._fixed_batch:
                raise ValueError("the model's outputs do not have a row for each row of its input")
            self._keeps_rows = False
            return self._one_by_one(batch)
        return [
            Result(example.origin, {name: y[row, ...] for name, y in outputs.items()})
            for row, example in enumerate(batch)
        ]

    def _one_by_one(self, batch: list[Example]) -> list[Outcome]:
        size = self._fixed_batch or 1
        return [outcome for example in batch for outcome in self._run([example], size)]

    def _predict(self, inputs: list[Array]) -> dict[str, Array]:
        recipe = self.reader.recipe
        if recipe.targets:
            return dict(zip(recipe.labels, self.reader.pipeline.scores(inputs[0]).T, strict=True))
        if inputs[0].dtype == np.uint8:
            result = self.reader.pipeline.run(inputs[0])
        else:
            result = self.model.predict(inputs if len(inputs) > 1 else inputs[0])
        return named_outputs(self.model, result)


def _kind_of(item: Example | Failure) -> Hashable:
    """Equal for examples that may share a batch."""
    if isinstance(item, Failure):
        return None
    return item.is_row, *((x.shape, x.dtype) for x in item.inputs)


def _unbatched(y: Array) -> Array:
    return y[0, ...] if y.shape[:1] == (1,) else y
