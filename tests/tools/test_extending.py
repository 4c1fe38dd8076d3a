import contextlib

import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf
from pytfjs import language
from pytfjs.backends.cpu import create_backend

pytestmark = pytest.mark.usefixtures("every_backend")


@pytest.fixture(autouse=True)
def clean_registries():
    yield
    for name in ("Mine", "Relu", "LeakyRelu"):
        for backend_name in (None, tf.get_backend()):
            with contextlib.suppress(ValueError):
                tf.unregister_kernel(name, backend_name)
    with contextlib.suppress(ValueError):
        tf.unregister_gradient("Mine")


def scaled_square(x, *, scale=1):
    return language.elementwise(lambda value: scale * value * value, x)


def mine(x, **attrs):
    return tf.run_kernel("Mine", {"x": x}, attrs)


def test_run_kernel_takes_variadic_inputs_by_name_or_as_a_list():
    assert tf.run_kernel("Concat", {"tensors": [[1], [2]]}, {"axis": 0}).array() == [1, 2]
    assert tf.run_kernel("Add", [[1], [2]]).array() == [3]


def test_run_kernel_gives_a_list_even_for_one_piece():
    assert [piece.array() for piece in tf.run_kernel("Unpack", {"value": [[1]]})] == [[1]]


def test_run_kernel_fills_in_optional_inputs():
    inputs = {"x": [[3]], "mean": [1], "variance": [4], "scale": None}
    assert_close(tf.run_kernel("FusedBatchNorm", inputs, {"variance_epsilon": 0}), [[1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Nothing", {}), "no kernel is registered as 'Nothing'"),
        (("Add", {"a": 1}), "Add needs the input 'b'"),
        (("Add", {"a": 1, "x": 1}), "Add has no input 'x'; its inputs are: a, b"),
        (("Add", [1, 2, 3]), "Add has 2 inputs"),
        (("Sum", {"x": 1}, {"keepDims": True}), "no attribute 'keepDims'.*keep_dims"),
        (("Reshape", {"x": 1}), "Reshape needs the attribute 'shape'"),
        (("Reshape", {"x": 1}, {"shape": {}}), "'shape' must be a number"),
        (("Concat", {"tensors": 1}), "must be a list"),
    ],
)
def test_run_kernel_names_what_is_unknown_or_missing(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tf.run_kernel(*arguments)


def test_a_kernel_in_the_language_is_fused_with_ours(every_backend):
    tf.register_kernel("Mine", scaled_square)
    compiled, x = tf.jit(lambda x: mine(x + x, scale=3) - x), tf.tensor([1, 2])
    assert compiled(x).array() == [11, 46]
    if every_backend == "cpu":
        assert [kernel.name for kernel in tf.time_kernels(lambda: compiled(x))] == [
            "Add+Mine+Sub [2]"
        ]


def test_a_numpy_kernel_may_give_any_shapes_within_a_compiled_function():
    tf.register_kernel("Mine", lambda x: np.unique(x, return_counts=True), numpy=True)
    compiled = tf.jit(lambda x: tf.mul(*mine(x + 1)))
    assert compiled(tf.tensor([1, 1, 2])).array() == [4, 3]
    assert compiled(tf.tensor([1, 1, 1])).array() == [6]


def test_a_numpy_kernel_cannot_change_a_tensor():
    reused = np.zeros(1, np.float32)
    tf.register_kernel(
        "Mine", lambda x, *, into_x: np.negative(x, x if into_x else reused), numpy=True
    )
    assert [y.array() for y in (mine([1], into_x=False), mine([2], into_x=False))] == [[-1], [-2]]
    with pytest.raises(ValueError, match="read-only"):
        mine([1], into_x=True)


def test_a_backends_kernel_replaces_ours_until_it_is_unregistered(every_backend):
    compiled, x = tf.jit(tf.relu), tf.tensor([-1, 2])
    assert compiled(x).array() == [0, 2]
    tf.register_kernel("Relu", lambda x: tf.relu(x) + 10, backend_name=every_backend)
    assert tf.relu(x).array() == compiled(x).array() == [10, 12]
    assert tf.grad(tf.relu)(x).array()[1] == 1
    assert tf.get_kernel("Relu", every_backend) in tf.get_kernels_for_backend(every_backend)
    assert tf.get_kernel("Relu", every_backend) is not tf.get_kernel("Relu")
    tf.unregister_kernel("Relu", every_backend)
    assert tf.relu(x).array() == compiled(x).array() == [0, 2]


def test_replacing_our_kernel_warns_and_keeps_its_defaults():
    with pytest.warns(UserWarning, match="replacing the kernel LeakyRelu"):
        tf.register_kernel(
            "LeakyRelu", lambda v, alpha: language.elementwise(lambda e: e + alpha, v)
        )
    assert_close(tf.run_kernel("LeakyRelu", {"x": -1}), -0.8)
    tf.unregister_kernel("LeakyRelu")
    assert_close(tf.leaky_relu(-1), -0.2)


def test_a_new_definition_under_one_name_gets_new_code():
    compiled, x = tf.jit(mine), tf.tensor([3])
    for function, expected in ((scaled_square, [9]), (lambda x: scaled_square(x, scale=2), [18])):
        tf.register_kernel("Mine", function)
        assert compiled(x).array() == expected
        tf.unregister_kernel("Mine")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tf.register_kernel("LeakyRelu", lambda x: x), r"attributes \['alpha'\]"),
        (lambda: tf.register_kernel("Mine", abs, backend_name="abacus"), "backend_name must be"),
        (lambda: (tf.register_kernel("Mine", lambda x: 1), mine(1)), "Mine: .*must return arrays"),
        (lambda: tf.unregister_kernel("Add"), "you have registered no 'Add'"),
        (lambda: tf.register_gradient("Nothing", abs), "first register a kernel"),
        (lambda: tf.register_gradient("Relu", lambda dy, y: {}), "takes dy and then any of x"),
        (lambda: tf.unregister_gradient("Nothing"), "no gradient is registered"),
    ],
)
def test_bad_registrations_are_explained(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_registered_gradient_holds_to_second_order():
    tf.register_kernel("Mine", scaled_square)
    with pytest.raises(ValueError, match="Mine has no gradient"):
        tf.grad(mine)(1)
    slope = tf.register_gradient("Mine", lambda dy, x, scale: {"x": 2 * scale * x * dy})
    assert tf.get_gradient("Mine") is slope
    assert_gradient(lambda x: mine(x, scale=3), normal(3))
    tf.unregister_gradient("Mine")
    assert tf.get_gradient("Mine") is None


def test_only_the_gradients_asked_for_are_computed():
    tf.register_kernel("Mine", lambda *xs: sum(xs), numpy=True)
    tf.register_gradient("Mine", lambda dy: {"xs": [lambda: 1 / 0, lambda: dy * 5]})
    assert tf.grad(lambda x: tf.run_kernel("Mine", [1, x]))(2).array() == 5


@pytest.mark.parametrize(
    ("slope", "message"),
    [
        (lambda dy: dy, "must return a dict"),
        (lambda dy: {"y": dy}, r"keys among \['x'\]"),
        (lambda dy: {"x": tf.sum(dy)}, r"gave float32\[\] for its input x of float32\[2\]"),
    ],
)
def test_a_wrong_gradient_is_explained(slope, message):
    tf.register_kernel("Mine", scaled_square)
    tf.register_gradient("Mine", slope)
    with pytest.raises((ValueError, TypeError), match=message):
        tf.grad(mine)([1, 2])


def test_a_registered_backend_has_kernels_of_its_own_until_it_is_removed():
    assert tf.register_backend("mine", create_backend)
    try:
        with pytest.warns(UserWarning, match="is taken"):
            assert not tf.register_backend("mine", create_backend)
        tf.register_kernel("Relu", lambda x: -x, backend_name="mine")
        assert tf.relu(1).array() == 1
        tf.set_backend("mine")
        assert (tf.get_backend(), tf.relu(1).array()) == ("mine", -1)
    finally:
        tf.remove_backend("mine")
    assert (tf.get_backend(), tf.relu(1).array()) == ("cpu", 1)
    assert tf.get_kernel("Relu", "mine") is tf.get_kernel("Relu")


def test_a_registered_gradient_of_whole_numbers_becomes_float32():
    tf.register_kernel("Mine", scaled_square)
    tf.register_gradient("Mine", lambda dy, x: {"x": x > 0})
    assert tf.grad(mine)([1, -1]).dtype == "float32"


@pytest.mark.parametrize("wrap", [lambda function: function, tf.jit])
def test_whole_and_fractional_attributes_of_one_value_stay_apart(wrap):
    tf.register_kernel("Mine", scaled_square)
    both = wrap(lambda x: [mine(x, scale=2), mine(x, scale=2.0)])
    assert [y.dtype for y in both(tf.ones([2], "int32"))] == ["int32", "float32"]
