"""CUDA C to machine code. This needs no GPU."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import Any

from cuda.bindings import nvrtc

from pytfjs.compiler.disk_cache import cached_bytes
from pytfjs.core.errors import BackendError


def _checked(results: tuple[Any, ...]) -> Any:
    if results[0]:
        raise BackendError(f"NVRTC failed with {results[0].name}")
    return results[-1]


def all_machine_code(sources: Sequence[str], architecture: int) -> list[bytes]:
    """On all cores. A ThreadPoolExecutor would refuse to once the main thread has ended."""
    pending, cubins = iter(sources), {}

    def work() -> None:
        with suppress(BackendError):  # the caller's own attempt, below, raises it
            for source in pending:
                cubins[source] = machine_code(source, architecture)

    threads = [Thread(target=work) for _ in sources[1 : os.cpu_count()]]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    return [cubins.get(source) or machine_code(source, architecture) for source in sources]


def machine_code(source: str, architecture: int) -> bytes:
    """A cubin for a compute capability such as 90. Several threads may compile at once."""
    # Only the kernel language's own `fma` may fuse: its exact sums count on each rounding.
    options = [f"--gpu-architecture=sm_{architecture}".encode(), b"--fmad=false", b"--minimal"]
    try:
        version = nvrtc.nvrtcVersion()
    except RuntimeError as error:
        raise BackendError('the cuda backend needs: pip install "pytfjs[cuda]"') from error
    return cached_bytes(f"{version} {options} {source}", lambda: _compile(source, options))


def _compile(source: str, options: list[bytes]) -> bytes:
    program = _checked(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status:
            log = bytearray(_checked(nvrtc.nvrtcGetProgramLogSize(program)))
            nvrtc.nvrtcGetProgramLog(program, log)
            raise BackendError(f"NVRTC failed with {status.name}: {log[:-1].decode()}")
        cubin = bytearray(_checked(nvrtc.nvrtcGetCUBINSize(program)))
        _checked(nvrtc.nvrtcGetCUBIN(program, cubin))
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
