"""A GPU as CUDA's driver shows it."""

from __future__ import annotations

import ctypes
import itertools
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from cuda.bindings import driver

from pytfjs.backends.cuda.cuda_c import CudaEmitter, cuda_target
from pytfjs.backends.cuda.nvrtc import all_machine_code
from pytfjs.backends.gpu.device import (
    KEPT_SHADERS,
    Block,
    Device,
    Dispatch,
    OutOfMemoryError,
    Recording,
    in_pieces,
)
from pytfjs.core.cache import BoundedCache
from pytfjs.core.dtypes import HostArray
from pytfjs.core.errors import BackendError

_OLDEST_DRIVER = 13000
# A large transfer goes in pieces, so that the host copies one while the device copies another.
_STAGING_BYTES, _STAGES = 2**20, 4


def checked(results: tuple[Any, ...]) -> Any:
    """The value of a driver call, which gives a status first."""
    status = results[0]
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise OutOfMemoryError("the GPU is out of memory")
    if status:
        reason = driver.cuGetErrorString(status)[1] or b"unknown error"
        raise BackendError(f"CUDA failed: {reason.decode()} ({status.name})")
    return results[-1]


class _Stage:
    """Pinned memory, which the device can copy to and from while the host goes on."""

    def __init__(self) -> None:
        self.address = int(checked(driver.cuMemHostAlloc(_STAGING_BYTES, 0)))
        self.values = np.ctypeslib.as_array(
            (ctypes.c_uint8 * _STAGING_BYTES).from_address(self.address)
        )
        self.done = checked(driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))


class _Module:
    def __init__(self, device: CudaDevice, cubin: bytes) -> None:
        module = checked(driver.cuModuleLoadData(cubin))
        device.release_with(self, driver.cuModuleUnload, module)
        self.function = checked(driver.cuModuleGetFunction(module, b"kernel"))


