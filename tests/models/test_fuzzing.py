"""Whatever is done to a model's files, loading them succeeds or raises ModelError."""

import copy
import io
import json
from contextlib import suppress

import numpy as np
import pytest
from graph_support import Graph, floats
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pytfjs as tf

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
DELETE = object()
ODD_VALUES = [DELETE, None, True, 0, 1, -1, 0.5, 2**31, 10**400, float("nan"), "", "x", [], {}]


def graph_files():
    graph = Graph()
    x = graph.input("x", [None, 4, 4, 1])
    y = graph.Conv2D(x, np.ones([2, 2, 1, 2], np.float32), strides=[1, 1, 1, 1], padding="SAME")
    branch = graph.function("branch", ["a"], lambda body, a: [body.Add(a, floats(1))])
    z = graph.StatelessIf(True, y, then_branch=branch, else_branch=branch, Tout=["DT_FLOAT"])
    graph.constant(np.array([b"text"], object))
    return tf.io.write_artifacts(graph.artifacts(z), {}, quantize="uint8", shard_size=8)


def layers_files():
    def layer(kind, name, *inputs, **config):
        nodes = [[[source, 0, 0, {}] for source in inputs]] if inputs else []
        config = {"name": name, **config}
        return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}

    layers = [
        layer("InputLayer", "x", batch_input_shape=[None, 4, 2], dtype="float32"),
        layer("Dense", "dense", "x", units=2, activation="relu", use_bias=False),
        layer("Add", "sum", "x", "dense"),
        layer("MaxPooling1D", "pool", "sum", pool_size=[2], padding="same"),
    ]
    config = {"layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [["pool", 0, 0]]}
    return tf.io.write_artifacts(
        tf.io.ModelArtifacts(
            topology={"class_name": "Model", "keras_version": "2.15.0", "config": config},
            weights={"dense/kernel": np.ones([2, 2], np.float32)},
            fields={"userDefinedMetadata": {"labels": list("abcd"), "valueRange": [0, 1]}},
        ),
        {},
    )


def places(value):
    """Every (container, key) within a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize(
    ("make", "load"), [(graph_files, tf.load_model), (layers_files, tf.load_pipeline)]
)
def test_changed_json_raises_only_model_error(make, load):
    files = make()
    load(files)

    @seeded
    @given(st.data())
    def check(data):
        document = json.loads(files["model.json"])
        for _ in range(data.draw(st.integers(1, 2))):
            everywhere = list(places(document))
            container, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
            own = st.integers(0, len(everywhere) - 1).map(everywhere.__getitem__)
            borrowed = own.map(lambda place: copy.deepcopy(place[0][place[1]]))
            container[key] = data.draw(st.sampled_from(ODD_VALUES).map(fresh) | borrowed)
            if container[key] is DELETE:
                del container[key]
        with suppress(tf.ModelError):
            load({**files, "model.json": json.dumps(document)})

    check()


def fresh(value):
    return value if value is DELETE else copy.copy(value)


@pytest.mark.parametrize("make", [graph_files, layers_files])
def test_a_damaged_zip_raises_only_model_error(make):
    content = tf.io.write_artifacts(tf.io.read_artifacts(make()), io.BytesIO()).getvalue()

    @seeded
    @given(st.integers(0, len(content)), st.integers(0, 4), st.binary(max_size=4))
    def check(start, length, replacement):
        with suppress(tf.ModelError):
            tf.load_model(content[:start] + replacement + content[start + length :])

    check()
