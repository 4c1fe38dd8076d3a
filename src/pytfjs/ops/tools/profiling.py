"""Where a function's time and memory go."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Shape
from pytfjs.engine.state import backend, per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.tools.lifetimes import buffers_of, live_tensors, memory

if TYPE_CHECKING:
    from pytfjs.engine.state import Execute

__all__ = ["profile", "time"]


class TimingInfo(NamedTuple):
    wall_ms: float
    kernel_ms: float


class KernelInfo(NamedTuple):
    name: str
    kernel_time_ms: float
    input_shapes: list[Shape]
    output_shapes: list[Shape]
    bytes_added: int
    tensors_added: int
    total_bytes_snapshot: int
    total_tensors_snapshot: int


class ProfileInfo(NamedTuple):
    result: Any
    kernels: list[KernelInfo]
    kernel_names: list[str]
    new_bytes: int
    new_tensors: int
    peak_bytes: int


def time(f: Callable[[], object]) -> TimingInfo:
    """Call a function, wait for the device, and tell how long it took, and its kernels within.

    Compiled functions run as they always do. A first call includes compiling.

    >>> timing = tf.time(lambda: tf.ones([8, 8]) @ tf.ones([8, 8]))
    >>> 0 < timing.kernel_ms < timing.wall_ms
    True
    """
    state = per_thread.state
    seconds = [] if state.kernel_seconds is None else state.kernel_seconds
    earlier = len(seconds)  # those of an enclosing call
    backend().synchronize()
    start = perf_counter()
    with state.changed(kernel_seconds=seconds):
        f()
    backend().synchronize()
    return TimingInfo((perf_counter() - start) * 1000, sum(seconds[earlier:]) * 1000)


class _Recorder:
    """An observer. Its snapshots are what was alive at the start, and the results alive now."""

    def __init__(self) -> None:
        tensors = live_tensors()
        self._buffers = buffers_of(tensors)
        self.tensors_before, self.bytes_before = len(tensors), sum(self._buffers.values())
        self._results: WeakValueDictionary[int, Tensor] = WeakValueDictionary()
        self.kernels: list[KernelInfo] = []

    def __call__(
        self, execute: Execute, kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs
    ) -> list[Tensor]:
        start = perf_counter()
        outputs = execute(kernel, inputs, attrs)
        backend().synchronize()
        milliseconds = (perf_counter() - start) * 1000
        self._results.update({tensor.id: tensor for tensor in outputs})
        given, made = buffers_of(inputs), buffers_of(outputs)
        info = KernelInfo(
            kernel.name,
            milliseconds,
            [tensor.shape for tensor in inputs],
            [tensor.shape for tensor in outputs],
            sum(made[address] for address in made.keys() - given.keys()),
            len(outputs),
            sum((buffers_of(self._results.values()) | self._buffers).values()),
            self.tensors_before + len(self._results),
        )
        self.kernels.append(info)
        return outputs


def profile(f: Callable[[], object]) -> ProfileInfo:
    """Call a function, and list each kernel that it runs with its time, shapes and memory.

    Compiled functions run op by op meanwhile; `time_kernels` times their fused kernels instead.

    >>> x = tf.ones([256])
    >>> info = tf.profile(lambda: tf.exp(x + x))
    >>> info.kernel_names, info.new_bytes
    (['Add', 'Exp'], 1024)
    """
    state, recorder = per_thread.state, _Recorder()
    backend().synchronize()
    # Innermost, so that its times leave out the other observers.
    with state.changed(observers=(recorder, *state.observers)):
        result = f()
    after, kernels = memory(), recorder.kernels
    snapshots = (kernel.total_bytes_snapshot for kernel in kernels)
    return ProfileInfo(
        result,
        kernels,
        list(dict.fromkeys(kernel.name for kernel in kernels)),
        after.num_bytes - recorder.bytes_before,
        after.num_tensors - recorder.tensors_before,
        max(recorder.bytes_before, after.num_bytes, *snapshots),
    )
