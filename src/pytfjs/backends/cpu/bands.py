"""Run consecutive kernels band by band of an image's rows, so that results stay in cache.

Each task takes a range of rows through the whole chain, with no barrier in between. What only the
chain uses lives in the thread's scratch memory, in a window that slides down the image. At the
ends of its range a task computes again the rows that its neighbours' windows overlap.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytfjs.backends.cpu.allocator import ALIGNMENT
from pytfjs.backends.cpu.launch import MOVE, Call, Launch
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.memory import plan_arena
from pytfjs.compiler.nest import Binding
from pytfjs.compiler.rows import Rows, Span
from pytfjs.core.dtypes import item_size
from pytfjs.core.shapes import ceil_div


class Use(NamedTuple):
    buffer: Buffer
    span: Span | None
    is_write: bool


class Link:
    """A launch that can be run on some of its rows."""

    def __init__(self, launch: Launch, rows: Rows) -> None:
        self.launch, self.rows = launch, rows
        slots = zip(launch.bindings, rows.spans, launch.routine.writes, strict=True)
        self.uses = [Use(bound.buffer, span, writes) for bound, span, writes in slots]
        axis, self._row_size = rows.row_place
        self._tile = launch.routine.tile[axis]
        # With fewer, its last tile would step back out of the band.
        self.min_rows = ceil_div(self._tile, self._row_size)

    def cycles(self, rows: float) -> float:
        """For a band of so many rows, counting the overlap of its last tile."""
        covered = math.ceil(rows * self._row_size / self._tile) * self._tile
        whole = self.rows.images * self.rows.height * self._row_size
        return self.launch.routine.cycles * covered / whole

    def box(self, image: int, start: int, stop: int) -> tuple[tuple[int, int], ...]:
        box = list(self.launch.routine.whole)
        row_axis, size = self.rows.row_place
        first = 0
        if self.rows.image_place is not None:
            image_axis, image_size = self.rows.image_place
            box[image_axis] = (image * image_size, (image + 1) * image_size)
            first = image * image_size if image_axis == row_axis else 0
        box[row_axis] = (first + start * size, first + stop * size)
        return tuple(box)


def link_of(launch: Launch) -> Link | None:
    rows, routine = launch.rows, launch.routine
    if rows is None or not routine.can_cut(rows.row_place[0]):
        return None
    link = Link(launch, rows)
    image_axis, _ = rows.image_place or rows.row_place
    is_by_image = image_axis == rows.row_place[0] or routine.tile[image_axis] == 1
    writes_rows = all(use.span and use.span.is_exact for use in link.uses if use.is_write)
    return link if is_by_image and writes_rows and link.min_rows <= rows.height else None


class Chain:
    """`uses` counts, for each buffer, the slots that are bound to it in the whole graph."""

    def __init__(self, links: Sequence[Link], uses: Counter[Buffer]) -> None:
        self.links = links
        own = Counter(use.buffer for link in links for use in link.uses)
        written = {use.buffer: use.span for link in links for use in link.uses if use.is_write}
        self.private = {
            buffer: span
            for buffer, span in written.items()
            if buffer.role == "temporary" and own[buffer] == uses[buffer] and span
        }
        # For each link: the later links that read its rows, how they read, and how it writes.
        self._readers: list[list[tuple[int, Span, Span]]] = [[] for _ in links]
        writers: dict[Buffer, list[tuple[int, Span]]] = {}
        self.is_valid = len({link.rows.images for link in links}) == 1
        for position, link in enumerate(links):
            for buffer, span, is_write in link.uses:
                if buffer in written and (span is None or not span.has_rows_of(written[buffer])):
                    self.is_valid = False
                elif span is not None and not is_write:
                    for writer, wrote in writers.get(buffer, ()):
                        self._readers[writer].append((position, span, wrote))
            for buffer, span, is_write in link.uses:
                if is_write and span is not None:
                    writers.setdefault(buffer, []).append((position, span))
        self._is_final = [
            not readers or any(use.is_write and use.buffer not in self.private for use in link.uses)
            for link, readers in zip(links, self._readers, strict=True)
        ]

    @property
    def overlap_bytes(self) -> int:
        """What the windows keep from one band for the next."""
        uses = (use for link in self.links for use in link.uses if use.buffer in self.private)
        return sum(
            max(span.high - span.low + 1 - span.scale, 0) * span.row_size * item_size(buffer.dtype)
            for buffer, span, _ in uses
            if span
        )

    def starts(self, part: float) -> list[int]:
        """Each link's first row, for a task that begins so far down the image."""
        rows = [0] * len(self.links)
        for position, link in reversed(list(enumerate(self.links))):
            needed = [
                (rows[reader] * read.scale + read.low) // wrote.scale
                for reader, read, wrote in self._readers[position]
            ]
            if self._is_final[position]:
                needed.append(round(part * link.rows.height))
            rows[position] = max(min(*needed, link.rows.height - link.min_rows), 0)
        return rows

    def stops(self, part: float, done: Sequence[int]) -> list[int]:
        """How far each link must get, from the rows done, for results so far down the image."""
        rows = list(done)
        for position, link in reversed(list(enumerate(self.links))):
            height = link.rows.height
            needed = [
                ((rows[reader] - 1) * read.scale + read.high) // wrote.scale + 1
                for reader, read, wrote in self._readers[position]
                if rows[reader] > done[reader]
            ]
            stop = max([*needed, round(part * height) if self._is_final[position] else 0])
            if stop > done[position] and done[position] < height:
                stop = max(stop, done[position] + link.min_rows)
                rows[position] = height if stop > height - link.min_rows else stop
        return rows

    def tasks(self, parts: int, bands: int) -> tuple[list[list[Call]], int]:
        """The calls for each of so many parts of each image, and the scratch bytes they need."""
        plans = [
            list(self._bands(part / parts, (part + 1) / parts, bands)) for part in range(parts)
        ]
        scratch, size = self._scratch([band for plan in plans for band in plan])
        images = range(self.links[0].rows.images)
        return [list(self._calls(i, plan, scratch)) for i in images for plan in plans], size

    def _bands(self, top: float, bottom: float, bands: int) -> Iterator[_Band]:
        done = self.starts(top)
        written: dict[Buffer, int] = {}
        for band in range(1, bands + 1):
            stops = self.stops(
                bottom if band == bands else top + (bottom - top) * band / bands, done
            )
            lows: dict[Buffer, int] = {}
            filled = dict(written)
            for link, start, stop in zip(self.links, done, stops, strict=True):
                for buffer, span, is_write in link.uses:
                    if span is not None and buffer in self.private:
                        if start < link.rows.height:
                            low = max(start * span.scale + span.low, 0)
                            lows[buffer] = min(lows.get(buffer, low), low)
                        if is_write and stop > start:
                            written[buffer] = max(
                                written.get(buffer, 0), min(stop * span.scale, span.height)
                            )
            windows = {
                b: _Window(low, filled.get(b, 0), written.get(b, 0)) for b, low in lows.items()
            }
            yield _Band(list(zip(done, stops, strict=True)), windows)
            done = stops

    def _scratch(self, bands: Sequence[_Band]) -> tuple[dict[Buffer, Buffer], int]:
        rows: Counter[Buffer] = Counter()
        sliding = set()
        for band in bands:
            for buffer, window in band.windows.items():
                rows[buffer] = max(rows[buffer], window.stop - window.start)
                if window.filled > window.start:
                    sliding.add(buffer)
        scratch = {
            b: Buffer(rows[b] * span.row_size, b.dtype, "scratch")
            for b, span in self.private.items()
        }
        # A window that keeps nothing for the next band gives its memory to later links.
        kept = [scratch[buffer] for buffer in self.private if buffer in sliding]
        moments = [
            [scratch[u.buffer] for u in link.uses if u.buffer in scratch] for link in self.links
        ]
        offsets, size = plan_arena([kept, *moments, kept], ALIGNMENT)
        for buffer, offset in offsets.items():
            buffer.position = offset
        return scratch, size

    def _calls(
        self, image: int, bands: Sequence[_Band], scratch: dict[Buffer, Buffer]
    ) -> Iterator[Call]:
        for previous, band in itertools.pairwise([bands[0], *bands]):
            for buffer, window in band.windows.items():
                size = self.private[buffer].row_size
                shift = window.start - previous.windows[buffer].start
                if shift and window.filled > window.start:
                    ends = (Binding(scratch[buffer], 0), Binding(scratch[buffer], shift * size))
                    length = (window.filled - window.start) * size * item_size(buffer.dtype)
                    yield Call(MOVE, ends, ((0, length),))
            for link, (start, stop) in zip(self.links, band.ranges, strict=True):
                if stop > start:
                    bindings = tuple(
                        self._bound(b, image, band, scratch) for b in link.launch.bindings
                    )
                    routine = link.launch.routine
                    for box in routine.blocks(link.box(image, start, stop)):
                        yield Call(routine, bindings, box)

    def _bound(
        self, bound: Binding, image: int, band: _Band, scratch: dict[Buffer, Buffer]
    ) -> Binding:
        span = self.private.get(bound.buffer)
        if span is None:
            return bound
        first_row = image * span.height + band.windows[bound.buffer].start
        return Binding(scratch[bound.buffer], bound.offset - first_row * span.row_size)


class _Window(NamedTuple):
    """The rows of a buffer that scratch memory holds during one band."""

    start: int
    filled: int  # by earlier bands
    stop: int


class _Band(NamedTuple):
    ranges: list[tuple[int, int]]  # of rows, for each link
    windows: dict[Buffer, _Window]
