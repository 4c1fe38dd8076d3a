"""Choose which consecutive kernels run band by band, by an estimate of the time that it takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytfjs.backends.cpu.bands import Chain, Link, link_of
from pytfjs.backends.cpu.launch import Launch
from pytfjs.compiler.layout import Buffer
from pytfjs.core.shapes import ceil_div

_MAX_LINKS = 12
_BARRIER_CYCLES = 6000
_CALL_CYCLES = 100
# For each byte that comes from, or goes to, beyond a core's own caches.
_TRAFFIC_CYCLES = 0.13
_SHARED_CACHE_BYTES = 2**22
# The part of a core's cache that a band's windows should fill at most.
_BAND_SHARE = 0.6
# Below this size of an image's windows, planning each image by itself costs more than it gains.
_MIN_IMAGE_BYTES = 2**14


class Banded(NamedTuple):
    chain: Chain
    parts: int  # of each image
    bands: int  # in each part
    cycles: float


class ChainPlanner:
    def __init__(self, uses: Counter[Buffer], threads: int, cache_bytes: int) -> None:
        self._uses, self._threads, self._cache_bytes = uses, threads, cache_bytes

    def group(self, launches: Sequence[Launch]) -> list[Launch | Banded]:
        """The cheapest way to cut the launches into chains, by dynamic programming."""
        links = [link_of(launch) for launch in launches]
        totals = [0.0]
        lasts: list[Launch | Banded] = []
        for stop, launch in enumerate(launches, 1):
            options: list[tuple[float, Launch | Banded]] = [
                (totals[-1] + self._alone(launch), launch)
            ]
            for banded in self._chains_ending(links[max(stop - _MAX_LINKS, 0) : stop]):
                options.append((totals[stop - len(banded.chain.links)] + banded.cycles, banded))
            total, last = min(options, key=lambda option: option[0])
            totals.append(total)
            lasts.append(last)
        groups = []
        stop = len(launches)
        while stop:
            groups.append(last := lasts[stop - 1])
            stop -= len(last.chain.links) if isinstance(last, Banded) else 1
        return groups[::-1]

    def _traffic(self, buffers: set[Buffer]) -> float:
        """For one thread. Small results are still in the cache of the core that wrote them."""
        sizes = [buffer.bytes / self._threads for buffer in buffers if not buffer.is_constant]
        missed = sum(size * min(2 * size / self._cache_bytes, 1) for size in sizes)
        from_memory = max(sum(sizes) - _SHARED_CACHE_BYTES / self._threads, 0)
        return (missed + 2 * from_memory) * _TRAFFIC_CYCLES

    def _alone(self, launch: Launch) -> float:
        cycles = launch.routine.cycles
        buffers = {binding.buffer for binding in launch.bindings}
        weights = sum(buffer.bytes for buffer in buffers if buffer.is_constant)
        shares = self._threads if launch.routine.shares_panels else 1
        traffic = self._traffic(buffers) + weights / shares * _TRAFFIC_CYCLES
        return min(cycles, cycles / self._threads + _BARRIER_CYCLES) + traffic

    def _chains_ending(self, links: Sequence[Link | None]) -> Iterator[Banded]:
        chained: list[Link] = []
        for link in reversed(links):
            if link is None:
                return
            chained.insert(0, link)
            if len(chained) > 1:
                chain = Chain(list(chained), self._uses)
                if not chain.is_valid:
                    return
                if chain.private and (banded := self._banded(chain)):
                    yield banded

    def _banded(self, chain: Chain) -> Banded | None:
        links, threads = chain.links, self._threads
        images, height = links[0].rows.images, min(link.rows.height for link in links)
        windows = max(
            sum(u.buffer.bytes for u in link.uses if u.buffer in chain.private) for link in links
        )
        if windows < _MIN_IMAGE_BYTES * images and images > threads:
            return None
        parts = min(ceil_div(threads, images) if images < 4 * threads else 1, height)
        middle = parts // 2
        starts = chain.starts(middle / parts)
        stops = chain.stops((middle + 1) / parts, starts)
        if parts == 2:  # the first part is as likely to be the longer one
            firsts = chain.stops(0.5, [0] * len(links))
            stops = [
                max(stop, start + first)
                for start, stop, first in zip(starts, stops, firsts, strict=True)
            ]
        most = max(height // parts, 1)
        wanted = ceil_div(windows // (images * parts) + 1, int(self._cache_bytes * _BAND_SHARE))
        bands = min(wanted, most)
        buffers = {use.buffer for link in links for use in link.uses}
        weights = sum(buffer.bytes for buffer in buffers if buffer.is_constant)
        held = weights + windows / (images * parts * bands) + chain.overlap_bytes
        # What does not fit is read again for each band.
        missed = max(held - self._cache_bytes * 0.8, 0)
        task = bands * (min(2 * missed, held) * _TRAFFIC_CYCLES + len(links) * _CALL_CYCLES)
        for link, start, stop in zip(links, starts, stops, strict=True):
            task += bands * link.cycles(max((stop - start) / bands, 1))
        shared = self._traffic(buffers.difference(chain.private)) + weights * _TRAFFIC_CYCLES
        cycles = ceil_div(images * parts, threads) * task + shared + _BARRIER_CYCLES
        return Banded(chain, parts, bands, cycles)
