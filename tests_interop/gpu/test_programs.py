import re
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("webgpu")


def run(body, shape, *arguments, before="", uniforms=(), **inputs):
    program = tf.GPGPUProgram(list(inputs), shape, f"{before} void main() {{ {body} }}", uniforms)
    return tf.backend().compile_and_run(program, list(inputs.values()), *arguments)


@pytest.mark.parametrize("rank", range(7))
def test_getters_take_the_output_coordinates_of_every_rank(rank):
    x = normal(*(2, 3, 1, 2, 3, 2)[:rank])
    kind = f"ivec{rank}" if rank > 1 else "int"
    index = "at" if rank == 1 else ", ".join(f"at.{field}" for field in "xyzwuv"[:rank])
    body = f"{kind} at = getOutputCoords(); setOutput(getX({index}) + getXAtOutCoords());"
    assert_close(run(body, x.shape, x=x), 2 * x)


def test_reading_at_the_output_coordinates_broadcasts():
    a, b = normal(3, 1), normal(2, 1, 4)
    assert_close(
        run("setOutput(getAAtOutCoords() * getBAtOutCoords());", [2, 3, 4], A=a, B=b), a * b
    )


def test_a_read_out_of_bounds_stays_in_the_input():
    assert run("setOutput(getX(-9) + getX(100000));", [], x=[1, 2, 4]).array() == 5


def test_uniforms_change_without_changing_the_program():
    uniforms = [{"name": "gain", "type": "vec2"}, {"name": "at", "type": "int", "arrayIndex": 2}]
    body = "setOutput(gain.x * getX(at[0]) + gain.y * getX(at[1]));"
    for values, expected in [([[1, 10], [0, 2]], 41), ({"at": [1, 1], "gain": [2, 3]}, 10)]:
        assert run(body, [], None, values, uniforms=uniforms, x=[1, 2, 4]).array() == expected


def test_a_program_may_declare_its_own_uniforms():
    before = "uniform highp float low, high; // uniform int unused;\n"
    body = "setOutput(clamp(getXAtOutCoords(), low, high));"
    assert run(body, [3], None, [[2], [3]], before=before, x=[1, 2.5, 4]).array() == [2, 2.5, 3]


def test_precision_qualifiers_are_accepted_everywhere():
    before = "precision highp float; highp float twice(mediump float a) { return 2.0 * a; }"
    assert run("setOutput(twice(getX(0)));", [], before=before, x=[3, 4]).array() == 6


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("float(imod(round(x), 3))", [-1, 0]),
        ("float(idiv(round(x), 3, sign(x)))", [-3, 1]),
        ("float(isnan(x < 0.0 ? 0./0. : x)) + float(isinf(x < 0. ? NAN : 1.0 / 0.0)) * 2.", [1, 2]),
        ("float(xShape + outShape)", [4, 4]),
    ],
)
def test_helpers_behave_as_in_tfjs(expression, expected):
    body = f"float x = getXAtOutCoords(); float sample = {expression}; setOutput(sample);"
    assert run(body, [2], x=[-7, 2.5]).array() == expected


def test_random_is_uniform():
    values = run("setOutput(random(0.5));", [10_000]).numpy()
    assert 0 <= values.min() < values.max() < 1
    assert abs(values.mean() - 0.5) < 0.02


def test_the_result_has_the_first_dtype_unless_told_otherwise():
    x, body = tf.tensor([0, 3], dtype="int32"), "setOutput(getXAtOutCoords() * 0.5);"
    assert [run(body, [2], dtype, x=x).array() for dtype in (None, "float32", "bool")] == [
        [0, 2],
        [0, 1.5],
        [False, True],
    ]


def test_empty_inputs_and_results_work():
    assert run("setOutput(getXAtOutCoords());", [0, 3], x=np.zeros((0, 3))).shape == (0, 3)
    assert run("setOutput(getX(0) + 1.0);", [1], x=[]).array() == [1]


def test_programs_work_within_jit_and_custom_grad():
    def square(x, save):
        save([x])
        value = run("float v = getXAtOutCoords(); setOutput(v * v);", x.shape, x=x)
        slope = "setOutput(2.0 * getXAtOutCoords() * getDyAtOutCoords());"
        return value, lambda dy, saved: run(slope, x.shape, x=saved[0], dy=dy)

    gradient = tf.jit(tf.grad(lambda x: tf.sum(tf.custom_grad(square)(x + 1))))
    assert [gradient(tf.tensor(x)).array() for x in ([1, 2], [3, 4])] == [[4, 6], [8, 10]]


@pytest.mark.parametrize(
    "line",
    ["setOutput(missing);", "setOutput(1.0) oops;", "getX(1, 2);", "bool b = true; setOutput(-b);"],
)
def test_an_error_shows_the_users_line(line):
    with pytest.raises(ValueError, match="line 3: ") as error:
        run(f"\n/* a note\n*/ {line}\n", [1], x=[1, 2])
    assert line in str(error.value)


def test_other_backends_say_which_one_is_needed():
    tf.set_backend("cpu")
    with pytest.raises(tf.BackendError, match="webgpu"):
        tf.GPGPUProgram([], [1], "void main() { setOutput(1.0); }").run([])


def test_the_examples_of_the_manual_run(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root)
    page = (root / "docs" / "gpu.md").read_text("utf-8")
    blocks = re.findall(r"^```python gpu\n(.*?)^```", page, re.M | re.S)
    assert blocks
    exec("\n".join(blocks), {})
