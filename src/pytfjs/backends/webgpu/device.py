"""A GPU as `wgpu` shows it."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import wgpu

from pytfjs.backends.gpu.device import (
    KEPT_SHADERS,
    Block,
    Device,
    Dispatch,
    OutOfMemoryError,
    Recording,
    in_pieces,
)
from pytfjs.backends.gpu.emitter import Code
from pytfjs.backends.gpu.shader import Target
from pytfjs.backends.webgpu.wgsl import SoftwareWgslEmitter, WgslEmitter, dispatch_size
from pytfjs.core.cache import BoundedCache
from pytfjs.core.dtypes import NUMPY_DTYPES, DType, HostArray
from pytfjs.core.errors import BackendError

_USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
_STAGING_USAGE = wgpu.BufferUsage.COPY_DST | wgpu.BufferUsage.MAP_READ
_STAGING_BYTES = 16 * 2**20
# A program that never reads a result would otherwise queue work, and its uploads, without end.
_MAX_QUEUED_BYTES, _SUBMISSION_BYTES = 256 * 2**20, 2**20
# So many dispatches are worth encoding ahead of their call.
_LONG_PASS = 8
# WebGPU does not tell how large a GPU is.
_PROCESSORS = {"DiscreteGPU": 128}
_FEW_PROCESSORS = 16
# Mesa's lavapipe ends loops after 65,535 turns.
_SOFTWARE_ITERATIONS = 65_000


def _find_adapter() -> Any:
    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except RuntimeError as error:
        raise BackendError("webgpu found no GPU with a Vulkan, Metal or D3D12 driver") from error
    if adapter.info["adapter_type"] == "CPU" and os.environ.get("PYTFJS_SOFTWARE_GPU") != "1":
        raise BackendError(
            f"webgpu found no GPU, only the emulator {adapter.info['device']}, which is far slower "
            "than the cpu backend; PYTFJS_SOFTWARE_GPU=1 allows it, for tests"
        )
    return adapter


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """A KeyboardInterrupt while wgpu maps a buffer can leave one of its locks held for ever."""
    handler, presses = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *press: presses.append(press))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if presses:
            handler(*presses[0])


class Pipeline(NamedTuple):
    native: Any
    layout: Any


class WebGpuDevice(Device):
    def __init__(self) -> None:
        super().__init__()
        adapter = _find_adapter()
        kind = adapter.info["adapter_type"]
        features = adapter.features & {"shader-f64"} if kind == "CPU" else set()
        self.native = adapter.request_device_sync(required_features=features)
        self.description = f"{adapter.info['device']}, through {adapter.info['backend_type']}"
        limits = self.native.limits
        self.emitter = SoftwareWgslEmitter if features else WgslEmitter
        self.target = Target(
            processors=_PROCESSORS.get(kind, _FEW_PROCESSORS),
            shared_bytes=limits["max-compute-workgroup-storage-size"],
            alignment=max(limits["min-storage-buffer-offset-alignment"], 16) // 4,
            max_iterations=_SOFTWARE_ITERATIONS if kind == "CPU" else 0,
        )
        self._max_bytes = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"])
        self._pipelines: BoundedCache[str, Pipeline] = BoundedCache(KEPT_SHADERS)
        self._staging: Any = None
        self._word = Block(self.native.create_buffer(size=4, usage=_USAGE), 4)
        self._queued_bytes = 0
        self.wait()  # which makes the staging buffer while there is room

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        super().__exit__(kind, error, traceback)
        if isinstance(error, wgpu.GPUError):
            raise BackendError(f"{self.description} failed: {error}") from error

    def stored_as(self, dtype: DType) -> np.dtype[Any]:
        # WGSL cannot address single bytes.
        return NUMPY_DTYPES["int32" if dtype == "bool" else dtype]

    def allocate(self, size: int) -> Block:
        if size > self._max_bytes:
            raise OutOfMemoryError(
                f"a tensor of about {size:,} bytes is over the limit of {self.description}, "
                f"which is {self._max_bytes:,}: use smaller batches, or another backend"
            )
        try:
            return Block(self.native.create_buffer(size=size, usage=_USAGE), size)
        except wgpu.GPUError as error:
            self.check_alive()
            raise OutOfMemoryError(f"{self.description} has no room for {size:,} bytes") from error

    def free(self, block: Block) -> None:
        block.handle.destroy()

    def upload(self, block: Block, values: HostArray) -> None:
        for start, part in in_pieces(values, _STAGING_BYTES):
            self.native.queue.write_buffer(block.handle, start, part)
            self._count_queued(part.size)

    @_ctrl_c_put_off()
    def download(self, block: Block, values: HostArray) -> None:
        # An error may leave it mapped, and to use it then would abort the process.
        staging, self._staging = self._staging, None
        staging = staging or self.native.create_buffer(size=_STAGING_BYTES, usage=_STAGING_USAGE)
        for start, part in in_pieces(values, _STAGING_BYTES):
            encoder = self.native.create_command_encoder()
            encoder.copy_buffer_to_buffer(block.handle, start, staging, 0, part.size)
            self.native.queue.submit([encoder.finish()])
            try:
                staging.map_sync("READ_NOSYNC", 0, part.size)
            except RuntimeError as error:
                raise BackendError(f"{self.description} was lost: {error}") from error
            part[:] = staging.read_mapped(copy=False)
            staging.unmap()
        self._staging, self._queued_bytes = staging, 0

    def wait(self) -> None:
        self.download(self._word, np.empty(1, np.int32))

    def check_alive(self) -> None:
        """A submission to a lost device aborts the process, where this or encoding only raises."""
        self.native.queue.write_buffer(self._word.handle, 0, bytes(4))

    def submit(self, commands: Any) -> None:
        self.native.queue.submit([commands])
        self._count_queued(_SUBMISSION_BYTES)

    def _count_queued(self, size: int) -> None:
        self._queued_bytes += size
        if self._queued_bytes >= _MAX_QUEUED_BYTES:
            self.wait()

    def _pipeline(self, code: Code) -> Pipeline:
        with self:
            known = self._pipelines.get(code.source)
            return known or self._pipelines.remember(code.source, self._build(code))

    def _build(self, code: Code) -> Pipeline:
        written = [is_written for _, is_written in code.slots] + [True] * bool(code.errors)
        entries = [
            {
                "binding": binding,
                "visibility": wgpu.ShaderStage.COMPUTE,
                "buffer": {"type": "storage" if is_written else "read-only-storage"},
            }
            for binding, is_written in enumerate(written)
        ]
        layout = self.native.create_bind_group_layout(entries=entries)
        pipeline = self.native.create_compute_pipeline(
            layout=self.native.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": self._module(code.source), "entry_point": "main"},
        )
        return Pipeline(pipeline, layout)

    def _module(self, source: str) -> Any:
        # The label tells wgpu that a source in GLSL is a compute shader.
        return self.native.create_shader_module(label="compute", code=source)

    def compiles(self, source: str) -> bool:
        with self, suppress(wgpu.GPUValidationError):
            self._module(source)
            return True
        return False

    def record(self, dispatches: Sequence[Dispatch]) -> Recording:
        return _Pass(self, dispatches, [self._pipeline(code) for code, _ in dispatches])


class _Pass(Recording):
    """One compute pass. A command buffer cannot be used again, but its bind groups can."""

    def __init__(
        self, device: WebGpuDevice, dispatches: Sequence[Dispatch], pipelines: Sequence[Pipeline]
    ) -> None:
        super().__init__(dispatches)
        self._device, self._pipelines = device, pipelines
        self._sizes = [dispatch_size(code.groups) for code, _ in dispatches]
        self._bound: list[Any] = [None] * len(dispatches)
        # The pool hands out the same few blocks in turn.
        self._known: BoundedCache[tuple[Any, ...], Any] = BoundedCache(64 * len(dispatches))
        self._encoded: BoundedCache[tuple[Any, ...], Any] = BoundedCache(4)

    def bind(self, numbers: Collection[int], blocks: Sequence[Block]) -> None:
        for number in numbers:
            layout = self._pipelines[number].layout
            parts = [(blocks[place], at) for place, at in self.dispatches[number].arguments]
            key = (layout, *parts)
            self._bound[number] = self._known.get(key) or self._known.remember(
                key, self._bind_group(layout, parts)
            )

    def _bind_group(self, layout: Any, parts: Sequence[tuple[Block, int]]) -> Any:
        resources = [{"buffer": b.handle, "offset": at, "size": b.bytes - at} for b, at in parts]
        entries = [{"binding": n, "resource": resource} for n, resource in enumerate(resources)]
        return self._device.native.create_bind_group(layout=layout, entries=entries)

    def submit(self) -> None:
        key = tuple(self._bound)
        has_run = key in self._encoded
        if commands := self._encoded.pop(key, None):
            self._device.check_alive()
        self._device.submit(commands or self._encode())
        # Encoding takes about as long as a network runs, so the next call's is done meanwhile.
        is_worthwhile = has_run and len(key) >= _LONG_PASS
        self._encoded.remember(key, self._encode() if is_worthwhile else None)

    def _encode(self) -> Any:
        encoder = self._device.native.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, group, size in zip(self._pipelines, self._bound, self._sizes, strict=True):
            compute.set_pipeline(pipeline.native)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*size)
        compute.end()
        return encoder.finish()
