"""The memory plan: buffers that are never alive together share addresses in one arena."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pytfjs.compiler.layout import Buffer
from pytfjs.core.shapes import round_up


def plan_arena(uses: Sequence[Iterable[Buffer]], alignment: int) -> tuple[dict[Buffer, int], int]:
    """Byte offsets and the arena's size, given the buffers that each moment in turn touches."""
    moments = [list(dict.fromkeys(buffers)) for buffers in uses]
    last_use = {buffer: moment for moment, buffers in enumerate(moments) for buffer in buffers}
    ending: dict[int, list[tuple[int, int]]] = defaultdict(list)
    offsets: dict[Buffer, int] = {}
    alive: list[tuple[int, int]] = []  # (start, end), in order
    size = used = 0
    for moment, buffers in enumerate(moments):
        for buffer in buffers:
            if buffer not in offsets:
                length = round_up(max(buffer.bytes, 1), alignment)
                start = offsets[buffer] = size if used == size else _first_gap(alive, length)
                used += length
                bisect.insort(alive, (start, start + length))
                ending[last_use[buffer]].append((start, start + length))
                size = max(size, start + length)
        for span in ending.pop(moment, ()):
            del alive[bisect.bisect_left(alive, span)]
            used -= span[1] - span[0]
    return offsets, size


def _first_gap(alive: Sequence[tuple[int, int]], length: int) -> int:
    # The lowest gap was used most often, so it is the likeliest to be in the cache.
    free = 0
    for start, end in alive:
        if start - free >= length:
            break
        free = end
    return free
