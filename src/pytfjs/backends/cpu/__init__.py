"""The default backend: kernels compiled by LLVM for this processor, on a pool of threads."""

from pytfjs.backends.cpu.backend import CpuBackend as create_backend

__all__ = ["create_backend"]
