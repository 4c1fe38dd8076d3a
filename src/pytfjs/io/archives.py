"""Models in a zip, or in any other set of named files."""

from __future__ import annotations

import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from typing import cast

from pytfjs.core.errors import ModelError
from pytfjs.io.bounds import limits
from pytfjs.io.files import Location, MissingFile, StoredFile, blaming, find_model
from pytfjs.io.printing import printable

# Up to this size, a zip may unpack at any ratio: weights that are all zero compress 1000-fold.
HARMLESS_BYTES = 64 << 20
# What `zipfile` raises for damage, a password, or a feature that it lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


class InArchive(Location):
    def __init__(self, files: Mapping[str, Callable[[], StoredFile]], name: str) -> None:
        self._name = name
        # Old Windows tools write backslashes into a zip.
        self._files = {posixpath.normpath(p.replace("\\", "/")): f for p, f in files.items()}
        path = find_model(self._files, name)
        self._folder, self.main_name = posixpath.split(path)
        self.main = self._files[path]()

    def beside(self, path: str) -> StoredFile:
        path = posixpath.normpath(posixpath.join(self._folder, path))
        if path not in self._files:
            raise MissingFile(f"{self._name}/{path}: No such file")
        return self._files[path]()


@contextmanager
def open_zip(file: StoredFile) -> Iterator[Location]:
    """Nothing is unpacked to disk, so the names in the zip can do no harm."""
    try:
        with blaming(file.name), file.open() as stream, zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            unpacked = sum(entry.file_size for entry in entries)
            if unpacked > HARMLESS_BYTES:
                subject = f"{file.name}: the ratio of unpacked to packed size"
                limits.check("zip_ratio", unpacked // file.size, subject)
            members = {e.filename: partial(_member, archive, e, file.name) for e in entries}
            yield InArchive(members, file.name)
    except ModelError:
        raise
    except _DAMAGE as error:
        raise ModelError(f"{file.name}: the zip cannot be read: {error}") from error


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, zip_name: str) -> StoredFile:
    name = f"{zip_name}/{printable(entry.filename)}"
    # `zipfile` does not bound the output of its other decompressors.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ModelError(f"{name}: compressed by another method than deflate; unpack it first")
    if entry.flag_bits & 1:
        raise ModelError(f"{name}: protected by a password; unpack it first")
    return StoredFile(name, entry.file_size, lambda: cast(BufferedIOBase, archive.open(entry)))
