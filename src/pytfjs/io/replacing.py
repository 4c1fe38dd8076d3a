"""Changing files on disk so that a crash at any moment leaves the old state or the new."""

from __future__ import annotations

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pytfjs.core.errors import ModelError
from pytfjs.io.artifacts import side_file_names
from pytfjs.io.files import parse_json, read_text_file
from pytfjs.io.folders import OnDisk, stored_file
from pytfjs.io.reading import read_document

# A manifest can name any file, so one that does not look like a shard is never deleted.
_SHARD = re.compile(r".*(\.bin|shard\d+(of\d+)?)")


def replace_file(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    with _staging(path.parent) as staging:
        with _durable(staging / path.name) as stream:
            write(stream)
        _publish(staging, [path.name])


def replace_model(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Put a model's files in place. Renaming its JSON file, `path`, is the moment of change."""
    old_shards = _shards_of(path)
    side_files = side_file_names(path.name).values()
    with _staging(path.parent) as staging:
        names = []
        for name, content in files:
            if name in side_files and not path.exists():
                _refuse_other_content(path.parent / name, content)
            with _durable(staging / name) as stream:
                stream.write(content)
            names.append(name)
        _publish(staging, [name for name in names if name != path.name])
        _publish(staging, [path.name])
    # The model is saved; a shard that cannot be deleted only takes room.
    with suppress(OSError, ModelError):
        if old_shards:
            _delete_unused(old_shards, path.parent)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    # Within the folder, since a rename is atomic only on one file system.
    staging = Path(tempfile.mkdtemp(prefix=".saving-", dir=folder))
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def _publish(staging: Path, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            shutil.copymode(staging.parent / name, staging / name)
        os.replace(staging / name, staging.parent / name)
    # Windows and some network file systems cannot flush a folder.
    with suppress(OSError):
        descriptor = os.open(staging.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _shards_of(path: Path) -> list[Path]:
    """Those of the model that is about to be replaced. Other JSON is refused, not replaced."""
    try:
        _, groups = read_document(OnDisk(path))
    except ModelError:
        if _is_other_json(path):
            raise _not_ours(path) from None
        return []
    return [path.parent / shard for group in groups for shard in group.paths]


def _is_other_json(path: Path) -> bool:
    try:
        document = parse_json(read_text_file(stored_file(path)), path.name)
    except ModelError:
        return False
    return bool(document) and not (isinstance(document, dict) and "modelTopology" in document)


def _refuse_other_content(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise _not_ours(path)


def _not_ours(path: Path) -> FileExistsError:
    return FileExistsError(errno.EEXIST, "Not part of a model, so it is not replaced", str(path))


def _delete_unused(shards: list[Path], folder: Path) -> None:
    # A hand-repaired or renamed copy of the old JSON still needs its shards.
    documents = [read_text_file(stored_file(path)) for path in folder.glob("*.json*")]
    for shard in shards:
        is_inside = shard.parent.resolve().is_relative_to(folder.resolve())
        is_used = any(shard.name.encode() in document for document in documents)
        if _SHARD.fullmatch(shard.name) and is_inside and not is_used:
            shard.unlink(missing_ok=True)
