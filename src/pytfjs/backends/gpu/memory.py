"""Device memory: a pool of blocks, and arrays that give theirs back when they are dropped.

The queue runs in order, so a block can be used again as soon as its last use has been queued.
"""

from __future__ import annotations

import gc
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from pytfjs.backends.gpu.device import Block, Device, OutOfMemoryError
from pytfjs.backends.gpu.shader import power_of_two_up_to
from pytfjs.compiler.layout import Buffer
from pytfjs.core.backend import DeviceArray
from pytfjs.core.dtypes import NUMPY_DTYPES, DType, HostArray
from pytfjs.core.shapes import Spec, round_up

# When a request finds no idle block of its size, more idle memory than this is given up.
_MAX_IDLE_BYTES = 2**30
_SMALLEST_BLOCK, _SIZES_PER_OCTAVE = 256, 8


class Lease:
    """The use of a block, for as long as this object lives."""

    __slots__ = ("_idle", "block")
    # A module's names may be gone by the time that the last leases are, as Python exits.
    _push = staticmethod(heapq.heappush)

    def __init__(self, block: Block, idle: list[int]) -> None:
        self.block, self._idle = block, idle

    def __del__(self) -> None:
        self._push(self._idle, id(self.block))


class Pool:
    """Its methods are for use within `with device`."""

    def __init__(self, device: Device) -> None:
        self.device = device
        # By their ids. A block that only its lease held could be collected along with it.
        self._blocks: dict[int, Block] = {}
        # For each size, a heap of ids. Always taking the lowest makes a loop come back to the same
        # blocks, for which its launches are already bound.
        self._idle: dict[int, list[int]] = defaultdict(list)
        self._scratch: list[Lease] = []

    def bytes_for(self, size: int, dtype: DType) -> int:
        """The size of the block for so many elements."""
        exact = max(size * self.device.stored_as(dtype).itemsize, 1)
        step = power_of_two_up_to(exact) // _SIZES_PER_OCTAVE
        return round_up(exact, max(step, _SMALLEST_BLOCK))

    def lease(self, size: int) -> Lease:
        """`size` comes from `bytes_for`."""
        idle = self._idle[size]
        if idle:
            return Lease(self._blocks[heapq.heappop(idle)], idle)
        block = self._allocate(size)
        self._blocks[id(block)] = block
        return Lease(block, idle)

    def _allocate(self, size: int) -> Block:
        if sum(bytes * len(blocks) for bytes, blocks in self._idle.items()) > _MAX_IDLE_BYTES:
            self._free_idle()
        try:
            return self.device.allocate(size)
        except OutOfMemoryError:
            self._scratch = []
            gc.collect()
            self._free_idle()
        return self.device.allocate(size)

    def _free_idle(self) -> None:
        self.device.wait()
        for blocks in self._idle.values():
            while blocks:
                self.device.free(self._blocks.pop(blocks.pop()))

    def scratch(self, sizes: Sequence[int]) -> list[Lease]:
        """Blocks for one call's temporaries. Calls never overlap, so all share the same ones."""
        leases = []
        for size in sizes:
            # Those that are not yet taken stay in the list, where a full device can give them up.
            if self._scratch and self._scratch[0].block.bytes >= size:
                leases.append(self._scratch.pop(0))
            else:
                del self._scratch[:1]
                leases.append(self.lease(size))
        self._scratch[:0] = leases
        return leases


def share_blocks(
    uses: Sequence[Iterable[Buffer]], pool: Pool
) -> tuple[dict[Buffer, int], list[int]]:
    """Each buffer's block, and the blocks' sizes, given the buffers that each launch touches.

    An arena would be tighter, but WebGPU cannot read one part of a block and write another.
    """
    moments = [list(dict.fromkeys(buffers)) for buffers in uses]
    last_use = {buffer: moment for moment, buffers in enumerate(moments) for buffer in buffers}
    places: dict[Buffer, int] = {}
    sizes: list[int] = []
    free: list[int] = []
    for moment, buffers in enumerate(moments):
        for buffer in buffers:
            if buffer not in places:
                size = pool.bytes_for(buffer.size, buffer.dtype)
                if not free:
                    free.append(len(sizes))
                    sizes.append(size)
                place = min(free, key=lambda p: (sizes[p] < size, abs(sizes[p] - size)))
                free.remove(place)
                places[buffer], sizes[place] = place, max(sizes[place], size)
        free += [places[buffer] for buffer in buffers if last_use[buffer] == moment]
    # With the largest first, one graph's large blocks serve as another's.
    order = sorted(range(len(sizes)), key=lambda place: -sizes[place])
    ranks = {place: rank for rank, place in enumerate(order)}
    return {buffer: ranks[place] for buffer, place in places.items()}, sorted(sizes, reverse=True)


class GpuArray(DeviceArray):
    """Small values from the host stay there too, and reach the device when a kernel needs them."""

    __slots__ = ("host", "lease", "pool", "spec")

    def __init__(
        self, pool: Pool, spec: Spec, lease: Lease | None, host: HostArray | None = None
    ) -> None:
        self.pool, self.spec, self.lease, self.host = pool, spec, lease, host

    def block(self) -> Block:
        """For use within `with device`."""
        if self.lease is None:
            assert self.host is not None
            self.lease = uploaded(self.pool, self.host, self.spec.dtype)
        return self.lease.block

    def numpy(self) -> HostArray:
        if self.host is not None:
            return self.host
        device = self.pool.device
        values = np.empty(self.spec.shape, device.stored_as(self.spec.dtype))
        if values.size:
            with device:
                device.download(self.block(), values)
        return values.astype(NUMPY_DTYPES[self.spec.dtype], copy=False)


def uploaded(pool: Pool, values: HostArray, dtype: DType) -> Lease:
    lease = pool.lease(pool.bytes_for(values.size, dtype))
    if values.size:
        pool.device.upload(lease.block, values.astype(pool.device.stored_as(dtype), copy=False))
    return lease
