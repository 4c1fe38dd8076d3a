"""Datasets of values that the program holds or makes."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from pytfjs.data.batching import rebuilt
from pytfjs.data.dataset import Dataset, Derived
from pytfjs.engine.tensor import Tensor, from_host

T = TypeVar("T")


def array(items: Iterable[T]) -> Dataset[T]:
    """The items of a list, or the rows of an array or a tensor.

    >>> tf.data.array([3, 1, 2]).skip(1).to_array()
    [1, 2]
    """
    if isinstance(items, Mapping):
        raise TypeError("array: items must be a sequence; tf.data.zip joins a dict of datasets")
    if isinstance(items, Tensor):
        # Rows that are views of the values cost no kernel.
        values = np.asarray(items)
        rows: Dataset[Any] = array(range(len(items))).map(lambda row: from_host(values[row, ...]))
        return rows
    kept: Any
    if hasattr(items, "__array__"):
        kept = np.asarray(items)  # iterating a DataFrame would give the names of its columns
    else:
        kept = items if isinstance(items, Sequence) else list(items)
    return Derived(lambda: kept, len(kept))


def generator(generator: Callable[[], Iterable[T]]) -> Dataset[T]:
    """What a generator function yields. It is called again for each pass.

    >>> tf.data.generator(lambda: (n * n for n in range(3))).repeat(2).to_array()
    [0, 1, 4, 0, 1, 4]
    """
    if not callable(generator):
        raise TypeError(
            "generator: pass the function itself, so that it can be called again for each pass; "
            f"got {type(generator).__name__}"
        )
    return Derived(generator)


def func(f: Callable[[], Any]) -> Dataset[Any]:
    """The results of calling `f` until it raises StopIteration.

    As in TF.js, it may instead return `{"value": element, "done": False}`, and at last
    `{"done": True}`.

    >>> tf.data.func(iter("ab").__next__).to_array()
    ['a', 'b']
    """

    def results() -> Iterator[Any]:
        while True:
            try:
                result = f()
            except StopIteration:
                return
            if isinstance(result, dict) and result.keys() in ({"done"}, {"value", "done"}):
                if result["done"]:
                    return
                result = result["value"]
            yield result

    return Derived(results)


def zip(datasets: Any) -> Dataset[Any]:
    """One element of each dataset at a time, in the form of `datasets`, until the shortest ends.

    >>> tf.data.zip({"xs": tf.data.array([1, 2]), "ys": tf.data.array("abc")}).to_array()
    [{'xs': 1, 'ys': 'a'}, {'xs': 2, 'ys': 'b'}]
    """
    if isinstance(datasets, Dataset):
        return datasets
    if isinstance(datasets, Mapping) and datasets:
        keys = list(datasets)
        return zip(list(datasets.values())).map(
            lambda row: dict(builtins.zip(keys, row, strict=True))
        )
    if not isinstance(datasets, list | tuple) or not datasets:
        raise TypeError(f"zip: needs a dict, list or tuple of datasets, got {datasets!r:.80}")
    parts = [zip(part) for part in datasets]
    sizes = [part.size for part in parts if part.size is not None]
    size = min(sizes) if len(sizes) == len(parts) else None
    rows = Derived(lambda: builtins.zip(*parts, strict=False), size)
    return rows.map(lambda row: rebuilt(datasets, list(row)))
