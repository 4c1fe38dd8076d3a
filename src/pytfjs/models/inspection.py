"""What a model's files hold, for people and for programs."""

from __future__ import annotations

import dataclasses
import html
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytfjs.core.errors import ModelError
from pytfjs.io import ModelArtifacts, Source, read_artifacts
from pytfjs.io.printing import printable
from pytfjs.models.loading import load_model
from pytfjs.models.recipe import Recipe, recipe_of

_LABELS_SHOWN = 12
_OPS_PER_LINE = 5


@dataclasses.dataclass(frozen=True, repr=False)
class ModelReport:
    """What `tf.models.inspect` finds. It prints as text, and shows as a table in a notebook."""

    name: str
    kind: str
    """"graph", "layers", or "weights" for a bare manifest."""
    generated_by: str | None
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    parameters: int
    stored_bytes: int
    storage: dict[str, int]
    """The number of parameters that are stored in each dtype."""
    quantization: list[str]
    ops: dict[str, int]
    """How often each op or class of layer occurs."""
    labels: list[str]
    value_range: tuple[float, float] | None
    unsupported: list[str]
    problem: str | None
    """Why the model or its side files do not load, if they do not."""

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain JSON values."""
        return dataclasses.asdict(self)

    def _rows(self) -> list[tuple[str, list[str]]]:
        stored = ", ".join(f"{count:,} as {dtype}" for dtype, count in self.storage.items())
        labels = self.labels[:_LABELS_SHOWN]
        if len(self.labels) > _LABELS_SHOWN:
            labels.append(f"... ({len(self.labels):,} in all)")
        ops = [f"{name} {count}" for name, count in self.ops.items()]
        rows = {
            "Model": [self.name],
            "Kind": [self.kind + (f", from {self.generated_by}" if self.generated_by else "")],
            "Inputs": list(map(_port_as_text, self.inputs)),
            "Outputs": list(map(_port_as_text, self.outputs)),
            "Parameters": [f"{self.parameters:,} in {self.stored_bytes / 1e6:.2f} MB ({stored})"],
            "Quantisation": [", ".join(self.quantization) or "none"],
            "Labels": [", ".join(labels)] if labels else [],
            "Pixel range": ["{:g} to {:g}".format(*self.value_range)] if self.value_range else [],
            "Layers" if self.kind == "layers" else "Ops": [
                ", ".join(ops[start : start + _OPS_PER_LINE])
                for start in range(0, len(ops), _OPS_PER_LINE)
            ],
            "Unsupported": [", ".join(self.unsupported) or "nothing"],
            "Problem": [self.problem] if self.problem else [],
        }
        return [(title, list(map(printable, lines))) for title, lines in rows.items() if lines]

    def __repr__(self) -> str:
        return "\n".join(f"{title:15}" + f"\n{'':15}".join(lines) for title, lines in self._rows())

    def _repr_html_(self) -> str:
        style = 'style="text-align: left; vertical-align: top"'
        cells = ((title, "<br>".join(map(html.escape, lines))) for title, lines in self._rows())
        rows = (f"<tr><th {style}>{name}</th><td {style}>{text}</td></tr>" for name, text in cells)
        # The class keeps a notebook from typesetting what stands between dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def inspect(source: Source) -> ModelReport:
    """Describe what `tf.load_model` takes, even if it does not load."""
    artifacts = read_artifacts(source)
    model, problem, unsupported = None, None, []
    if artifacts.kind != "weights":
        try:
            model = load_model(artifacts)
        except ModelError as error:
            problem, unsupported = str(error), _unknown_names(artifacts, error)
    try:
        recipe = recipe_of(artifacts)
    except ModelError as error:
        recipe, problem = Recipe(), problem or str(error)
    specs = [spec for spec in artifacts.weight_specs if not spec.group]
    storage: Counter[str] = Counter()
    for spec in specs:
        storage[spec.quantization.dtype if spec.quantization else spec.dtype] += spec.size
    generated_by = artifacts.fields.get("generatedBy")
    return ModelReport(
        name=artifacts.name,
        kind=artifacts.kind,
        generated_by=None if generated_by is None else str(generated_by),
        inputs=_ports(model.inputs if model else ()),
        outputs=_ports(model.outputs if model else ()),
        parameters=sum(weight.size for weight in artifacts.weights.values()),
        stored_bytes=sum(spec.stored_bytes for spec in specs),
        storage=dict(storage.most_common()),
        quantization=sorted({spec.quantization.dtype for spec in specs if spec.quantization}),
        ops=dict(Counter(_ops_in(artifacts.topology)).most_common()),
        labels=list(recipe.labels),
        value_range=recipe.value_range,
        unsupported=unsupported,
        problem=problem,
    )


def _unknown_names(artifacts: ModelArtifacts, error: ModelError) -> list[str]:
    if artifacts.kind == "layers":
        return list(getattr(error.__cause__, "names", ()))
    from pytfjs.graph_model.loading import unknown_ops

    try:
        return unknown_ops(artifacts)
    except ModelError:  # it is malformed, as `problem` says
        return []


def _ops_in(part: Any, key: str = "") -> Iterator[str]:
    """Those of a graph and its functions, or the classes of a model's layers at any depth."""
    if isinstance(part, list):
        for item in part:
            yield from _ops_in(item, key)
    elif isinstance(part, dict):
        if key in ("node", "nodeDef"):
            if part.get("op") != "Const":
                yield str(part.get("op"))
            return
        name = part.get("class_name", part.get("className"))
        if name and key in ("layers", "layer", "config"):
            yield str(name)
        for inner_key, value in part.items():
            if inner_key not in ("inbound_nodes", "inboundNodes", "training_config"):
                yield from _ops_in(value, inner_key)


def _ports(ports: Sequence[Any]) -> list[dict[str, Any]]:
    return [
        {"name": p.name, "dtype": p.dtype, "shape": None if p.shape is None else list(p.shape)}
        for p in ports
    ]


def _port_as_text(port: Mapping[str, Any]) -> str:
    shape = "" if port["shape"] is None else str(port["shape"]).replace("None", "?")
    return f"{port['name']}  {port['dtype'] or ''} {shape}".rstrip()
