"""`tf.GraphModel`."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from pytfjs.core.backend import to_host
from pytfjs.core.cache import BoundedCache
from pytfjs.core.errors import ModelError
from pytfjs.core.naming import missing_name
from pytfjs.engine.state import eagerly
from pytfjs.engine.tensor import Tensor, data_of, from_host
from pytfjs.engine.variable import Variable
from pytfjs.graph_model.learnable import learnable_weights
from pytfjs.graph_model.ops.plumbing import UNFED
from pytfjs.graph_model.plan import Plan
from pytfjs.graph_model.program import Program
from pytfjs.graph_model.registry import Operation, Role
from pytfjs.graph_model.schedule import CONTROL
from pytfjs.graph_model.signature import (
    Inlet,
    Signature,
    TensorInfo,
    as_list_of_inputs,
    keys_in_order,
    placeholder_info,
)
from pytfjs.graph_model.topology import Function, Nodes, Ref, reading
from pytfjs.io import ModelArtifacts, Target, write_artifacts

if TYPE_CHECKING:
    from pytfjs.graph_model.tuning import TunedGraphModel

# The choices of inputs and outputs that stay compiled.
MAX_ROUTES = 32


class _Route(NamedTuple):
    inlets: list[Inlet]
    plan: Plan


class GraphModel:
    """A TensorFlow graph, as the TF.js converter writes it. `tf.load_graph_model` gives one.

    Threads may share it. The first call with inputs of a new shape compiles; later ones are fast.
    """

    def __init__(self, artifacts: ModelArtifacts, variables: Mapping[str, Variable] = {}) -> None:
        self.artifacts = artifacts
        self.weights: dict[str, Tensor] = {n: from_host(v) for n, v in artifacts.weights.items()}
        """The values of the graph's Const nodes, by name."""
        self._variables = dict(variables)
        self.weights.update(variables)
        self._is_disposed = False
        self._routes: BoundedCache[Any, _Route] = BoundedCache(MAX_ROUTES)
        with self._naming_the_file(), eagerly():
            self._build(artifacts.topology or {}, artifacts.fields)

    def _build(self, topology: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
        self._program = program = Program(self.weights)
        self._nodes, unread = program.add_graph(topology)
        with reading(lambda: "versions, modelInitializer or userDefinedMetadata"):
            versions = topology.get("versions") or {}
            self.model_version = f"{versions.get('producer', 0)}.{versions.get('minConsumer', 0)}"
            initializer = fields.get("modelInitializer") or {}
            setup = program.add_graph(initializer) if initializer.get("node") else None
            metadata = self.metadata or {}
            listed = metadata.get("structuredOutputKeys")
            keys = None if listed is None else list(map(str, listed))
            self.model_signature = metadata.get("signature") or fields.get("signature")
        program.check_ops()
        ends = [name for name in unread if program.operation_of(self._nodes[name]).results != 0]
        self._signature = signature = Signature(self.model_signature, self._nodes, ends)
        if not signature.outputs:
            raise ModelError("the graph has no outputs")
        self.model_structured_output_keys = (
            None if keys is None else keys_in_order(keys, signature.outputs)
        )
        resources = self._initialize(*setup, fields.get("initializerSignature")) if setup else {}
        self._captured = {}
        for name, resource in signature.captured.items():
            if resource not in resources:
                raise ModelError(f"input {name!r} is resource {resource}, which nothing creates")
            self._captured[name] = Operation([resources[resource]].copy, Role.HOST)

    def _initialize(self, nodes: Nodes, unread: list[str], definition: Any) -> dict[int, Any]:
        """Run the initializer, and give the resources that it hands to the graph, by id."""
        with reading(lambda: "initializerSignature"):
            entries = (definition or {}).get("outputs") or {}
            ports = Signature(definition, nodes, unread).outputs if entries else []
            ids = [int(entries[port.key].get("resourceId", -1)) for port in ports]
        wanted = [port.ref for port in ports] + [Ref(name, CONTROL) for name in unread]
        return dict(zip(ids, self._program.plan(Function(nodes, [], wanted), {})([]), strict=False))

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise ModelError(f"{self.artifacts.name}: {error}") from error.__cause__

    @property
    def inputs(self) -> list[TensorInfo]:
        """The name, shape and dtype of each input, in the order that `predict` takes them."""
        return [port.info for port in self._signature.inputs]

    @property
    def outputs(self) -> list[TensorInfo]:
        """The name, shape and dtype of each output, in the order that `predict` gives them."""
        return [port.info for port in self._signature.outputs]

    @property
    def input_nodes(self) -> list[str]:
        """The inputs' names in the signature."""
        return [port.key for port in self._signature.inputs]

    @property
    def output_nodes(self) -> list[str]:
        """The outputs' names in the signature."""
        return [port.key for port in self._signature.outputs]

    @property
    def nodes(self) -> dict[str, str]:
        """The op of each node, by the name that `execute` takes."""
        definitions = (self.artifacts.topology or {})["node"]
        return {definition["name"]: definition["op"] for definition in definitions}

    @property
    def metadata(self) -> Any:
        """The file's `userDefinedMetadata`."""
        return self.artifacts.fields.get("userDefinedMetadata")

    @property
    def side_files(self) -> dict[str, bytes]:
        """The content of the files that lay beside the model, such as its labels."""
        return self.artifacts.side_files

    def predict(self, inputs: Any) -> Any:
        """Run the model on one input, a list of them in order, or a dict of them by name.

        Gives a tensor, a list of them, or a dict if the model has structured outputs.
        """
        results = self._run(inputs, None)
        if self.model_structured_output_keys is not None:
            return dict(zip(self.model_structured_output_keys, results, strict=True))
        return results[0] if len(results) == 1 else results

    __call__ = predict

    def execute(self, inputs: Any, outputs: str | Sequence[str] | None = None) -> Any:
        """Run from any nodes, named in a dict of inputs, to any others, named in `outputs`.

        Gives a tensor for one output, and a list for several.
        """
        results = self._run(inputs, _listed(outputs) or None)
        return results[0] if len(results) == 1 else results

    def _run(self, inputs: Any, outputs: tuple[str, ...] | None) -> list[Tensor]:
        # The inputs' names, or else their number.
        names: tuple[str, ...] | int
        values: Sequence[Any]
        if isinstance(inputs, dict):
            names, values = tuple(inputs), list(inputs.values())
        else:
            values = as_list_of_inputs(inputs, len(self._signature.inputs))
            names = len(values)
        route = self._routes.get((names, outputs)) or self._find_route(names, outputs)
        arguments = [inlet(value) for inlet, value in zip(route.inlets, values, strict=True)]
        try:
            return route.plan(arguments)
        except ModelError as error:
            keys = self._signature.positional(names) if isinstance(names, int) else names
            shapes = (
                f"{k!r} of shape {list(x.shape)}" for k, x in zip(keys, arguments, strict=True)
            )
            raise ModelError(
                f"{self.artifacts.name}: with input {', '.join(shapes) or 'none'}: {error}"
            ) from error.__cause__

    def _find_route(self, names: tuple[str, ...] | int, outputs: tuple[str, ...] | None) -> _Route:
        if self._is_disposed:
            raise ValueError("the model has been disposed")
        signature = self._signature
        keys = signature.positional(names) if isinstance(names, int) else names
        arguments = [signature.find(key, signature.inputs) for key in keys]
        if len(set(arguments)) < len(arguments):
            raise ValueError(f"the inputs {list(keys)} name one node twice")
        results = [signature.find(key, signature.outputs) for key in outputs or self.output_nodes]
        with self._naming_the_file():
            plan = self._program.plan(Function(self._nodes, arguments, results), self._captured)
        missing = [step.node.name for step in plan.schedule.steps if step.operation is UNFED]
        if missing:
            raise ValueError(f"the outputs also need the input(s) {missing}, beside {list(keys)}")
        inlets = [Inlet(placeholder_info(self._nodes[ref.node])) for ref in arguments]
        return self._routes.remember((names, outputs), _Route(inlets, plan))

    def learnable_weights(self, outputs: str | Sequence[str] | None = None) -> list[str]:
        """The names of the filters, matrices and biases that the outputs use, in order."""
        route = self._find_route(len(self.inputs), _listed(outputs) or None)
        return learnable_weights(route.plan.schedule.steps, self.weights)

    def fine_tune(
        self,
        weights: str | Sequence[str] | None = None,
        outputs: str | Sequence[str] | None = None,
        head: Any = None,
    ) -> TunedGraphModel:
        """A copy of the model that has `compile` and `fit`.

        `weights` are the names of those that learn, or patterns such as "*/Conv_1/*" to match
        against `learnable_weights`. `outputs` are the nodes where the copy ends, and `head` is a
        layers model to put on them. By default all weights learn; with a head, only the head's do.
        """
        from pytfjs.graph_model.tuning import TunedGraphModel  # it builds on this module

        default = "*" if head is None else ()
        patterns = _listed(default if weights is None else weights)
        return TunedGraphModel(self, patterns, _listed(outputs), head)

    def to_artifacts(self, outputs: Sequence[str] = ()) -> ModelArtifacts:
        """The content of the model's files. With `outputs`, those nodes become its outputs."""
        weights = {name: to_host(data_of(weight.read())) for name, weight in self.weights.items()}
        copy = dataclasses.replace(
            self.artifacts, weights=weights, fields={**self.artifacts.fields}
        )
        if outputs:
            refs = {name: self._signature.find(name, self._signature.outputs) for name in outputs}
            ends = {name: {"name": str(ref)} for name, ref in refs.items()}
            copy.fields["signature"] = {**(self.model_signature or {}), "outputs": ends}
            # Labels and the like describe the old outputs.
            copy.fields.pop("userDefinedMetadata", None)
            copy.side_files = {}
        return copy

    def save(self, target: Target, **options: Any) -> Any:
        """Write the graph as it was loaded, with the weights' present values.

        `target` and the options (`quantize`, `shard_size`, `metadata`) are those of
        `tf.io.write_artifacts`.
        """
        return write_artifacts(self.to_artifacts(), target, **options)

    def dispose(self) -> None:
        """Free the weights and the compiled code now. Dropping the last reference does the same."""
        for weight in self.weights.values():
            weight.dispose()
        self._routes.clear()
        self._program = Program({})
        self.artifacts = dataclasses.replace(self.artifacts, weights={})
        self._is_disposed = True

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise missing_name("GraphModel", name, dir(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphModel, (self.artifacts, self._variables)

    def __repr__(self) -> str:
        return f"GraphModel({self.artifacts.name!r}, {self.input_nodes} -> {self.output_nodes})"


def _listed(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
