"""The spellings of CUDA C."""

from __future__ import annotations

import math
import struct

from pytfjs.backends.gpu.emitter import Emitter, Templates
from pytfjs.backends.gpu.shader import QUAD, Target, atomic_function
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.statements import Slot, Store
from pytfjs.core.dtypes import DType

_TYPES: dict[DType, str] = {"float32": "float", "int32": "int", "bool": "bool"}

_ANY = {
    "select": "{0} ? {1} : {2}",
    "eq": "{0} == {1}",
    "to_float32": "float({0})",
    "to_bool": "{0} != 0",
}
_NUMBER = _ANY | {"div": "{0} / {1}", "lt": "{0} < {1}", "le": "{0} <= {1}"}
_TEMPLATES: Templates = {
    "float32": _NUMBER
    | {
        **{op: op + "f({0})" for op in ("sqrt", "floor", "ceil", "rint")},
        "add": "{0} + {1}",
        "sub": "{0} - {1}",
        "mul": "{0} * {1}",
        "neg": "-{0}",
        "abs": "fabsf({0})",
        "fma": "fmaf({0}, {1}, {2})",
        "min": "minimum({0}, {1})",
        "max": "maximum({0}, {1})",
        "is_nan": "{0} != {0}",
        "bitcast": "__float_as_int({0})",
        "to_int32": "__float2int_rz({0})",
    },
    # Only unsigned arithmetic may wrap in C.
    "int32": _NUMBER
    | {
        "add": "int(unsigned({0}) + {1})",
        "sub": "int(unsigned({0}) - {1})",
        "mul": "int(unsigned({0}) * {1})",
        "neg": "int(0u - {0})",
        "abs": "{0} < 0 ? int(0u - {0}) : {0}",
        "min": "min({0}, {1})",
        "max": "max({0}, {1})",
        "and": "{0} & {1}",
        "or": "{0} | {1}",
        "xor": "{0} ^ {1}",
        "not": "~{0}",
        "shl": "int(unsigned({0}) << {1})",
        "shr": "int(unsigned({0}) >> {1})",
        "sar": "{0} >> {1}",
        "bitcast": "__int_as_float({0})",
    },
    "bool": _ANY
    | {
        "and": "bool({0} & {1})",
        "or": "bool({0} | {1})",
        "xor": "{0} != {1}",
        "not": "!{0}",
        "to_int32": "int({0})",
    },
}

_EXTREME = """\
__device__ float {name}imum(float a, float b) {{
#if __CUDA_ARCH__ >= 800
  asm("{name}.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a != a || b != b ? a + b : f{name}f(a, b);
#endif
}}
"""

# From Hopper on, a kernel may start while the one before still runs, and wait for it here. No
# pointer is `__restrict__`, since that would let the compiler move loads ahead of the wait.
_PROGRAM = """\
{helpers}
extern "C" __global__ void __launch_bounds__({threads}) kernel({arguments}) {{
{shared}
const int group = blockIdx.x, thread = threadIdx.x;
#if __CUDA_ARCH__ >= 900
asm volatile("griddepcontrol.launch_dependents;");
asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
{body}
}}
"""


def cuda_target(processors: int) -> Target:
    """With the shared memory and threads that any kernel may have on any NVIDIA GPU."""
    return Target(processors, shared_bytes=48 * 1024, max_threads=1024)


class CudaEmitter(Emitter):
    templates = _TEMPLATES
    syntax = Emitter.syntax | {
        "value": "const auto {0} = {1};",
        "variable": "{type} {name} = {{}};",
        "for": "for (int {0} = {1}; {0} < {2}; {0} += {3}) {{",
        "barrier": "__syncthreads();",
        "quad": "make_{0}({1})",
        "div": "int(unsigned({0}) / {1}u)",
        "mod": "int(unsigned({0}) % {1}u)",
    }

    def program(self, body: str) -> str:
        arguments = [f"{self._element(slot)}* b{slot.number}" for slot in self.buffers]
        shared = [
            f"__shared__ {self._element(slot)} b{slot.number}"
            f"[{slot.shared_size // (QUAD if slot in self.wide else 1)}];"
            for slot in self.shared
        ]
        return _PROGRAM.format(
            helpers="".join(_EXTREME.format(name=name) for name in ("min", "max")),
            threads=self.grid.thread.extent,
            arguments=", ".join(arguments + ["int* failure"] * bool(self.errors)),
            shared="\n".join(shared),
            body=body,
        )

    def _element(self, slot: Slot) -> str:
        return self.type_name(slot.dtype, slot in self.wide)

    def type_name(self, dtype: DType, is_quad: bool = False) -> str:
        return _TYPES[dtype] + "4" * is_quad

    def literal(self, constant: Scalar) -> str:
        value = constant.attr[0]
        if constant.dtype == "bool":
            return str(value).lower()
        if constant.dtype == "int32":
            return f"int({value})"
        (bits,) = struct.unpack("i", struct.pack("f", value))
        return f"({value!r}f)" if math.isfinite(value) else f"__int_as_float({bits})"

    def read(self, slot: Slot, address: str) -> str:
        return f"b{slot.number}[{address}]"

    def write(self, store: Store, address: str, value: str) -> str:
        cell = self.read(store.target, address)
        if store.atomic_add:
            return f"{atomic_function(store)}(&{cell}, {value});"
        return f"{cell} = {value};"

    def unrolled(self, counter: str, count: int, body: list[str]) -> list[str]:
        return ["#pragma unroll", self.syntax["for"].format(counter, 0, count, 1), *body, "}"]
