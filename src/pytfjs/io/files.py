"""A file of a model, wherever it is kept, and the JSON in it."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import Any, NamedTuple

from pytfjs.core.errors import ModelError
from pytfjs.io.bounds import limits


class StoredFile(NamedTuple):
    name: str
    size: int
    open: Callable[[], BufferedIOBase]


class Location(NamedTuple):
    """A model's JSON file, and the way to the files that it names."""

    main: StoredFile
    beside: Callable[[str], StoredFile]


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Report a failure of the system to reach or read a file as a fault of that file."""
    try:
        yield
    except OSError as error:
        raise ModelError(f"{name}: {error.strerror or error}") from error


def read_json(file: StoredFile) -> Any:
    limits.check("json_bytes", file.size, f"{file.name}: the size in bytes")
    with blaming(file.name), file.open() as stream:
        content = stream.read(file.size)
    try:
        document = json.loads(content)
    except RecursionError:
        raise ModelError(f"{file.name}: the JSON is nested too deeply") from None
    except ValueError as error:
        raise ModelError(f"{file.name}: not valid JSON ({error}){impostor(content)}") from None
    limits.check("json_depth", _depth(document), f"{file.name}: the depth of the JSON")
    return document


def impostor(start: bytes) -> str:
    """A remark on the two things that are commonly downloaded in place of a model's file."""
    if start.startswith(b"version https://git-lfs"):
        return "; it is a Git LFS pointer: run `git lfs pull`"
    if start[:100].lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "; it is a web page, not the file itself"
    return ""


def _depth(document: Any) -> int:
    # The collector lists a whole level's children in one call, ten times faster than a loop.
    level, depth = [document], 0
    while level := gc.get_referents(*level):
        depth += 1
    return depth
