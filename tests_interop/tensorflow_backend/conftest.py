import pytest

import pytfjs as tf
from pytfjs.backends import find_backend
from pytfjs.engine.dispatch import forget_kernels


@pytest.fixture(autouse=True)
def on_tensorflow():
    before = tf.get_backend()
    tf.set_backend("tensorflow")
    yield
    tf.set_backend(before)


@pytest.fixture
def left_to_cpu(monkeypatch):
    """Collects the names of the kernels that the tensorflow backend hands to cpu."""
    cpu, names = find_backend("cpu"), []
    prepare_kernel, compile = cpu.prepare_kernel, cpu.compile

    def note(kernels):
        if tf.get_backend() == "tensorflow":
            names.extend(kernel.name for kernel in kernels if kernel.name not in names)

    def noting_kernel(kernel, *call):
        note([kernel])
        return prepare_kernel(kernel, *call)

    def noting_graph(graph):
        note(node.kernel for node in graph.nodes)
        return compile(graph)

    monkeypatch.setattr(cpu, "prepare_kernel", noting_kernel)
    monkeypatch.setattr(cpu, "compile", noting_graph)
    forget_kernels()
    return names
