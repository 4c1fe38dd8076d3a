"""From LLVM IR text to functions in this process, by way of the disk cache."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import llvmlite.binding as llvm

from pytfjs.backends.cpu.target import Target, host_target
from pytfjs.compiler.disk_cache import cached_bytes

# LLVM's objects are not made for use from two threads at once.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # nor for being copied halfway through a call
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
# A linker keeps 9 kB of each library that it unloads, until it goes itself.
_LIBRARIES_PER_LINKER = 256
_library_numbers = itertools.count()


@cache
def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc="pic", codemodel="small", jit=True
    )


@lru_cache(maxsize=1)
def _linker(_generation: int) -> Any:
    return llvm.create_lljit_compiler(_machine(host_target()), use_jit_link=True)


@cache
def _passes(target: Target) -> tuple[Any, Any]:
    # The emitter vectorises, hoists and shares values itself, so the costly passes find nothing.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    return passes, llvm.create_pass_builder(_machine(target), llvm.PipelineTuningOptions())


def _optimised(source: str, target: Target) -> Any:
    # A context never frees its constants, so each module gets its own.
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(_machine(target).target_data)
    module.verify()  # raises, where code generation would abort the process
    passes, builder = _passes(target)
    passes.run(module, builder)
    return module


def object_code(source: str, target: Target) -> bytes:
    with _lock:
        return bytes(_machine(target).emit_object(_optimised(source, target)))


def assembly(source: str, target: Target) -> str:
    with _lock:
        return str(_machine(target).emit_assembly(_optimised(source, target)))


def cached_object_code(source: str) -> bytes:
    """For this processor."""
    key = f"{compiler_identity()}\n{source}"
    return cached_bytes(key, lambda: object_code(source, host_target()))


def compiler_identity() -> str:
    return f"{host_target()} LLVM {llvm.llvm_version_info}"


class Library:
    """Loaded machine code, which is unloaded with this object."""

    def __init__(self, code: bytes, functions: Sequence[str]) -> None:
        builder = llvm.JITLibraryBuilder().add_current_process().add_object_img(code)
        for name in functions:
            builder.export_symbol(name)
        with _lock:
            number = next(_library_numbers)
            self._linker = _linker(number // _LIBRARIES_PER_LINKER)
            self._tracker = builder.link(self._linker, f"library{number}")
            self.addresses: list[int] = [self._tracker[name] for name in functions]

    def __del__(self) -> None:
        self._tracker = None  # before its linker


@lru_cache(maxsize=512)
def loaded_kernel(code: bytes) -> Library:
    return Library(code, ["kernel"])