class CudaDevice(Device):
    """The first of the visible GPUs, in the context that other libraries use too."""

    emitter = CudaEmitter
    ordinal = 0

    def __init__(self) -> None:
        super().__init__()
        try:
            checked(driver.cuInit(0))
        except RuntimeError as error:
            raise BackendError(f"cuda needs an NVIDIA GPU and its driver: {error}") from error
        if checked(driver.cuDriverGetVersion()) < _OLDEST_DRIVER:
            raise BackendError("cuda needs an NVIDIA driver for CUDA 13: version 580 or later")
        device = checked(driver.cuDeviceGet(self.ordinal))

        def attribute(name: str) -> int:
            which = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(checked(driver.cuDeviceGetAttribute(which, device)))

        self.description = checked(driver.cuDeviceGetName(256, device)).split(b"\0")[0].decode()
        major, minor = (attribute(f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
        self.architecture = 10 * major + minor
        self.target = cuda_target(attribute("MULTIPROCESSOR_COUNT"))
        self._context = checked(driver.cuDevicePrimaryCtxRetain(device))
        self._modules: BoundedCache[str, _Module] = BoundedCache(KEPT_SHADERS)
        self._dropped: list[tuple[Callable[[Any], Any], Any]] = []
        with self:
            flags = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
            self.stream = checked(driver.cuStreamCreate(flags))
            self._stages = itertools.cycle([_Stage() for _ in range(_STAGES)])

    def __enter__(self) -> None:
        super().__enter__()
        # If this fails, so does the next call to the driver, which then tells why.
        driver.cuCtxPushCurrent(self._context)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        driver.cuCtxPopCurrent()
        super().__exit__(kind, error, traceback)

    def release_with(self, owner: object, release: Callable[[Any], Any], handle: Any) -> None:
        """Release a handle once its owner is gone and no queued work can be using it."""
        weakref.finalize(owner, self._dropped.append, (release, handle))

    def _release_dropped(self) -> None:
        dropped = [self._dropped.pop() for _ in range(len(self._dropped))]
        if dropped:
            self.wait()
        for release, handle in dropped:
            checked(release(handle))

    def allocate(self, size: int) -> Block:
        try:
            return Block(int(checked(driver.cuMemAlloc(size))), size)
        except OutOfMemoryError:
            raise OutOfMemoryError(f"{self.description} has no room for {size:,} bytes") from None

    def free(self, block: Block) -> None:
        checked(driver.cuMemFree(block.handle))

    def upload(self, block: Block, values: HostArray) -> None:
        for start, part in in_pieces(values, _STAGING_BYTES):
            stage = next(self._stages)
            checked(driver.cuEventSynchronize(stage.done))
            stage.values[: part.size] = part
            target = block.handle + start
            checked(driver.cuMemcpyHtoDAsync(target, stage.address, part.size, self.stream))
            checked(driver.cuEventRecord(stage.done, self.stream))

    def download(self, block: Block, values: HostArray) -> None:
        pieces = in_pieces(values, _STAGING_BYTES)
        for first in range(0, len(pieces), _STAGES):
            batch = list(zip(pieces[first : first + _STAGES], self._stages, strict=False))
            for (start, part), stage in batch:
                source = block.handle + start
                checked(driver.cuMemcpyDtoHAsync(stage.address, source, part.size, self.stream))
                checked(driver.cuEventRecord(stage.done, self.stream))
            for (_, part), stage in batch:
                checked(driver.cuEventSynchronize(stage.done))
                part[:] = stage.values[: part.size]

    def copy(self, target: int, source: int, size: int) -> None:
        checked(driver.cuMemcpyDtoDAsync(target, source, size, self.stream))

    def wait(self) -> None:
        checked(driver.cuStreamSynchronize(self.stream))

    def wait_for_all_streams(self) -> None:
        with self:
            checked(driver.cuCtxSynchronize())

    def hold_back(self, stream: int) -> None:
        """Make another library's stream wait for all that is queued here."""
        event = checked(driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
        checked(driver.cuEventRecord(event, self.stream))
        checked(driver.cuStreamWaitEvent(driver.CUstream(stream), event, 0))
        checked(driver.cuEventDestroy(event))

    def record(self, dispatches: Sequence[Dispatch]) -> Recording:
        sources = dict.fromkeys(code.source for code, _ in dispatches)
        modules = {s: module for s in sources if (module := self._modules.get(s))}
        missing = [source for source in sources if source not in modules]
        cubins = all_machine_code(missing, self.architecture)
        with self:
            self._release_dropped()
            for source, cubin in zip(missing, cubins, strict=True):
                modules[source] = self._modules.remember(source, _Module(self, cubin))
        return _Graph(self, dispatches, [modules[code.source] for code, _ in dispatches])


class _Graph(Recording):
    """A CUDA graph. Between calls, only the nodes whose arguments have moved are updated."""

    def __init__(
        self, device: CudaDevice, dispatches: Sequence[Dispatch], modules: Sequence[_Module]
    ) -> None:
        super().__init__(dispatches)
        self._device, self._modules = device, modules
        # The driver copies a node's arguments, so one table serves all nodes in turn.
        most = max((len(arguments) for _, arguments in dispatches), default=0)
        self._values = (ctypes.c_uint64 * most)()
        start = ctypes.addressof(self._values)
        self._table = (ctypes.c_void_p * most)(*range(start, start + 8 * most, 8))
        self._parameters = list(map(self._node_parameters, dispatches, modules))
        self._nodes: list[Any] = []
        self._executable: Any = None

    def _node_parameters(self, dispatch: Dispatch, module: _Module) -> Any:
        node = driver.CUDA_KERNEL_NODE_PARAMS()
        node.func, node.kernelParams = module.function, ctypes.addressof(self._table)
        node.gridDimX, node.gridDimY, node.gridDimZ = dispatch.code.groups, 1, 1
        node.blockDimX, node.blockDimY, node.blockDimZ = dispatch.code.threads, 1, 1
        return node

    def _with_arguments(self, number: int, blocks: Sequence[Block]) -> Any:
        arguments = self.dispatches[number].arguments
        self._values[: len(arguments)] = [blocks[place].handle + at for place, at in arguments]
        return self._parameters[number]

    def bind(self, numbers: Collection[int], blocks: Sequence[Block]) -> None:
        if self._executable is None:
            self._instantiate(blocks)
            return
        for number in numbers:
            node = self._with_arguments(number, blocks)
            checked(
                driver.cuGraphExecKernelNodeSetParams(self._executable, self._nodes[number], node)
            )

    def _instantiate(self, blocks: Sequence[Block]) -> None:
        graph = checked(driver.cuGraphCreate(0))
        self._device.release_with(self, driver.cuGraphDestroy, graph)
        nodes = self._nodes = [
            checked(
                driver.cuGraphAddKernelNode(graph, None, 0, self._with_arguments(number, blocks))
            )
            for number in range(len(self.dispatches))
        ]
        edge = driver.CUgraphEdgeData()
        if self._device.architecture >= 90:
            # Each kernel waits for the one before it by itself, which hides the time to launch it.
            edge.from_port = driver.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
            edge.type = driver.CUgraphDependencyType.CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC
        for before, after in itertools.pairwise(nodes):
            checked(driver.cuGraphAddDependencies(graph, [before], [after], [edge], 1))
        self._executable = checked(driver.cuGraphInstantiate(graph, 0))
        self._device.release_with(self, driver.cuGraphExecDestroy, self._executable)

    def submit(self) -> None:
        checked(driver.cuGraphLaunch(self._executable, self._device.stream))
