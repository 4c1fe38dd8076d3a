"""Every kernel runs by name, and has a gradient that is checked or a reason to have none."""

import inspect

import numpy as np
import pytest
from kernel_calls import CALLS, X, Y
from support import assert_gradient

import pytfjs as tf
from pytfjs.engine.tape import GRADIENTS

WITHOUT_GRADIENT = {
    "its results are no floats": """
        All Any BitwiseAnd BroadcastArgs Equal Greater KeyedMultinomial Less LessEqual LogicalAnd
        LogicalNot LogicalOr LogicalXor LowerBound Multinomial NonMaxSuppressionV3
        NonMaxSuppressionV4 NotEqual SearchSorted SparseReshape StaticRegexReplace StringNGrams
        StringSplit StringToHashBucketFast UpperBound ValidText Where""",
    "it has no inputs": "Fill LinSpace Range",
    "ops give it plain numbers": """
        RandomGamma RandomNormal RandomUniform RotatedPositions TruncatedNormal""",
    "its scores come from a greedy choice, as in TensorFlow": "NonMaxSuppressionV5",
    "its code is the user's, who gives it one with custom_grad": "GPGPUProgram",
}


def max_pool_grad_case(name):
    """Its `output` must follow its `input`, so it cannot be varied alone."""
    inputs, _, attrs = CALLS[f"{name}Grad"]

    def function(dy, x):
        return tf.run_kernel(f"{name}Grad", [dy, x, tf.run_kernel(name, [x], attrs)], attrs)

    return function, inputs["dy"], inputs["input"]


# Kernels that TF.js lacks, through the ops that use them, and those whose inputs are tied.
OP_CASES = {
    "MaxPoolGrad": max_pool_grad_case("MaxPool"),
    "MaxPool3DGrad": max_pool_grad_case("MaxPool3D"),
    "Frame": (lambda x: tf.signal.frame(x, 2, 1), X),
    "IRFFT": (lambda x: tf.irfft(tf.complex(x, -x)), X),
    "ListDiff": (lambda y: tf.setdiff1d(y, [0]).values, Y),
    "Qr": (lambda x: tf.linalg.qr(x)[0], X),
    "RFFT": (lambda x: abs(tf.rfft(x)), X),
    "Scan": (lambda y, x: tf.scan(lambda s, row: (s * row, s), y, x)[0], Y, X),
}
# Kernels that only gradients use. The check of the first kernel must pass through their gradients.
HELPERS = {
    "CropAndResize": "CropPositions Sample SampleGrad",
    "Dilation2DBackpropInput": "Dilation2DGradGrad",
    "LRN": "LRNBackward",
    "LRNGrad": "LRNScale WindowSum",
    "Pool": "PoolGrad",
    "MaxPoolGrad": "PoolGradGrad",
    "Qr": "MatrixInverse",
    "Transform": "FoldPositions ProjectedPositions",
}
# Its gradient is zero on purpose, which no difference can confirm.
EXEMPT = {"StopGradient"}


def listed(results):
    return results if isinstance(results, list) else [results]


def is_smooth(value):
    return getattr(value, "dtype", None) in (np.float32, np.complex64)


def as_case(name):
    """A kernel as a function from its float inputs to all its float results."""
    inputs, _, attrs = CALLS[name]

    def function(*varied):
        rest = iter(varied)

        def replaced(value):
            if isinstance(value, list):
                return [replaced(item) for item in value]
            if not is_smooth(value):
                return value
            return tf.complex(next(rest), next(rest)) if np.iscomplexobj(value) else next(rest)

        given = {key: replaced(value) for key, value in inputs.items()}
        results = [y.flatten() for y in listed(tf.run_kernel(name, given, attrs))]
        parts = [[tf.real(y), tf.imag(y)] if y.dtype == "complex64" else [y] for y in results]
        return tf.concat([part.to_float() for pair in parts for part in pair])

    values = [value for given in inputs.values() for value in listed(given) if is_smooth(value)]
    return function, *(p for v in values for p in ([v.real, v.imag] if np.iscomplexobj(v) else [v]))


def test_the_list_has_all_of_tfjs_kernels():
    assert len(CALLS) == 178


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("name", CALLS)
def test_kernel_runs_by_name(name):
    inputs, shape, attrs = CALLS[name]
    assert listed(tf.run_kernel(name, inputs, attrs))[0].numpy().shape == shape


def test_every_kernel_has_a_gradient_or_a_reason():
    lacking = {k.name for k in tf.get_kernels_for_backend("cpu") if not tf.get_gradient(k.name)}
    assert lacking <= set(" ".join(WITHOUT_GRADIENT.values()).split())


def test_every_gradient_has_a_case():
    assert set(GRADIENTS) <= {*CALLS, *OP_CASES, *" ".join(HELPERS.values()).split(), *EXEMPT}


@pytest.mark.parametrize("name", sorted({*CALLS, *OP_CASES} & {*GRADIENTS}))
def test_gradient_matches_finite_differences(name, monkeypatch):
    unused = set(HELPERS.get(name, "").split())
    for helper in unused:

        def noting(*args, helper=helper, rule=GRADIENTS[helper], **kwargs):
            unused.discard(helper)
            return rule.function(*args, **kwargs)

        monkeypatch.setitem(GRADIENTS, helper, GRADIENTS[helper]._replace(function=noting))
    function, *inputs = OP_CASES.get(name) or as_case(name)
    # The sine makes the gradient of a linear kernel depend on its input, so second order counts.
    assert_gradient(lambda *xs: tf.sin(function(*xs) / 4), *inputs, step=3e-3)
    assert not unused


def public_ops():
    namespaces = tf.fused, tf.image, tf.linalg, tf.losses, tf.math, tf.signal, tf.sparse, tf.string
    for owner in (tf, *namespaces):
        for name, op in inspect.getmembers(owner, inspect.isfunction):
            if op.__module__.startswith(("pytfjs.ops.", "pytfjs.engine.")) and name[0] != "_":
                yield f"{owner.__name__}.{name}", op


def test_every_public_op_has_a_docstring_with_an_example():
    assert [name for name, op in public_ops() if ">>>" not in (op.__doc__ or "")] == []
