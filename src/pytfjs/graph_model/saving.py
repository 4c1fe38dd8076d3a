"""`tf.save_graph_model`."""

from __future__ import annotations

from typing import Any

from pytfjs.io import Target, write_artifacts


def save_graph_model(model: Any, target: Target, inputs: Any = None, **options: Any) -> Any:
    """Save a function of tensors, or a model of any kind, as a graph model that TF.js runs.

    `inputs` has a shape (float32), an example array or a `tf.TensorInfo` for each input, in a list
    or by name. A size of None stays free. A model knows its own. `target` and the options are those
    of `tf.io.write_artifacts`.

    >>> files = tf.save_graph_model(lambda x: tf.sum(x * x, 1), {}, inputs=[None, 2])
    >>> tf.load_graph_model(files).predict([[3, 4]]).array()
    [25.0]
    """
    # Imported here, so that a program that only runs models does not pay for it.
    from pytfjs.graph_model.export.artifacts import graph_artifacts

    return write_artifacts(graph_artifacts(model, inputs), target, **options)
