"""The dataset: a sequence that can be iterated again and again, and its transformations."""

from __future__ import annotations

import itertools
import math
import operator
import random
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pytfjs.core.naming import missing_name
from pytfjs.data.background import mapped_on_threads, prefetched
from pytfjs.data.batching import stack
from pytfjs.ops.special.seeding import numpy_generator

T = TypeVar("T")
U = TypeVar("U")


class Dataset(Generic[T]):
    """An iterable that starts afresh each time. Its methods give new datasets, and are lazy.

    >>> numbers = tf.data.array(range(5)).map(lambda n: n * n).batch(3)
    >>> [batch.array() for batch in numbers]
    [[0.0, 1.0, 4.0], [9.0, 16.0]]

    A subclass defines `__iter__`.
    """

    size: float | None = None
    """The number of elements: an int, `math.inf`, or None if only iterating can tell."""

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def iterator(self) -> Iterator[T]:
        return iter(self)

    def to_array(self) -> list[T]:
        """All elements, as a list."""
        if self.size == math.inf:
            raise ValueError("to_array: the dataset is endless; call take(count) first")
        return list(self)

    def for_each(self, function: Callable[[T], object]) -> None:
        for element in self:
            function(element)

    def map(self, transform: Callable[[T], U], workers: int = 1) -> Dataset[U]:
        """The results of `transform`, in order. With several `workers`, it runs on threads."""
        _check_positive(workers, "map: workers")
        if workers > 1:
            return Derived(lambda: mapped_on_threads(transform, self, workers), self.size)
        # Unlike the built-in, a generator does not take a stray StopIteration for the end.
        return Derived(lambda: (transform(element) for element in self), self.size)

    def filter(self, predicate: Callable[[T], object]) -> Dataset[T]:
        size = math.inf if self.size == math.inf else None
        return Derived(lambda: (element for element in self if predicate(element)), size)

    def batch(self, batch_size: int, small_last_batch: bool = True) -> Dataset[Any]:
        """Elements stacked into tensors. Dicts and tuples keep their form, with a tensor each.

        >>> tf.data.array([{"x": [1, 2], "y": "a"}, {"x": [3, 4], "y": "b"}]).batch(2).map(
        ...     lambda batch: (batch["x"].shape, batch["y"].array())
        ... ).to_array()
        [((2, 2), ['a', 'b'])]
        """
        _check_positive(batch_size, "batch: batch_size")
        fewest = 1 if small_last_batch else batch_size

        def batches() -> Iterator[Any]:
            elements = iter(self)
            while len(rows := list(itertools.islice(elements, batch_size))) >= fewest:
                yield stack(rows)

        return Derived(batches, self._resized(lambda n: (n + batch_size - fewest) // batch_size))

    def shuffle(
        self, buffer_size: int, seed: int | str | None = None, reshuffle_each_iteration: bool = True
    ) -> Dataset[T]:
        """Elements drawn at random from a window of the next `buffer_size`.

        A window as large as the dataset shuffles it fully.
        """
        _check_positive(buffer_size, "shuffle: buffer_size")
        root = int(numpy_generator(None).integers(2**63)) if seed is None else seed
        epochs = itertools.count() if reshuffle_each_iteration else itertools.repeat(0)

        def shuffled() -> Iterator[T]:
            chance, elements = random.Random(f"{root}/{next(epochs)}"), iter(self)
            window = list(itertools.islice(elements, buffer_size))
            for element in elements:
                place = chance.randrange(buffer_size)
                yield window[place]
                window[place] = element
            chance.shuffle(window)
            yield from window

        return Derived(shuffled, self.size)

    def repeat(self, count: int | None = None) -> Dataset[T]:
        """The elements `count` times over; endlessly if it is None or negative."""
        times = _count(count, "repeat")

        def repeated() -> Iterator[T]:
            for _ in itertools.islice(itertools.count(), times):
                is_empty = True
                for element in self:
                    is_empty = False
                    yield element
                if is_empty:
                    return

        if times == 0 or self.size == 0:
            return Derived(repeated, 0)
        return Derived(repeated, math.inf if times is None else self._resized(lambda n: n * times))

    def take(self, count: int | None) -> Dataset[T]:
        """At most the first `count` elements; all if it is None or negative."""
        most = _count(count, "take")
        size = self.size if self.size is None or most is None else min(self.size, most)
        return Derived(lambda: itertools.islice(self, most), size)

    def skip(self, count: int | None) -> Dataset[T]:
        """All but the first `count` elements; none if it is None or negative."""
        first = _count(count, "skip")
        if first is None:
            return self.take(0)
        size = self._resized(lambda n: max(n - first, 0))
        return Derived(lambda: itertools.islice(self, first, None), size)

    def concatenate(self, dataset: Dataset[T]) -> Dataset[T]:
        size = math.inf if math.inf in (self.size, dataset.size) else None
        if self.size is not None and dataset.size is not None:
            size = self.size + dataset.size
        return Derived(lambda: itertools.chain(self, dataset), size)

    def prefetch(self, buffer_size: int) -> Dataset[T]:
        """The same elements, of which a thread prepares up to `buffer_size` ahead."""
        _check_positive(buffer_size, "prefetch: buffer_size")
        return Derived(lambda: prefetched(self, buffer_size), self.size)

    def _resized(self, formula: Callable[[int], int]) -> float | None:
        return formula(self.size) if isinstance(self.size, int) else self.size

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise missing_name("Dataset", name, dir(self))

    def __repr__(self) -> str:
        return f"Dataset(size={self.size})"


class Derived(Dataset[T]):
    def __init__(self, start: Callable[[], Iterable[T]], size: float | None = None) -> None:
        self._start, self.size = start, size

    def __iter__(self) -> Iterator[T]:
        return iter(self._start())


def _check_positive(value: int, argument: str) -> None:
    if not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"{argument} must be a positive integer, got {value!r}")


def _count(count: int | None, op: str) -> int | None:
    if count is None:
        return None
    if not hasattr(count, "__index__"):
        raise TypeError(f"{op}: count must be an integer, got {count!r}")
    return None if count < 0 else operator.index(count)
