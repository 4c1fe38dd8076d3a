"""The backend for any GPU: WGSL on Vulkan, Metal or Direct3D 12, through `wgpu`."""

from importlib.util import find_spec

from pytfjs.core.backend import Backend
from pytfjs.core.errors import BackendError


def create_backend() -> Backend:
    if find_spec("wgpu") is None:
        raise BackendError('the webgpu backend needs: pip install "pytfjs[webgpu]"')
    from pytfjs.backends.webgpu.backend import WebGpuBackend

    return WebGpuBackend()
