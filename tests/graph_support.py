"""Writes small graph models, as the TF.js converter would."""

import base64

import numpy as np

import pytfjs as tf
from pytfjs.engine.convert import to_array

TYPES = {"float32": "DT_FLOAT", "int32": "DT_INT32", "bool": "DT_BOOL", "string": "DT_STRING"}


def attribute(value):
    """An AttrValue. A dict is one already."""
    match value:
        case dict():
            return value
        case bool():
            return {"b": value}
        case int():
            return {"i": str(value)}
        case float():
            return {"f": value}
        case str() if value.startswith("DT_"):
            return {"type": value}
        case str():
            return {"s": base64.b64encode(value.encode()).decode()}
    items = [attribute(item) for item in value]
    return {"list": {kind: [item[kind] for item in items] for kind in (items or [{}])[0]}}


def shape_attribute(shape):
    if shape is None:
        return {"shape": {"unknownRank": True}}
    return {"shape": {"dim": [{"size": str(-1 if n is None else n)} for n in shape]}}


class Graph:
    """`graph.Add(a, b)` adds a node and gives its name. Inputs that are no names become weights."""

    def __init__(self, prefix="", weights=None):
        self.nodes, self.functions, self.prefix = [], [], prefix
        self.weights = {} if weights is None else weights

    def __getattr__(self, op):
        return lambda *inputs, **attrs: self.node(op, *inputs, **attrs)

    def node(self, op, *inputs, name=None, **attrs):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = name or f"{self.prefix}{op}_{len(self.nodes)}"
        attr = {key: attribute(value) for key, value in attrs.items()}
        self.nodes.append({"name": name, "op": op, "input": names, "attr": attr})
        return name

    def constant(self, values, *after, name=None):
        name = self.node("Const", *after, name=name)
        self.weights[name] = to_array(np.asarray(values))
        return name

    def input(self, name, shape=None, dtype="float32"):
        return self.Placeholder(name=name, shape=shape_attribute(shape), dtype=TYPES[dtype])

    def function(self, name, arguments, build):
        """Add a library function: `build(graph, *arguments)` gives its results."""
        body = Graph(f"{name}/", self.weights)
        body.functions = self.functions
        results = {f"result_{i}": ref for i, ref in enumerate(build(body, *arguments))}
        signature = {
            "name": name,
            "inputArg": [{"name": argument} for argument in arguments],
            "outputArg": [{"name": result} for result in results],
        }
        self.functions.append({"signature": signature, "nodeDef": body.nodes, "ret": results})
        return {"func": {"name": name}}

    def topology(self):
        return {"node": self.nodes, "library": {"function": self.functions}, "versions": {}}

    def artifacts(self, *outputs, **fields):
        if outputs:
            fields["signature"] = {"outputs": {name: {"name": name} for name in outputs}}
        return tf.io.ModelArtifacts("test.json", self.topology(), self.weights, fields=fields)

    def load(self, *outputs, **fields):
        return tf.load_graph_model(self.artifacts(*outputs, **fields))


def floats(*values):
    return np.array(values, np.float32)
