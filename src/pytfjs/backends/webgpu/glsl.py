"""Users' GLSL, written for TF.js's WebGL backend, as a compute shader with a thread per element."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files

from pytfjs.backends.gpu.emitter import Code
from pytfjs.backends.webgpu.wgsl import dispatch_size
from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import Shape, Spec, ceil_div, row_major_strides

_THREADS = 64
_FIELDS = "xyzwuv"
_STORED: dict[DType, str] = {"float32": "float", "int32": "int", "bool": "int"}
_RESULTS: dict[DType, str] = {
    "float32": "value",
    "int32": "tf_round(value)",
    "bool": "int(tf_round(value) != 0)",
}
# WebGL gave these a meaning of its own, or left them free as names.
_RENAMED = ["main", "round", "isnan", "isinf", "buffer", "shared", "sample"]
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# The compiler refuses a constant that is not finite.
_OVER_ZERO = re.compile(r"(?<![\w.])([01])\.0*[ \t]*/[ \t]*0\.0*(?![\w.])")
_SYNTAX_ERROR = re.compile(r"kind: (.*?), meta: Span \{ start: (\d+)")
# Precision means nothing here, and the compiler refuses its words in a list of parameters.
_DROPPED = re.compile(r"\bprecision[ \t]+\w+[ \t]+\w+[ \t]*;|\b(uniform|highp|mediump|lowp)\b")

_MAIN = """
#undef main
void main() {{
  tf_index = int((gl_WorkGroupID.y * {across}u + gl_WorkGroupID.x) * {threads}u);
  tf_index += int(gl_LocalInvocationIndex);
  if (tf_index < 0 || tf_index >= {size}) return;
  resultUV = (vec2(tf_index % {width}, tf_index / {width}) + 0.5) / {width}.0;
  {uniforms}
  tf_main();
  tf_output[tf_index] = tf_result(tf_value);
}}
"""


class UserShader:
    """The inputs are the variables and then the uniforms: each a name, a type and a length."""

    def __init__(
        self,
        inputs: Sequence[Spec],
        output: Spec,
        variable_names: Sequence[str],
        uniforms: Sequence[tuple[str, str, int]],
        user_code: str,
        declared: Sequence[str],
    ) -> None:
        self._user_lines = user_code.split("\n")
        variables = list(zip(variable_names, inputs, strict=False))
        prelude = [
            files(__package__).joinpath("prelude.glsl").read_text(),
            f"layout(local_size_x = {_THREADS}) in;",
            *_buffers(inputs, output),
            *_output_functions(output),
            *("\n".join(_getters(n, *pair, output.shape)) for n, pair in enumerate(variables)),
            *(_declaration(*uniform) for uniform in uniforms if uniform[0] not in declared),
            *_shapes({"out": output} | dict(variables), user_code + str(uniforms)),
            *(f"#define {name} tf_{name}" for name in _RENAMED),
        ]
        head = "\n".join(prelude) + "\n"
        self._first_line = head.count("\n")
        numbered = enumerate(uniforms, len(variables))
        settings = (_settings(n, inputs[n].size, *uniform) for n, uniform in numbered)
        groups = ceil_div(output.size, _THREADS)
        tail = _MAIN.format(
            across=dispatch_size(groups)[0],
            threads=_THREADS,
            size=output.size,
            width=math.isqrt(max(output.size - 1, 0)) + 1,
            uniforms="\n".join(settings),
        )
        slots = (*((n, False) for n in range(len(inputs))), (len(inputs), True))
        source = head + _adapted(user_code) + tail
        self.code = Code(source, groups, _THREADS, slots)

    def explain(self, message: str, compiles: Callable[[str], bool]) -> str:
        """The compiler's first complaint, with the line of the user's code that it is about."""
        lines, first = self.code.source.split("\n"), self._first_line
        if syntax := _SYNTAX_ERROR.search(message):
            reason = syntax[1].removeprefix('SemanticError("').removesuffix('")')
            number = self.code.source.encode().count(b"\n", 0, int(syntax[2])) - first
            number = min(number, len(self._user_lines) - 1)
        else:
            # An error of types comes with no place, but goes away with its statement.
            reason = message.strip().splitlines()[-1].strip()
            statements = (n for n, line in enumerate(self._user_lines) if ";" in line)
            without = ((n, [*lines[: first + n], *lines[first + n + 1 :]]) for n in statements)
            number = next((n for n, rest in without if compiles("\n".join(rest))), -1)
        reason = re.sub(rf"\btf_({'|'.join(_RENAMED)})\b", r"\1", reason)
        if number < 0:
            return reason
        return f"line {number + 1}: {reason}\n    {self._user_lines[number].strip()}"


def _adapted(code: str) -> str:
    """Every line stays where it is. A uniform becomes a plain variable, which `main` sets."""
    code = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), code)
    code = _OVER_ZERO.sub(lambda quotient: "NAN" if quotient[1] == "0" else "INFINITY", code)
    return _DROPPED.sub("", code)


def _buffers(inputs: Sequence[Spec], output: Spec) -> Iterator[str]:
    named = [(f"tf_input{n}", spec, "readonly") for n, spec in enumerate(inputs)]
    for binding, (name, spec, access) in enumerate([*named, ("tf_output", output, "")]):
        layout = f"layout(std430, set = 0, binding = {binding}) {access} buffer"
        yield f"{layout} {name}_block {{ {_STORED[spec.dtype]} {name}[]; }};"


def _vector(values: Sequence[object]) -> tuple[str, str]:
    """The type and the text of TF.js's vector of so many integers."""
    kind = f"ivec{len(values)}" if len(values) > 1 else "int"
    return kind, f"{kind}({', '.join(map(str, values)) or 0})"


