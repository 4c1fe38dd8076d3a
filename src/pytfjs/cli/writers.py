"""The forms in which `predict` gives its results."""

from __future__ import annotations

import csv
import json
import math
import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from rich.cells import cell_len

import pytfjs as tf
from pytfjs.cli.files import File
from pytfjs.cli.outcomes import Array, Ranking, Result
from pytfjs.io.printing import printable

_VALUES_SHOWN = 6
_WIDEST_COLUMN = 48
_ROW_WIDTH = len(":999")


def write_table(
    results: Iterable[Result], stream: IO[str], ranking: Ranking | None, files: Sequence[File]
) -> None:
    """Lines go out as they come, so the columns' widths are settled beforehand."""
    width = _width_of(file.name for file in files)
    label_width = _width_of(ranking.labels) if ranking else 0
    for origin, outputs in results:
        if ranking:
            pairs = ranking.best(outputs)
            cells = [f"{_padded(label, label_width)} {score:.4f}" for label, score in pairs]
        else:
            cells = [printable(f"{name} {_glance(y)}") for name, y in outputs.items()]
        place = _padded(str(origin), width if origin.row is None else width + _ROW_WIDTH)
        stream.write("   ".join([place, *cells]) + "\n")


def _width_of(texts: Iterable[str]) -> int:
    return min(max((cell_len(printable(text)) for text in texts), default=0), _WIDEST_COLUMN)


def _padded(text: str, width: int) -> str:
    shown = printable(text)
    return shown + " " * (width - cell_len(shown))


def _glance(y: Array) -> str:
    if y.size <= _VALUES_SHOWN or y.dtype.kind not in "fi":
        values = _plain(y.ravel()[:_VALUES_SHOWN])
        shown = ", ".join(f"{v:.5g}" if isinstance(v, float) else str(v) for v in values)
        return f"[{shown}, ...]" if y.size > _VALUES_SHOWN else f"[{shown}]"
    place = f" (at {y.argmax()})" if y.ndim == 1 else ""
    return f"{y.dtype}{list(y.shape)} from {y.min():.5g} to {y.max():.5g}{place}"


def _plain(y: Array) -> Any:
    """Nested lists of Python values, in which a float32 has no more digits than it needs."""
    if y.dtype == np.float32:
        return y.astype(np.dtypes.StringDType()).astype(np.float64).tolist()
    if y.dtype.kind in "Oc":
        return _as_text(y).tolist()
    return y.tolist()


def _as_text(y: Array) -> Array:
    texts = [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in y.flat]
    return np.array(texts, str).reshape(y.shape)


def write_json_lines(results: Iterable[Result], stream: IO[str], ranking: Ranking | None) -> None:
    for (file, row), outputs in results:
        record: dict[str, Any] = {"file": file.name} | ({} if row is None else {"row": row})
        if ranking:
            pairs = ranking.best(outputs)
            record["top"] = [{"label": label, "score": _for_json(s)} for label, s in pairs]
        else:
            record["outputs"] = {name: _for_json(y) for name, y in outputs.items()}
        stream.write(json.dumps(record) + "\n")


def _for_json(y: Array) -> Any:
    """JSON has no NaN or infinity, so they are null, as in JavaScript."""
    if y.ndim == 0 and y.dtype == np.float32:
        return float(str(y)) if math.isfinite(y) else None
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        return np.where(np.isfinite(y), np.array(_plain(y), object), np.array(None)).tolist()
    return _plain(y)


def write_csv(results: Iterable[Result], stream: IO[str], ranking: Ranking | None) -> None:
    writer, shapes = csv.writer(stream, lineterminator="\n"), None
    for origin, outputs in results:
        if ranking:
            cells = [c for label, score in ranking.best(outputs) for c in (_inert(label), score)]
        else:
            values = (value for y in outputs.values() for value in _plain(y.ravel()))
            cells = [_inert(value) if isinstance(value, str) else value for value in values]
        if shapes is None:
            shapes = [y.shape for y in outputs.values()]
            names = _ranked_columns(len(cells) // 2) if ranking else _value_columns(outputs)
            writer.writerow(["file", "row", *map(_inert, names)])
        elif shapes != [y.shape for y in outputs.values()]:
            raise ValueError(
                f"{origin}: its outputs have other shapes than the first's, so they do not fit "
                "the same columns; write JSON Lines or .npz"
            )
        writer.writerow([_inert(origin.file.name), origin.row, *cells])


def _ranked_columns(count: int) -> list[str]:
    endings = ["", *(f"_{place}" for place in range(2, count + 1))]
    return [name + ending for ending in endings for name in ("label", "score")]


def _value_columns(outputs: dict[str, Array]) -> Iterator[str]:
    for name, y in outputs.items():
        yield from [name] if y.size == 1 else (f"{name}_{i}" for i in range(y.size))


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    shown = printable(text)
    return f"'{shown}" if shown.lstrip().startswith(("=", "+", "-", "@")) else shown


def write_npz(results: Iterable[Result], stream: IO[bytes], labels: Sequence[str]) -> None:
    files, rows, columns = [], [], defaultdict(list)
    for (file, row), outputs in results:
        files.append(file.name)
        rows.append(-1 if row is None else row)
        for name, y in outputs.items():
            columns[name].append(_as_text(y) if y.dtype == object else y)
    arrays = {"file": np.array(files, str), "row": np.array(rows, np.int64)}
    if labels:
        arrays["labels"] = np.array(labels, str)
    for name, values in columns.items():
        key = f"output_{name}" if name in arrays else name
        if len({y.shape for y in values}) == 1:
            arrays[key] = np.stack(values)
        else:
            arrays |= {f"{key}/{position}": y for position, y in enumerate(values)}
    # `np.savez` takes the names as keywords, among which `file` is its own.
    with zipfile.ZipFile(stream, "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def write_pictures(
    results: Iterable[Result], folder: Path, value_range: tuple[float, float]
) -> None:
    taken: set[str] = set()
    for (file, row), outputs in results:
        stem = os.path.splitext(file.relative)[0] + ("" if row is None else f"-{row}")
        name, copies = stem, 1
        while name.casefold() in taken:  # cat.jpg beside cat.png, or a cat.jpg in two folders
            copies += 1
            name = f"{stem}-{copies}"
        taken.add(name.casefold())
        path, content = folder / f"{name}.png", tf.io.encode_png(_as_pixels(outputs, value_range))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def write_picture(
    results: Iterable[Result], stream: IO[bytes], form: str, value_range: tuple[float, float]
) -> None:
    encode = tf.io.encode_png if form == "png" else tf.io.encode_jpeg
    for position, (_, outputs) in enumerate(results):
        if position:
            raise ValueError("there are several pictures to write: give --output a folder")
        stream.write(encode(_as_pixels(outputs, value_range)))


def _as_pixels(outputs: dict[str, Array], value_range: tuple[float, float]) -> Array:
    pictures = [y for y in outputs.values() if y.ndim == 3 and y.shape[2] in (1, 3, 4)]
    if len(pictures) != 1:
        shapes = ", ".join(f"{name} {list(y.shape)}" for name, y in outputs.items())
        raise ValueError(
            f"writing pictures needs exactly one output of height x width x channels, and the "
            f"model gives {shapes}; for values, let --output end in .jsonl, .csv or .npz"
        )
    low, high = value_range
    scaled = np.nan_to_num((pictures[0] - np.float32(low)) * np.float32(255 / (high - low)))
    return np.asarray(scaled.clip(0, 255).round(), np.uint8)
