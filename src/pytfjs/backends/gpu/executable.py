"""A graph compiled for a GPU."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pytfjs.backends.gpu.device import Block, Dispatch, Recording
from pytfjs.backends.gpu.launches import Launch, Launches, Loop, flattened, schedule_graph
from pytfjs.backends.gpu.memory import GpuArray, Lease, Pool, share_blocks, uploaded
from pytfjs.compiler.layout import Buffer
from pytfjs.core.backend import Executable, KernelTime, Runner
from pytfjs.core.graph import Graph

# A loop of more launches is not written out whole, which would take time and memory.
_LONGEST_RECORDING = 4096
# `time` repeats a launch within a recording, and the recording as often.
_TIMED_SECONDS, _MOST_REPEATS = 0.05, 16


def _buffers_in(launches: Launches) -> list[Buffer]:
    bound = (binding.buffer for launch in flattened(launches, 1) for binding in launch.bindings)
    return list(dict.fromkeys(bound))


class _Sequence:
    """Launches, and where each finds its buffers.

    A call gives `count` blocks, in which `lasting` buffers have their places. The rest are scratch.
    """

    def __init__(self, pool: Pool, launches: Launches, lasting: dict[Buffer, int], count: int):
        self._pool, self.launches = pool, launches
        # Twice round a loop shows that what it reads has to outlive it.
        uses = [
            [buffer for buffer, _ in launch.bindings if buffer not in lasting]
            for launch in flattened(launches, 2)
        ]
        scratch, self._scratch_sizes = share_blocks(uses, pool)
        self._places = lasting | {buffer: count + place for buffer, place in scratch.items()}
        self._errors = dict(e for launch in flattened(launches, 1) for e in launch.code.errors)
        self._recordings = self._recorded(launches)

    def _recorded(self, launches: Launches) -> list[Recording]:
        """What to run in turn. That is one recording, unless a long loop repeats one of its own."""
        recordings: list[Recording] = []
        pending: Launches = []
        for part in launches:
            if isinstance(part, Loop) and part.times * part.launches_per_turn > _LONGEST_RECORDING:
                turns = max(_LONGEST_RECORDING // part.launches_per_turn, 1)
                repeats, rest = divmod(part.times, turns)
                recordings += self._recorded(pending) + self._recorded(part.body * turns) * repeats
                pending = part.body * rest
            else:
                pending.append(part)
        return [*recordings, self._pool.device.record(self._dispatches(flattened(pending)))]

    def _dispatches(self, launches: Iterable[Launch]) -> list[Dispatch]:
        stored_as = self._pool.device.stored_as
        dispatches = []
        for code, bindings, _ in launches:
            arguments = [(self._places[b], at * stored_as(b.dtype).itemsize) for b, at in bindings]
            failure = [(-1, 0)] if code.errors else []
            dispatches.append(Dispatch(code, (*arguments, *failure)))
        return dispatches

    def _leases(self) -> list[Lease]:
        leases = self._pool.scratch(self._scratch_sizes)
        if self._errors:
            leases.append(uploaded(self._pool, np.zeros(1, np.int32), "int32"))
        return leases

    def run(self, blocks: list[Block]) -> None:
        leases = self._leases()
        blocks = blocks + [lease.block for lease in leases]
        for recording in self._recordings:
            recording.run(blocks)
        if self._errors:
            # Waiting costs a little, but then no result of a failed call can reach a variable.
            code = np.empty(1, np.int32)
            self._pool.device.download(leases[-1].block, code)
            if code[0]:
                raise IndexError(self._errors[int(code[0])])

    def time(self, blocks: list[Block]) -> list[KernelTime]:
        device, leases = self._pool.device, self._leases()
        blocks = blocks + [lease.block for lease in leases]

        def seconds(part: Launch | Loop, repeats: int, submissions: int) -> float:
            recordings = self._recorded([part] * repeats)
            if isinstance(part, Launch):
                recordings[0].run(blocks)
            device.wait()
            start = time.perf_counter()
            for recording in recordings * submissions:
                recording.run(blocks)
            device.wait()
            return (time.perf_counter() - start) / (repeats * submissions)

        times = []
        for part in self.launches:
            once = seconds(part, 1, 1)
            if isinstance(part, Loop):
                # It cannot run again, since the launches before it set its counter.
                times.append(KernelTime("Scan", once))
            else:
                count = min(math.isqrt(int(_TIMED_SECONDS / once)) + 1, _MOST_REPEATS)
                times.append(KernelTime(part.name, seconds(part, count, count)))
        return times


class GpuExecutable(Executable):
    def __init__(self, graph: Graph, pool: Pool, array_type: type[GpuArray]) -> None:
        self._pool, self._array_type, device = pool, array_type, pool.device
        preparation, call = schedule_graph(graph, device.target, device.emitter)
        prepared = [buffer for buffer in _buffers_in(call) if buffer.role == "prepared"]
        self._prepared_sizes = [pool.bytes_for(buffer.size, buffer.dtype) for buffer in prepared]
        self.held_bytes = sum(self._prepared_sizes)
        self._outputs = [(v.spec, pool.bytes_for(v.spec.size, v.spec.dtype)) for v in graph.outputs]

        # The blocks of a call are the parameters, the prepared buffers, the inputs and the outputs.
        constants = len(graph.parameters) + len(prepared)
        firsts = {"parameter": 0, "input": constants, "output": constants + len(graph.inputs)}
        given = (b for b in _buffers_in([*preparation, *call]) if b.role in firsts)
        places = {buffer: firsts[buffer.role] + buffer.position for buffer in given}
        places |= {buffer: place for place, buffer in enumerate(prepared, len(graph.parameters))}
        self._preparation = _Sequence(pool, preparation, places, constants)
        self._call = _Sequence(pool, call, places, firsts["output"] + len(graph.outputs))

    def _prepare(self, parameters: Sequence[GpuArray]) -> tuple[list[Block], object]:
        """The blocks that every call starts with, and what keeps them from being used again."""
        leases = [self._pool.lease(size) for size in self._prepared_sizes]
        blocks = [array.block() for array in parameters] + [lease.block for lease in leases]
        self._preparation.run(blocks)
        return blocks, (parameters, leases)

    def bind(self, parameters: Sequence[Any]) -> Runner:
        pool, array_type, call = self._pool, self._array_type, self._call
        with pool.device:
            prepared = self._prepare(parameters)

        def run(*inputs: GpuArray) -> Sequence[GpuArray]:
            with pool.device:
                outputs = [array_type(pool, spec, pool.lease(size)) for spec, size in self._outputs]
                call.run(prepared[0] + [array.block() for array in (*inputs, *outputs)])
            return outputs

        return run

    def time_kernels(self, parameters: Sequence[Any], inputs: Sequence[Any]) -> list[KernelTime]:
        with self._pool.device:
            prepared = self._prepare(parameters)
            outputs = [self._pool.lease(size) for _, size in self._outputs]
            blocks = [array.block() for array in inputs] + [lease.block for lease in outputs]
            return self._call.time(prepared[0] + blocks)
