"""Random calls of each kernel, with all their dtypes and attributes, mean the same once saved."""

import itertools
import re

import numpy as np
import pytest
import random_calls

import pytfjs as tf

CALLS_EACH = 8
ON_COMPLEX = ("ComplexAbs", "FFT", "IFFT", "IRFFT", "Imag", "Real")
# Saving refuses these, and strings that are no UTF-8 do not survive the way to TF.js.
LEFT_OUT = "BackpropFilter|(Pool|3D|LRN|Bilinear|Neighbor)Grad|LRNBackward|Bitwise|ListDiff|String"
KERNELS = [name for name in random_calls.CALLS if not re.search(LEFT_OUT, name)]


def parts(z):
    """Complex numbers cross into and out of a model as two tensors."""
    return [tf.real(z), tf.imag(z)] if z.dtype == "complex64" else [z]


def function_of(name, attrs, dtypes):
    def call(*given):
        items = iter(given)
        inputs = [
            tf.complex(next(items), next(items)) if dtype == "complex64" else next(items)
            for dtype in dtypes
        ]
        results = tf.run_kernel(name, inputs, attrs)
        return [x for y in (results if isinstance(results, list) else [results]) for x in parts(y)]

    return call


def is_undefined(name, inputs, attrs, results):
    """In TF.js, or in any runtime."""
    has_complex = "complex64" in [attrs.get("dtype"), *(x.dtype for x in inputs)]
    return (
        (has_complex and name not in ON_COMPLEX)
        or (name in ("FloorDiv", "Mod") and not inputs[1].numpy().all())
        or (name == "ScatterNd" and inputs[1].dtype == "bool")
        or (name == "TopK" and not attrs["sorted"])
        or not results[0].size
    )


def defined_calls(name):
    for seed in range(10 * CALLS_EACH):
        arrays, attrs = random_calls.call_of(name, seed)
        inputs = [tf.tensor(x) for x in arrays]
        inputs = [
            tf.tensor(np.nan_to_num(x).clip(-9, 9)) if x.dtype == "float32" else x for x in inputs
        ]
        function = function_of(name, attrs, [x.dtype for x in inputs])
        arguments = [part for x in inputs for part in parts(x)]
        try:
            results = function(*arguments)
        except (ValueError, TypeError, IndexError):
            continue
        if not is_undefined(name, inputs, attrs, results):
            yield seed, function, arguments, results


@pytest.fixture(scope="module")
def outcomes(run_in_tfjs, tmp_path_factory):
    root, inputs, expected = tmp_path_factory.mktemp("kernels"), {}, {name: {} for name in KERNELS}
    for name in KERNELS:
        for seed, function, arguments, results in itertools.islice(defined_calls(name), CALLS_EACH):
            folder = root / f"{name}-{seed}"
            tf.save_graph_model(function, folder, arguments)
            inputs[folder], expected[name][folder] = [arguments], results
    return run_in_tfjs(inputs), expected


@pytest.mark.parametrize("name", KERNELS)
def test_tfjs_runs_a_saved_kernel(name, outcomes):
    tfjs, expected = outcomes
    assert expected[name]
    for folder, results in expected[name].items():
        tfjs.assert_equal(folder, [results])
