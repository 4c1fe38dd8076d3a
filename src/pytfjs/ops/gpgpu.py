"""Users' own shaders, in the GLSL of TF.js's WebGL backend."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from pytfjs.core.dtypes import HOST_DTYPES, DType, as_dtype
from pytfjs.core.errors import BackendError
from pytfjs.core.shapes import Spec, check_size
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.registration import host_kernel

_MAX_RANK = 6
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DECLARED_UNIFORM = re.compile(
    r"//[^\n]*|/\*.*?\*/|\buniform\s+(?:\w+p\s+)?(\w+)\s+([^;]+);", re.DOTALL
)
_DECLARATOR = re.compile(r"(\w+)\s*(?:\[([^]]*)\])?")
_UNIFORM_WIDTHS = {
    **dict.fromkeys(["float", "int", "bool"], 1),
    **{f"{prefix}vec{width}": width for prefix in ("", "i") for width in (2, 3, 4)},
    **{f"mat{width}": width * width for width in (2, 3, 4)},
}


class _Uniform(NamedTuple):
    name: str
    type: str
    length: int  # 0 if it is no array


@host_kernel("GPGPUProgram", lambda *_, output, **attrs: output)
def _on_other_backends(*inputs: object, **attrs: object) -> NoReturn:
    raise BackendError('a GPGPUProgram needs the webgpu backend: tf.set_backend("webgpu")')


@dataclass
class GPGPUProgram:
    """A shader whose `main` gives one element of the result to `setOutput`.

    Each of `custom_uniforms` has a "name", a "type" and, for an array, its length as
    "array_index". As in TF.js, a subclass may set the fields itself.

    >>> code = "void main() { setOutput(2.0 * getXAtOutCoords()); }"
    >>> tf.GPGPUProgram(["x"], [2, 3], code).output_shape
    [2, 3]
    """

    variable_names: Sequence[str]
    output_shape: Sequence[int]
    user_code: str
    custom_uniforms: Sequence[Mapping[str, Any]] = ()

    def run(
        self,
        inputs: Sequence[TensorLike],
        output_dtype: object = None,
        custom_uniform_values: Sequence[TensorLike] | Mapping[str, TensorLike] | None = None,
    ) -> Tensor:
        """The result, whose dtype is by default the first input's. Needs the `webgpu` backend."""
        if not isinstance(inputs, list | tuple):
            raise TypeError(f"GPGPUProgram: inputs must be a list, got {type(inputs).__name__}")
        tensors, names = [as_tensor(value) for value in inputs], tuple(self.variable_names)
        if len(tensors) != len(names):
            raise ValueError(f"GPGPUProgram: expected inputs for {list(names)}, got {len(tensors)}")
        dtype = as_dtype(output_dtype or (tensors[0].dtype if tensors else "float32"))
        output = Spec(tuple(map(int, self.output_shape)), dtype)
        check_size(output.shape)
        for name, tensor in zip(names, tensors, strict=True):
            _check_variable(name, tensor.spec)
        _check_variable("output", output)
        declared = _declared_uniforms(self.user_code)
        uniforms = tuple(dict.fromkeys([*map(_as_uniform, self.custom_uniforms), *declared]))
        return run(
            "GPGPUProgram",
            *tensors,
            *_uniform_tensors(uniforms, custom_uniform_values),
            output=output,
            variable_names=names,
            uniforms=uniforms,
            user_code=self.user_code,
            declared=tuple(uniform.name for uniform in declared),
        )


def _check_variable(name: str, spec: Spec) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError(f"GPGPUProgram: {name!r} is no name in GLSL")
    if spec.dtype in HOST_DTYPES:
        raise TypeError(f"GPGPUProgram: {name} must be float32, int32 or bool, got {spec.dtype}")
    if len(spec.shape) > _MAX_RANK:
        raise ValueError(f"GPGPUProgram: {name} may have rank {_MAX_RANK} at most, got {spec}")


def _as_uniform(entry: Mapping[str, Any]) -> _Uniform:
    if not _NAME.fullmatch(str(entry.get("name", ""))) or "type" not in entry:
        raise ValueError(f"GPGPUProgram: a custom uniform needs a name and a type, got {entry}")
    length = entry.get("array_index") or entry.get("arrayIndex") or 0
    return _Uniform(entry["name"], entry["type"], int(length))


def _declared_uniforms(code: str) -> list[_Uniform]:
    """Older programs declare their uniforms in the code."""
    uniforms = []
    for kind, declarators in _DECLARED_UNIFORM.findall(code):
        for name, length in _DECLARATOR.findall(declarators):
            if length and not length.strip().isdigit():
                raise ValueError(f"GPGPUProgram: write the length of {name}[{length}] as a number")
            uniforms.append(_Uniform(name, kind, int(length or 0)))
    return uniforms


def _uniform_tensors(
    uniforms: Sequence[_Uniform], values: Sequence[TensorLike] | Mapping[str, TensorLike] | None
) -> list[Tensor]:
    names = [uniform.name for uniform in uniforms]
    given = () if values is None else values
    if len(given) != len(names) or (isinstance(given, Mapping) and set(given) != set(names)):
        raise ValueError(f"GPGPUProgram: custom_uniform_values needs one value for each of {names}")
    tensors = []
    for position, (name, kind, length) in enumerate(uniforms):
        if kind not in _UNIFORM_WIDTHS:
            raise TypeError(f"GPGPUProgram: the uniform {name} cannot be of type {kind}")
        dtype: DType = "int32" if kind[0] in "ib" else "float32"
        tensor = as_tensor(given[name] if isinstance(given, Mapping) else given[position], dtype)
        _check_variable(name, tensor.spec)
        if tensor.size != (size := _UNIFORM_WIDTHS[kind] * max(length, 1)):
            raise ValueError(f"GPGPUProgram: {name} needs {size} values, got {tensor.size}")
        tensors.append(tensor)
    return tensors
