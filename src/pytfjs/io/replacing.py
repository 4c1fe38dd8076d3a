"""Changing files on disk so that a crash at any moment leaves the old state or the new."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from pytfjs.core.errors import ModelError
from pytfjs.io.artifacts import side_file_names
from pytfjs.io.files import parse_json, read_text_file
from pytfjs.io.folders import OnDisk, stored_file
from pytfjs.io.manifest import Group
from pytfjs.io.reading import read_document

# A manifest can name any file, so one that does not look like a shard is never deleted.
_SHARD = re.compile(r".*(\.bin|shard\d+(of\d+)?)")
# The keys by which a side file describes a model's inputs or outputs.
_DESCRIPTION = re.compile(rb'"(labels|wordLabels|valueRange|outputs)"')


def replace_file(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    with _staging(path.parent) as staging:
        with _durable(staging / path.name) as stream:
            write(stream)
        _publish(staging, [path.name])


def replace_model(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Put a model's files in place. Renaming its JSON file, `path`, is the moment of change."""
    with _one_at_a_time(path.parent):
        old = _manifest_of(path)
        names = _write_model(path, files)
        # The model is saved, so a failure to tidy up is no error.
        with suppress(OSError, ModelError):
            if old:
                _tidy_up(path, old, names)


def _write_model(path: Path, files: Iterable[tuple[str, bytes]]) -> list[str]:
    side_files, names = side_file_names(path.name).values(), []
    with _staging(path.parent) as staging:
        for name, content in files:
            if name in side_files and not path.exists():
                _refuse_other_content(path.parent / name, content)
            with _durable(staging / name) as stream:
                stream.write(content)
            names.append(name)
        _publish(staging, [name for name in names if name != path.name])
        _publish(staging, [path.name])
    return names


def _tidy_up(path: Path, old: list[Group], written: list[str]) -> None:
    left = [path.parent / n for n in side_file_names(path.name).values() if n not in written]
    if (stale := list(filter(_is_description, left))) and _is_other_network(path, old):
        _set_aside(stale)
    _delete_unused([path.parent / shard for group in old for shard in group.paths], path.parent)


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Otherwise one save could delete an old shard that another is about to name again."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        # Windows and some network file systems cannot lock a folder.
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = stack.enter_context(_opened_folder(folder))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child shares it
        yield


@contextmanager
def _opened_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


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
    with suppress(OSError), _opened_folder(staging.parent) as descriptor:
        os.fsync(descriptor)


def _manifest_of(path: Path) -> list[Group]:
    """That of the model that is about to be replaced. Other JSON is refused, not replaced."""
    try:
        return read_document(OnDisk(path))[1]
    except ModelError:
        if _is_other_json(path):
            raise _not_ours(path) from None
        return []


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


def _is_description(path: Path) -> bool:
    return path.is_file() and bool(_DESCRIPTION.search(read_text_file(stored_file(path))))


def _is_other_network(path: Path, old: list[Group]) -> bool:
    """Training changes no weight's shape, so labels written for a model still fit after it."""
    before, after = (
        sorted(spec.shape for group in groups for spec in group.specs if not spec.group)
        for groups in (old, _manifest_of(path))
    )
    return before != after


def _set_aside(side_files: list[Path]) -> None:
    for path in side_files:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
        kept = path.replace(path.with_name(f"{path.name}.{digest}.old"))
        message = f"{path} described the model that was saved over, so it is now {kept.name}"
        warnings.warn(message, stacklevel=2)


def _delete_unused(shards: list[Path], folder: Path) -> None:
    # A hand-repaired or renamed copy of the old JSON still needs its shards.
    documents = [read_text_file(stored_file(path)) for path in folder.glob("*.json*")]
    for shard in shards:
        is_inside = shard.parent.resolve().is_relative_to(folder.resolve())
        is_used = any(shard.name.encode() in document for document in documents)
        if _SHARD.fullmatch(shard.name) and is_inside and not is_used:
            shard.unlink(missing_ok=True)
