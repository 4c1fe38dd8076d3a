"""TensorFlow graphs: they check a call's shapes, and make many ops one function."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from pytfjs.backends.tensorflow.definitions import EncodedAttrs, Groups, definition_of, set_attrs
from pytfjs.backends.tensorflow.eager import Operation, context
from pytfjs.backends.tensorflow.library import Output, Owned, array_of, c, checked
from pytfjs.core.shapes import Shape

_function_numbers = itertools.count()


class NativeGraph(Owned):
    def __init__(self) -> None:
        super().__init__(c.TF_NewGraph(), c.TF_DeleteGraph)
        self._names = (b"n%d" % number for number in itertools.count())

    def placeholder(self, type: str, shape: Shape) -> Output:
        attrs = definition_of("Placeholder").encode({"dtype": type, "shape": shape})
        return self.add("Placeholder", attrs, [], [])[0]

    def add(
        self, op: str, attrs: EncodedAttrs, groups: Groups, inputs: Sequence[Output]
    ) -> list[Output]:
        """Raises if TensorFlow finds the types, the attributes or the known shapes wrong."""
        description = c.TF_NewOperation(self, op.encode(), next(self._names))
        set_attrs(c.TF_SetAttrValueProto, description, attrs)
        for group in groups:
            if isinstance(group, int):
                c.TF_AddInput(description, inputs[group])
            else:
                c.TF_AddInputList(description, array_of(Output, inputs[group]), len(inputs[group]))
        node = checked(c.TF_FinishOperation, description)
        return [Output(node, index) for index in range(c.TF_OperationNumOutputs(node))]


class Function(Operation):
    """A whole graph as one op. Within it, results are freed early and overwritten in place."""

    def __init__(
        self, graph: NativeGraph, inputs: Sequence[Output], outputs: Sequence[Output]
    ) -> None:
        name, every_node, no_hash = f"pytfjs_{next(_function_numbers)}", (-1, None), False
        ends = len(inputs), array_of(Output, inputs), len(outputs), array_of(Output, outputs)
        arguments = name.encode(), no_hash, *every_node, *ends, None, None, None
        function = Owned(checked(c.TF_GraphToFunction, graph, *arguments), c.TF_DeleteFunction)
        checked(c.TFE_ContextAddFunction, context(), function)
        super().__init__(name, (), [slice(None)], len(outputs))
        self._registration = Owned(context(), lambda owner: _remove(owner, name))


def _remove(context: int, name: str) -> None:
    if not c.is_forked:
        checked(c.TFE_ContextRemoveFunction, context, name.encode())
