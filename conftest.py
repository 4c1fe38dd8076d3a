import os

import numpy as np
import pytest

import pytfjs as tf

BACKENDS = os.environ.get("PYTFJS_TEST_BACKENDS", "cpu").split(",")

# These import an extra, and hold no examples.
collect_ignore = [
    "src/pytfjs/backends",
    "src/pytfjs/cli/cluster.py",
    "src/pytfjs/convert/onnx_export",
]


@pytest.fixture(autouse=True)
def names_for_examples(doctest_namespace):
    doctest_namespace.update(tf=tf, np=np)


@pytest.fixture(params=BACKENDS)
def every_backend(request):
    """Runs a test on each backend in PYTFJS_TEST_BACKENDS."""
    before = tf.get_backend()
    tf.set_backend(request.param)
    yield request.param
    tf.set_backend(before)