def _coordinates(shape: Shape) -> list[str]:
    axes = zip(row_major_strides(shape), shape, strict=True)
    return [f"tf_index / {max(stride, 1)} % {max(size, 1)}" for stride, size in axes]


def _output_functions(output: Spec) -> Iterator[str]:
    kind, coordinates = _vector(_coordinates(output.shape))
    yield f"{kind} getOutputCoords() {{ return {coordinates}; }}"
    yield f"{_STORED[output.dtype]} tf_result(float value) {{ return {_RESULTS[output.dtype]}; }}"


def _getters(number: int, name: str, spec: Spec, output_shape: Shape) -> Iterator[str]:
    getter, shape = f"get{name[0].upper()}{name[1:]}", spec.shape
    element = f"float(tf_input{number}[clamp(index, 0, {spec.size - 1})])" if spec.size else "0.0"
    yield f"float {getter}Flat(int index) {{ return {element}; }}"
    # As in TF.js, the axes of size 1 may be left out.
    for sizes in dict.fromkeys([shape, tuple(size for size in shape if size != 1)]):
        fields = _FIELDS[: len(sizes)]
        index = " + ".join(map("{} * {}".format, fields, row_major_strides(sizes))) or "0"
        parameters = ", ".join(f"int {field}" for field in fields)
        yield f"float {getter}({parameters}) {{ return {getter}Flat({index}); }}"
    if len(shape) <= len(output_shape):
        own = _coordinates(output_shape)[len(output_shape) - len(shape) :]
        arguments = ", ".join(at if size > 1 else "0" for at, size in zip(own, shape, strict=True))
        read = f"{getter}Flat(tf_index)" if shape == output_shape else f"{getter}({arguments})"
        yield f"float {getter}AtOutCoords() {{ return {read}; }}"


def _shapes(specs: dict[str, Spec], user_text: str) -> Iterator[str]:
    """TF.js's shape uniforms, unless the program declares those names for something else."""
    vectors = {f"{name}Shape": spec.shape for name, spec in specs.items()}
    vectors["outShapeStrides"] = row_major_strides(specs["out"].shape)[:-1]
    for name, values in vectors.items():
        is_declared = re.search(rf"(\b(int|float|i?vec\d)\s+|'){name}\b", user_text)
        if name in user_text and not is_declared:
            kind, text = _vector(values)
            yield f"const {kind} {name} = {text};"


def _declaration(name: str, kind: str, length: int) -> str:
    return f"{kind} {name}[{length}];" if length else f"{kind} {name};"


def _settings(number: int, size: int, name: str, kind: str, length: int) -> str:
    """Statements that fill a uniform from its input, which has `size` values."""
    items, lines = max(length, 1), []
    width = size // items
    for item in range(items):
        parts = (f"tf_input{number}[{item * width + part}]" for part in range(width))
        lines.append(f"{name}{f'[{item}]' if length else ''} = {kind}({', '.join(parts)});")
    return "\n".join(lines)
