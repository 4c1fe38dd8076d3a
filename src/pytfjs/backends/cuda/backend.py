"""The `cuda` backend, and its exchange of arrays with other libraries."""

from __future__ import annotations

import weakref
from typing import Any, cast

from pytfjs.backends.cuda.device import CudaDevice
from pytfjs.backends.cuda.dlpack import CUDA, Loan, borrowed
from pytfjs.backends.gpu.backend import GpuBackend
from pytfjs.backends.gpu.device import Block
from pytfjs.backends.gpu.memory import GpuArray, Lease, Pool
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HOST_DTYPES, item_size
from pytfjs.core.shapes import Spec, check_size

# DLPack's numbers for the default stream, and for a consumer that will wait by itself.
_DEFAULT_STREAM, _NO_STREAM = 1, -1
_QUAD_BYTES = 16


def _copied(pool: Pool, address: int, spec: Spec) -> Lease:
    lease = pool.lease(pool.bytes_for(spec.size, spec.dtype))
    if spec.size:
        size = spec.size * item_size(spec.dtype)
        cast(CudaDevice, pool.device).copy(lease.block.handle, address, size)
    return lease


def _keep_until_idle(user: object, memory: object, device: CudaDevice) -> None:
    """Shared memory may have work queued on either library's stream when it is dropped."""
    weakref.finalize(user, lambda _: device.wait_for_all_streams(), memory).atexit = False


class CudaArray(GpuArray):
    __slots__ = ()

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, CudaDevice.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if copy is False:
                raise BufferError("a tensor on the GPU cannot reach another device without a copy")
            return self.numpy().__dlpack__(max_version=max_version, dl_device=dl_device, copy=True)
        device = cast(CudaDevice, self.pool.device)
        with device:
            address = self.block().handle
            lease = _copied(self.pool, address, self.spec) if copy else self.lease
            if stream != _NO_STREAM:
                device.hold_back(stream or _DEFAULT_STREAM)
        assert lease is not None
        if not copy:
            self.host = None  # it would not see the other library's writes
        loan = Loan(lease.block.handle, self.spec)
        _keep_until_idle(loan, lease, device)
        return loan.capsule(self.__dlpack_device__(), max_version)


class _Borrowed(Lease):
    """Another library's memory, which goes to no pool."""


class CudaBackend(GpuBackend):
    name = "cuda"
    data_type = CudaArray

    def __init__(self) -> None:
        self._device = CudaDevice()
        super().__init__(self._device)

    def from_dlpack(self, source: Any, copy: bool) -> tuple[Spec, CudaArray]:
        device = self._device
        if (ordinal := source.__dlpack_device__()[1]) != device.ordinal:
            raise ValueError(f"the array is on GPU {ordinal}, but pytfjs uses GPU {device.ordinal}")
        layout = borrowed(source, int(device.stream))
        dtype, shape = DTYPE_OF_NUMPY.get(layout.dtype), layout.shape
        address, size = layout.ctypes.data, layout.nbytes
        is_contiguous, given = layout.flags.c_contiguous, layout.dtype
        # A debugger or a traceback that printed the array would read device memory as the host's.
        owner = layout.base
        del layout
        if dtype is None or dtype in HOST_DTYPES:
            raise TypeError(f"an array on the GPU must be float32, int32 or bool, got {given}")
        check_size(shape)
        if not is_contiguous:
            raise ValueError("an array on the GPU must be contiguous in row-major order")
        if not copy and address % _QUAD_BYTES:
            raise ValueError(
                f"an array must start at a multiple of {_QUAD_BYTES} bytes to be shared"
            )
        spec = Spec(shape, dtype)
        if copy:
            with device:
                lease = _copied(self.pool, address, spec)
                device.wait()  # its owner may change or free it as soon as this returns
        else:
            lease = _Borrowed(Block(address, size), [])
            _keep_until_idle(lease, owner, device)
        return spec, CudaArray(self.pool, spec, lease)
