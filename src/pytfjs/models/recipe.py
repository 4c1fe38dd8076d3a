"""What a model's side files say about its inputs and outputs."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass, replace
from typing import Any

from pytfjs.core.errors import ModelError
from pytfjs.io import ModelArtifacts
from pytfjs.io.files import parse_json
from pytfjs.io.manifest import is_number

# It divides by 127, not 127.5, so white is a little over 1.
TEACHABLE_MACHINE_RANGE = (-1.0, 255 / 127 - 1)
TEACHABLE_MACHINE_GREY = (0.2989, 0.587, 0.114)


@dataclass(frozen=True)
class Column:
    """A named number, or a choice among categories, which the model sees as one-hot values."""

    name: str
    bounds: tuple[float, float] | None = None
    """The values that the model sees as 0 and 1."""
    categories: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories) or 1


@dataclass(frozen=True)
class Recipe:
    """How a picture or a row becomes a model's input, and what its scores are called."""

    labels: tuple[str, ...] = ()
    value_range: tuple[float, float] | None = None
    """What the pixel values 0 and 255 become."""
    crop: bool = False
    """Whether a picture's centre is taken, in place of stretching it."""
    grey_weights: tuple[float, float, float] | None = None
    columns: tuple[Column, ...] = ()
    """The inputs, if the model takes rows."""
    targets: tuple[Column, ...] = ()
    """The outputs, if they are quantities rather than the scores of classes."""


def recipe_of(artifacts: ModelArtifacts) -> Recipe:
    """Read from ml5.js's side file or `metadata.json`, and from the model's own metadata."""
    recipe, own = _from_side_files(artifacts), artifacts.fields.get("userDefinedMetadata")
    # Other tools put what they like there, also under the name "labels".
    if not isinstance(own, dict) or not isinstance(own.get("labels", []), list):
        return recipe
    stated = vars(_from_metadata(own, artifacts.name))
    return replace(recipe, **{key: value for key, value in stated.items() if value})


def _from_side_files(artifacts: ModelArtifacts) -> Recipe:
    if artifacts.side_file_error:
        raise ModelError(artifacts.side_file_error)
    for key, read in (("model_meta.json", _from_ml5), ("metadata.json", _from_metadata)):
        if key in artifacts.side_files:
            name = f"{key} beside {artifacts.name}"
            document = parse_json(artifacts.side_files[key], name)
            if (recipe := read(document, name)) != Recipe():
                return recipe
    return Recipe()


def _from_metadata(metadata: Any, name: str) -> Recipe:
    if not isinstance(metadata, dict):
        return Recipe()
    labels = metadata.get("labels", metadata.get("wordLabels", []))
    if not isinstance(labels, list) or not all(isinstance(n, str | int) for n in labels):
        raise _malformed(name, "labels must be a list of names", labels)
    labels = tuple(map(str, labels))
    if metadata.get("packageName") == "@teachablemachine/image":
        grey = TEACHABLE_MACHINE_GREY if metadata.get("grayscale") else None
        return Recipe(labels, TEACHABLE_MACHINE_RANGE, crop=True, grey_weights=grey)
    ends = metadata.get("valueRange")
    value_range = None if ends is None else _pair(ends, name, "valueRange")
    return Recipe(labels, value_range, crop=metadata.get("crop") is True)


def _from_ml5(meta: Any, name: str) -> Recipe:
    if not isinstance(meta, dict) or "inputs" not in meta:
        return Recipe()
    columns, targets = (_ml5_columns(meta, side, name) for side in ("inputs", "outputs"))
    labels = tuple(label for target in targets for label in target.categories or [target.name])
    if all(target.categories for target in targets):
        targets = ()
    if isinstance(units := meta.get("inputUnits"), list) and len(units) == 3:
        low, high = columns[0].bounds or (0, 1)
        span = high - low or 1
        return Recipe(labels, (-low / span, (255 - low) / span), targets=targets)
    return Recipe(labels, columns=columns, targets=targets)


def _ml5_columns(meta: dict[str, Any], side: str, name: str) -> tuple[Column, ...]:
    entries = meta.get(side)
    if not isinstance(entries, dict) or not entries:
        raise _malformed(name, f"{side} must be an object with an entry for each column", entries)
    columns = []
    for key, entry in entries.items():
        if not isinstance(entry, dict):
            raise _malformed(name, f"column {key!r} must be an object", entry)
        if entry.get("dtype") == "string":
            columns.append(Column(key, categories=_categories(entry.get("legend"), name)))
        elif meta.get("isNormalized"):
            ends = [entry.get("min"), entry.get("max")]
            columns.append(Column(key, _pair(ends, name, f"the min and max of {key!r}")))
        else:
            columns.append(Column(key))
    return tuple(columns)


def _categories(legend: Any, name: str) -> tuple[str, ...]:
    # By their one-hot codes, since JavaScript reorders keys that look like integers.
    codes = legend.items() if isinstance(legend, dict) else ()
    places = {code.index(1): key for key, code in codes if isinstance(code, list) and 1 in code}
    if not places or sorted(places) != list(range(len(legend))):
        raise _malformed(name, "a legend must give each category a one-hot code", legend)
    return tuple(places[place] for place in range(len(places)))


def _pair(ends: Any, name: str, subject: str) -> tuple[float, float]:
    if not isinstance(ends, list) or len(ends) != 2 or not all(map(is_number, ends)):
        raise _malformed(name, f"{subject} must be two numbers", ends)
    return float(ends[0]), float(ends[1])


def _malformed(name: str, rule: str, value: Any) -> ModelError:
    return ModelError(f"{name}: {rule}, got {reprlib.repr(value)}")
