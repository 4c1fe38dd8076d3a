"""Share a loop's step between threads by rows, where no row depends on another.

A recurrent layer then has one barrier in each step, and each core keeps its rows of the state.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from pytfjs.backends.cpu.bands import Link
from pytfjs.backends.cpu.launch import Call, Launch
from pytfjs.compiler.layout import Buffer

# With fewer rows for each thread, weights that miss the cache are better shared out instead.
_ROWS_FOR_COLD_WEIGHTS = 24


def split_by_rows(
    body: Sequence[Launch], threads: int, cache_bytes: int
) -> tuple[list[list[Call]], list[Launch]] | None:
    """The step's tasks, and the launches on single numbers, such as its counter, to run after."""
    links: list[Link] = []
    after: list[Launch] = []
    deferred: set[Buffer] = set()
    for launch in body:
        buffers = {binding.buffer for binding in launch.bindings}
        rows = launch.rows
        if all(buffer.size == 1 for buffer in buffers):
            after.append(launch)
            deferred.update(launch.buffers(written=True))
        elif (
            rows
            and rows.images == 1
            and launch.routine.can_cut(rows.row_place[0])
            and not buffers & deferred
        ):
            links.append(Link(launch, rows))
        else:
            return None
    uses = [use for link in links for use in link.uses]
    spans = {use.buffer: use.span for use in uses if use.is_write}
    passed_on = {use.buffer for use in uses if not use.is_write and use.buffer in spans}
    if len({link.rows.height for link in links}) != 1 or any(
        use.buffer in passed_on
        and not (use.span and use.span.is_exact and use.span == spans[use.buffer])
        for use in uses
    ):
        return None
    height = links[0].rows.height
    parts = min(threads, height // max(link.min_rows for link in links))
    weights = sum(link.launch.routine.panel_bytes for link in links)
    if parts < 2 or (weights > cache_bytes and height < parts * _ROWS_FOR_COLD_WEIGHTS):
        return None
    edges = itertools.pairwise(height * part // parts for part in range(parts + 1))
    tasks = [
        [Call(link.launch.routine, link.launch.bindings, link.box(0, *rows)) for link in links]
        for rows in edges
    ]
    return tasks, after
