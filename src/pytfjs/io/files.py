"""The files of a model, wherever they are kept, and the JSON in them."""

from __future__ import annotations

import gc
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from typing import Any, NamedTuple

from pytfjs.core.errors import ModelError
from pytfjs.io.bounds import limits

ZIP_MAGIC = b"PK"
_OTHER_MODELS = (".h5", ".tflite", ".pb")
_WEB_PAGE_STARTS = (b"<!doctype", b"<html")
_IMPOSTORS = {
    b"version https://git-lfs": "it is a Git LFS pointer: run `git lfs pull`",
    **dict.fromkeys(_WEB_PAGE_STARTS, "it is a web page, not the file itself"),
    b"\x1f\x8b\x08": "it is a gzip or .tar.gz archive: unpack it first",
    b"\x89hdf": "it is a Keras .h5 file, which `pytfjs convert` turns into a TF.js model",
}


class MissingFile(ModelError):
    """There is no such file, as opposed to one that could not be read."""


class StoredFile(NamedTuple):
    name: str
    size: int
    open: Callable[[], BufferedIOBase]

    def start(self, count: int) -> bytes:
        with blaming(self.name), self.open() as stream:
            return stream.read(count)


def in_memory(name: str, content: bytes) -> StoredFile:
    return StoredFile(name, len(content), lambda: BytesIO(content))


class Location(ABC):
    """A model's JSON file, and the way to the files that it names."""

    main: StoredFile
    main_name: str
    """Without its folder."""

    @abstractmethod
    def beside(self, path: str) -> StoredFile:
        """The file at a path that the manifest's parser has accepted, or a ModelError."""

    def is_replaced(self) -> bool:
        """Whether another model has taken this one's place since it was found."""
        return False

    def shards(self, paths: Sequence[str], expected_bytes: int | None) -> list[StoredFile]:
        """`expected_bytes` is their total size, where the manifest tells it."""
        # A query means something only to a server.
        shards = [self.beside(path.partition("?")[0]) for path in paths]
        refuse_repeats([shard.name for shard in shards])
        return shards


def refuse_repeats(shards: Sequence[str]) -> None:
    """One small shard, listed again and again, could stand for any amount of weights."""
    for name, count in Counter(shards).most_common(1):
        if count > 1:
            raise ModelError(f"{name}: the manifest lists this shard {count} times")


def find_model(files: Mapping[str, Callable[[], StoredFile]], place: str) -> str:
    """Of these relative paths, the outermost JSON file that is a model."""
    # A Mac adds a hidden twin of each file to a zip.
    visible = [path for path in files if "/._" not in f"/{path}"]
    paths = [path for path in visible if path.lower().endswith(".json")]
    for depth in sorted({path.count("/") for path in paths}):
        level = sorted(path for path in paths if path.count("/") == depth)
        found = [path for path in level if f"/{path}".endswith("/model.json")]
        found = found or [path for path in level if _mentions_a_model(files[path]())]
        if len(found) > 1:
            raise ModelError(f"{place}: holds several models, so name one: {found[:10]}")
        if found:
            return found[0]
    cause = "holds no model.json, nor another JSON file that is a TF.js model"
    # Teachable Machine offers such exports beside the right one.
    if others := [path for path in visible if path.lower().endswith(_OTHER_MODELS)]:
        cause += f"; {others[0]!r} is for another runtime, so export the model for TensorFlow.js"
    raise ModelError(f"{place}: {cause}")


def _mentions_a_model(file: StoredFile) -> bool:
    content = file.start(min(file.size, limits.json_bytes))
    return b'"modelTopology"' in content or (b'"paths"' in content and b'"weights"' in content)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Report a failure of the system to reach or read a file as a fault of that file."""
    try:
        yield
    except OSError as error:
        kind = MissingFile if isinstance(error, FileNotFoundError) else ModelError
        raise kind(f"{name}: {error.strerror or error}") from error


def read_text_file(file: StoredFile) -> bytes:
    limits.check("json_bytes", file.size, f"{file.name}: the size in bytes")
    return file.start(file.size)


def parse_json(content: bytes, name: str) -> Any:
    try:
        document = json.loads(content)
    except RecursionError:
        raise ModelError(f"{name}: the JSON is nested too deeply") from None
    except ValueError as error:
        raise ModelError(f"{name}: not valid JSON ({error}){impostor(content)}") from None
    limits.check("json_depth", _depth(document), f"{name}: the depth of the JSON")
    return document


def impostor(content: bytes) -> str:
    """A remark on what is commonly downloaded in place of a model's file."""
    remarks = (remark for mark, remark in _IMPOSTORS.items() if _opening(content).startswith(mark))
    return next((f"; {remark}" for remark in remarks), "")


def is_web_page(content: bytes) -> bool:
    return _opening(content).startswith(_WEB_PAGE_STARTS)


def _opening(content: bytes) -> bytes:
    return content[:100].lstrip().lower()


def _depth(document: Any) -> int:
    # The collector lists a whole level's children in one call, far faster than a loop would.
    level, depth = [document], 0
    while level := gc.get_referents(*level):
        depth += 1
    return depth
