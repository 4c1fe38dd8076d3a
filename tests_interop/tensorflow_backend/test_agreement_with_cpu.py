"""TensorFlow as an independent oracle for our kernels, and the other way round."""

import os

import numpy as np
import pytest
import random_calls

import pytfjs as tf

NATIVE_CALLS = int(os.environ.get("PYTFJS_RANDOM_CALLS", "6"))


def outcome(backend, name, inputs, attrs, is_compiled):
    """The results, or the type of the error."""

    def call(*tensors):
        return tf.run_kernel(name, list(tensors), attrs)

    tf.set_backend(backend)
    try:
        results = (tf.jit(call) if is_compiled else call)(*map(tf.tensor, inputs))
    except (ValueError, TypeError, IndexError) as error:
        return type(error)
    return [result.numpy() for result in (results if isinstance(results, list) else [results])]


def assert_same(actual, expected, story):
    if isinstance(actual, type) or isinstance(expected, type):
        assert actual is expected, story
        return
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), story
        if ours.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5, err_msg=story)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=story)


def test_every_native_kernel_has_random_calls():
    assert sorted(random_calls.CALLS) == tf.backend().native_kernels()
    assert len(random_calls.CALLS) >= 130


@pytest.mark.parametrize("name", random_calls.CALLS)
def test_random_calls_agree(name, left_to_cpu, monkeypatch):
    # So that a compiled call becomes a TensorFlow function, as it would within a model.
    monkeypatch.setattr("pytfjs.backends.tensorflow.running._FEWEST_IN_FUNCTION", 1)
    native = 0
    for seed in range(20 * NATIVE_CALLS):
        inputs, attrs = random_calls.call_of(name, seed)
        left_to_cpu.clear()
        call = name, inputs, attrs, seed % 2
        actual, expected = outcome("tensorflow", *call), outcome("cpu", *call)
        assert_same(actual, expected, f"seed {seed}, {attrs}, {inputs}")
        native += not left_to_cpu and isinstance(actual, list)
        if native == NATIVE_CALLS:
            return
    pytest.fail(f"TensorFlow ran only {native} calls")
