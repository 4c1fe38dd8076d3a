"""NVRTC needs no GPU, so every schedule is at least compiled wherever the tests run."""

import pytest
from schedule_cases import CASES, convolution, inputs_of

import pytfjs as tf
from pytfjs.backends.cuda.cuda_c import CudaEmitter, cuda_target
from pytfjs.backends.cuda.nvrtc import machine_code
from pytfjs.backends.gpu import estimates, launches
from pytfjs.engine.staging import Region


@pytest.fixture
def assert_compiles(monkeypatch):
    """Runs a function on the processor, and compiles the graphs that it is given for CUDA too."""
    graphs, start = [], Region.__init__

    def notice(self, graph, *rest):
        graphs.append(graph)
        start(self, graph, *rest)

    monkeypatch.setattr(Region, "__init__", notice)
    monkeypatch.setattr(launches, "graph_identity", lambda *_: None)

    def check(function, shapes):
        tf.jit(function)(*inputs_of(shapes))
        (graph,) = graphs
        _, call = launches.schedule_graph(graph, cuda_target(132), CudaEmitter)
        sources = {launch.code.source for launch in launches.flattened(call)}
        assert sources
        for source in sources:
            assert all(machine_code(source, sm).startswith(b"\x7fELF") for sm in (80, 90))

    return check


@pytest.mark.parametrize("name", CASES)
def test_schedule_compiles_for_ampere_and_hopper(name, assert_compiles):
    assert_compiles(*CASES[name])


@pytest.mark.parametrize("number", range(len(estimates.PANELS)))
def test_panels_compile_for_ampere_and_hopper(number, assert_compiles, monkeypatch):
    monkeypatch.setattr(launches, "choose", lambda nest, target: estimates.PANELS[number])
    assert_compiles(convolution(1), [(2, 9, 11, 20), (3, 3, 20, 44)])
