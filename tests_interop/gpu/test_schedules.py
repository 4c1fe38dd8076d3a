import numpy as np
import pytest
from schedule_cases import CASES, convolution, inputs_of

import pytfjs as tf
from pytfjs.backends.gpu import estimates, launches
from pytfjs.backends.gpu.tiles import Tiling
from pytfjs.engine.trees import flatten


def results_on(backend, function, inputs):
    tf.set_backend(backend)
    leaves = []
    flatten(tf.jit(function)(*inputs), leaves)
    return [leaf.numpy() for leaf in leaves]


def assert_same_as_cpu(gpu, function, inputs):
    expected = results_on("cpu", function, inputs)
    for got, want in zip(results_on(gpu.name, function, inputs), expected, strict=True):
        assert got.dtype == want.dtype
        scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5 * scale)


@pytest.mark.parametrize("name", CASES)
def test_schedule_gives_what_the_cpu_gives(gpu, name):
    function, shapes = CASES[name]
    assert_same_as_cpu(gpu, function, inputs_of(shapes))


TILINGS = [Tiling((1, 1, 4, 4), 128, 4), Tiling((1, 1, 2, 1), 256, 32, True)]


@pytest.mark.parametrize(
    "option", [*estimates.PANELS, *TILINGS], ids=lambda option: str(option).replace(" ", "")
)
def test_every_tile_of_a_contraction_handles_ragged_edges(gpu, option, monkeypatch):
    if getattr(option, "shared_bytes", 0) > gpu.pool.device.target.shared_bytes:
        option = option._replace(depth=option.depth // 2, lanes=max(option.lanes // 2, 1))
    monkeypatch.setattr(launches, "graph_identity", lambda *_: None)
    monkeypatch.setattr(launches, "choose", lambda nest, target: option)
    assert_same_as_cpu(gpu, convolution(1), inputs_of([(2, 9, 11, 20), (3, 3, 20, 44)]))
