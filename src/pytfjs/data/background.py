"""Preparing elements on other threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat, takewhile
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_END: Any = object()


def mapped_on_threads(function: Callable[[T], U], items: Iterable[T], workers: int) -> Iterator[U]:
    return _ahead(function, items, workers, 2 * workers)


def prefetched(items: Iterable[T], count: int) -> Iterator[T]:
    # One worker takes the items in order, so the iterator is never entered twice at once.
    results = _ahead(lambda source: next(source, _END), repeat(iter(items)), 1, count)
    return takewhile(lambda item: item is not _END, results)


def _ahead(function: Callable[[T], U], items: Iterable[T], workers: int, most: int) -> Iterator[U]:
    pool = ThreadPoolExecutor(workers, "pytfjs-data")
    pending: deque[Future[U]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > most:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # Without waiting: the collector may close an abandoned iterator on a worker itself.
        pool.shutdown(wait=False, cancel_futures=True)
