"""Tests that need an NVIDIA GPU, PyTorch, CuPy and JAX. They run if PYTFJS_TEST_GPUS has cuda."""

import numpy as np
import pytest
import torch
from support import assert_close, normal

import pytfjs as tf

pytestmark = [pytest.mark.usefixtures("cuda"), pytest.mark.filterwarnings("default")]


def slow_ones(size):
    """Ones that are still being computed when this returns."""
    matrix = tf.fill([4096, 4096], 1 / 4096)
    return tf.reshape(matrix @ matrix @ matrix, [-1])[:size] * 4096


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_values_go_there_and_back(library):
    module, x = pytest.importorskip(library), normal(70, 50)
    theirs = module.from_dlpack(tf.tensor(x) * 2)
    assert theirs.__dlpack_device__()[0] == 2
    assert_close(tf.from_dlpack(theirs + 1) * 2, (x * 2 + 1) * 2)


def test_their_stream_waits_for_ours():
    for _ in range(3):
        with torch.cuda.stream(torch.cuda.Stream()):
            assert torch.from_dlpack(slow_ones(5000)).sum().item() == pytest.approx(5000)
        tf.zeros([5000])


@pytest.mark.parametrize("copy", [True, False])
def test_our_stream_waits_for_theirs(copy):
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.zeros(5000, device="cuda")
        torch.cuda._sleep(100_000_000)
        ours = tf.from_dlpack(theirs.add_(1), copy=copy)
    assert tf.sum(ours).array() == 5000


def test_memory_is_shared_only_when_asked_for():
    theirs = torch.zeros(8, device="cuda")
    copied, shared = tf.from_dlpack(theirs), tf.from_dlpack(theirs, copy=False)
    theirs += 1
    torch.cuda.synchronize()
    assert (copied.numpy().sum(), shared.numpy().sum()) == (0, 8)


def test_arrays_that_cannot_be_read_as_they_are_are_refused():
    with pytest.raises(ValueError, match="contiguous"):
        tf.from_dlpack(torch.zeros(4, 4, device="cuda").T)
    with pytest.raises(TypeError, match="float64"):
        tf.from_dlpack(torch.zeros(4, device="cuda", dtype=torch.float64))


def test_numpy_gets_a_copy_on_the_host():
    assert np.from_dlpack(tf.ones([5000]) + 1, device="cpu").sum() == 10_000
