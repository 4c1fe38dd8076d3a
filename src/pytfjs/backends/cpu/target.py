"""The processor to compile for. Tile sizes follow from its vector width and register count."""

from __future__ import annotations

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

_VECTOR_NAMES = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX", "sse2": "SSE2"}


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    def has(self, feature: str) -> bool:
        return f"+{feature}," in self.features + ","

    @property
    def lanes(self) -> int:
        """float32 values in a vector register."""
        return 16 if self.has("avx512f") else 8 if self.has("avx") else 4

    @property
    def vector_name(self) -> str:
        return next((name for feature, name in _VECTOR_NAMES.items() if self.has(feature)), "NEON")

    @property
    def registers(self) -> int:
        return 16 if self.is_x86 and not self.has("avx512f") else 32

    @property
    def cache_bytes(self) -> int:
        """A low estimate of one core's second-level cache."""
        return 2**20 if self.has("avx512f") else 2**19


@cache
def host_target() -> Target:
    """This processor; with `PYTFJS_CPU_TARGET=avx2`, as if it lacked AVX-512."""
    features = llvm.get_host_cpu_features()
    forced = os.environ.get("PYTFJS_CPU_TARGET", "host")
    if forced not in ("host", "avx2"):
        raise ValueError(f"PYTFJS_CPU_TARGET must be host or avx2, got {forced!r}")
    if forced == "avx2":
        features.update({name: False for name in features if name.startswith(("avx512", "avx10"))})
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features.flatten())
