"""Finding a model's files in whatever the caller passed."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any, TypeAlias

from pytfjs.core.errors import ModelError
from pytfjs.io.artifacts import ModelArtifacts
from pytfjs.io.files import ZIP_MAGIC, Location, MissingFile, StoredFile, in_memory
from pytfjs.io.folders import OnDisk, local_path
from pytfjs.io.handlers import Http, is_url

Source: TypeAlias = (
    str | os.PathLike[str] | Http | ModelArtifacts | Mapping[str, Any] | bytes | IO[bytes]
)

MEMORY = "<memory>"


def with_options(source: Source, options: Mapping[str, Any]) -> Source:
    """A loader's keyword arguments, which are those of `tf.io.http`, applied to its source."""
    if not options:
        return source
    if not (isinstance(source, str) and is_url(source)):
        raise TypeError(f"only a model's URL takes options, such as {', '.join(options)}")
    return Http(source, **options)


@contextmanager
def locate(source: Source) -> Iterator[Location]:
    # Zips and URLs are imported when met, since a plain model should not wait for their libraries.
    with ExitStack() as stack:
        if isinstance(source, str) and is_url(source):
            source = Http(source)
        if isinstance(source, Http):
            from pytfjs.io.remote import open_remote

            location = stack.enter_context(open_remote(source))
        elif isinstance(source, str | os.PathLike):
            location = OnDisk(local_path(source))
        else:
            location = _in_memory(source)
        if location.main.start(len(ZIP_MAGIC)) == ZIP_MAGIC:
            from pytfjs.io.archives import open_zip

            location = stack.enter_context(open_zip(location.main))
        yield location


class _Alone(Location):
    """A zip, or the JSON of a model without weights."""

    def __init__(self, content: bytes) -> None:
        self.main, self.main_name = in_memory(MEMORY, content), "model.json"

    def beside(self, path: str) -> StoredFile:
        raise MissingFile(f"{MEMORY}: needs the file {path!r}, so pass a dict of files by name")


def _in_memory(source: object) -> Location:
    from pytfjs.io.archives import InArchive

    if hasattr(source, "read"):
        source = _as_bytes(source.read(), "model.json")
    if isinstance(source, bytes | bytearray | memoryview):
        return _Alone(bytes(source))
    if not isinstance(source, Mapping):
        raise TypeError(
            "a model's source is a path, a URL, the bytes of a zip, a dict of files by name or "
            f"tf.io.from_memory(...), got {type(source).__name__}"
        )
    if "modelTopology" in source:
        return _Alone(_as_bytes(dict(source), "model.json"))
    files = {
        name: partial(in_memory, f"{MEMORY}/{name}", _as_bytes(content, name))
        for name, content in source.items()
    }
    return InArchive(files, MEMORY)


def _as_bytes(content: Any, name: str) -> bytes:
    """A file's content, given as bytes, as text, or as the JSON that it holds."""
    if isinstance(content, dict | list):
        try:
            content = json.dumps(content)
        except (TypeError, ValueError, RecursionError) as error:
            raise ModelError(f"{MEMORY}/{name}: not JSON: {error}") from error
    if isinstance(content, str):
        return content.encode()
    return content if isinstance(content, bytes) else memoryview(content).tobytes()
