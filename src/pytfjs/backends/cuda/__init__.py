"""The backend for NVIDIA GPUs: CUDA C compiled by NVRTC, and launched as CUDA graphs."""

from importlib.util import find_spec

from pytfjs.core.backend import Backend
from pytfjs.core.errors import BackendError


def create_backend() -> Backend:
    if find_spec("cuda") is None or find_spec("cuda.bindings") is None:
        raise BackendError('the cuda backend needs: pip install "pytfjs[cuda]"')
    from pytfjs.backends.cuda.backend import CudaBackend

    return CudaBackend()
