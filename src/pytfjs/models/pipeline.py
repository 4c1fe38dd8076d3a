"""A model with its preprocessing and labels: from a picture or a row to named scores."""

from __future__ import annotations

import itertools
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pytfjs import data
from pytfjs.core.dtypes import HostArray
from pytfjs.core.processors import thread_count
from pytfjs.io import read_picture
from pytfjs.io.pictures import MODES
from pytfjs.models.recipe import Recipe
from pytfjs.models.rows import encode_row

if TYPE_CHECKING:
    from pytfjs.models.loading import Model


class Pipeline:
    """Calling it on a picture or a row gives a dict of scores by label, the best first.

    A picture is a path, the bytes of a file, a Pillow image or integers from 0 to 255. A row is a
    dict by column name, or a list in the order of `recipe.columns`. A model that takes neither is
    given an array as it is.
    """

    def __init__(self, model: Model, recipe: Recipe) -> None:
        if len(model.inputs) != 1:
            raise ValueError(f"a pipeline needs a model with one input, got {len(model.inputs)}")
        self.model, self.recipe = model, recipe
        full_shape: list[int | None] = list(model.inputs[0].shape or [None])
        self._batch_size, shape = full_shape[0], full_shape[1:]
        self._shape, self._dtype = shape, model.inputs[0].dtype
        self._is_channels_first = len(shape) == 3 and shape[0] in (1, 3) and shape[2] not in MODES
        if recipe.value_range and len(shape) not in (2, 3):
            raise ValueError(f"the model's input of shape {[None, *shape]} is not a picture")
        if recipe.columns:
            _check_width(sum(column.width for column in recipe.columns), shape, "input values")
        if recipe.labels and len(model.outputs) == 1 and model.outputs[0].shape:
            widths = model.outputs[0].shape[1:]
            if not self._is_one_score_for_two(widths):
                _check_width(len(recipe.labels), widths, "labels")

    @property
    def labels(self) -> tuple[str, ...]:
        return self.recipe.labels

    def __call__(self, item: Any) -> dict[str, float]:
        return self._labelled(self.scores(self.prepare(item)[np.newaxis])[0])

    def map(self, items: Iterable[Any], batch_size: int = 32) -> Iterator[dict[str, float]]:
        """The result for each item, in order. Pictures are decoded on several threads."""
        if isinstance(items, str | bytes | os.PathLike):
            raise TypeError(
                'map: needs several items, such as sorted(Path("photos").glob("*.jpg"))'
            )
        if batch_size < 1:
            raise ValueError(f"map: batch_size must be a positive integer, got {batch_size!r}")
        if not self._shape or None in self._shape:
            batch_size = 1  # the items may differ in shape
        workers = thread_count() if self.recipe.value_range else 1
        prepared = iter(data.generator(lambda: items).map(self.prepare, workers))
        while batch := list(itertools.islice(prepared, batch_size)):
            yield from map(self._labelled, self.scores(np.stack(batch)))

    def prepare(self, item: Any) -> HostArray:
        """One item as an array, to be stacked for `run` or `scores`. Any thread may call it."""
        if self.recipe.columns:
            return encode_row(item, self.recipe.columns)
        if self.recipe.value_range:
            shape = [*self._shape[1:], self._shape[0]] if self._is_channels_first else self._shape
            height, width, channels = (*shape, 1)[:3]
            size = (height, width) if height and width else None
            channels = 3 if self.recipe.grey_weights or not channels else channels
            return read_picture(item, size, channels, self.recipe.crop)
        if isinstance(item, str | os.PathLike) and len(self._shape) < 2 and self._dtype != "string":
            raise ValueError(f"the model takes an array of shape {self._shape}, not a file or text")
        values = np.asarray(item)
        if values.dtype.kind != "f" and len(self._shape) > 1 and self._dtype == "float32":
            raise ValueError(
                "nothing says what range of pixel values the model expects: pass floats that are "
                'ready for it, or add to metadata.json what 0 and 255 become: "valueRange": [0, 1]'
            )
        return values

    def run(self, batch: HostArray) -> Any:
        """What the model's `predict` gives for a stack of prepared items."""
        if not self.recipe.value_range:
            return self.model.predict(batch)
        low, high = self.recipe.value_range
        values = batch.astype(np.float32)
        if self.recipe.grey_weights:
            values = values @ np.array(self.recipe.grey_weights, np.float32)[:, np.newaxis]
        values *= (high - low) / 255
        values += low
        if self._dtype == "int32":
            values = values.round().astype(np.int32)
        if self._is_channels_first:
            values = np.moveaxis(values, -1, 1)
        return self.model.predict(values[..., 0] if len(self._shape) == 2 else values)

    def scores(self, batch: HostArray) -> HostArray:
        """The scores, or the quantities, for a stack of prepared items: a row for each."""
        if len(self.model.outputs) != 1:
            raise ValueError(f"scores need a model with one output, got {len(self.model.outputs)}")
        parts = np.split(batch, len(batch)) if self._batch_size == 1 else [batch]
        outputs = np.concatenate([_only(self.run(part)).reshape(len(part), -1) for part in parts])
        if self._is_one_score_for_two(outputs.shape[1:]) and np.all(
            (outputs >= 0) & (outputs <= 1)
        ):
            outputs = np.hstack([1 - outputs, outputs])
        if self.labels:
            _check_width(len(self.labels), outputs.shape[1:], "labels")
        if not self.recipe.targets:
            return outputs
        ends = [t.bounds or (0, 1) for t in self.recipe.targets for _ in range(t.width)]
        low, high = np.transpose(ends)
        return np.asarray(outputs * (high - low) + low)

    def _is_one_score_for_two(self, widths: Iterable[int | None]) -> bool:
        """As from a sigmoid, which gives the second label's."""
        return len(self.labels) == 2 and not self.recipe.targets and set(widths) == {1}

    def _labelled(self, scores: HostArray) -> dict[str, float]:
        names = self.labels or map(str, range(len(scores)))
        # Two classes may have been given the same name.
        totals: defaultdict[str, float] = defaultdict(float)
        for name, score in zip(names, scores.tolist(), strict=True):
            totals[name] += score
        if self.recipe.targets:
            return dict(totals)
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    def __repr__(self) -> str:
        return f"Pipeline({self.model!r}, {len(self.labels)} labels)"


def _only(outputs: Any) -> HostArray:
    """A graph model with structured outputs gives even a single one in a dict."""
    return np.asarray(next(iter(outputs.values())) if isinstance(outputs, dict) else outputs)


def _check_width(count: int, shape: Iterable[int | None], what: str) -> None:
    width = math.prod(size or 0 for size in shape)
    if width and width != count:
        raise ValueError(f"the model needs {width} {what}, but its description has {count}")
