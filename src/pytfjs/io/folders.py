"""Models in the file system."""

from __future__ import annotations

import os
import re
import stat
from functools import partial
from pathlib import Path

from pytfjs.core.errors import ModelError
from pytfjs.io.files import Location, StoredFile, blaming, find_model


def local_path(name: str | os.PathLike[str]) -> Path:
    """Also takes tfjs-node's `file://` form, in which the rest is a plain path."""
    path = os.fspath(name).removeprefix("file://")
    # Saving to a browser's downloads://name would otherwise make a folder called "downloads:".
    if scheme := re.match(r"\w{2,}://", path):
        raise ValueError(f"{scheme[0]} is not supported: give a path or an http(s) URL")
    return Path(os.path.expanduser(path))


class OnDisk(Location):
    def __init__(self, path: Path) -> None:
        self._path = path = _model_in(path) if os.path.isdir(path) else path
        self._version = _version(path)
        self.main, self.main_name = stored_file(path), path.name

    def is_replaced(self) -> bool:
        return _version(self._path) != self._version

    def beside(self, path: str) -> StoredFile:
        folder = self._path.parent
        file, real = stored_file(folder / path), (folder / path).resolve()
        # A model hub's cache links every file, the JSON too, into one folder of blobs.
        if real.is_relative_to(folder.resolve()) or real.parent == self._path.resolve().parent:
            return file
        raise ModelError(f"{file.name}: a link that leads out of the model's folder")


def stored_file(path: Path) -> StoredFile:
    with blaming(str(path)):
        status = path.stat()
    # Reading a pipe or a device might never end.
    if not stat.S_ISREG(status.st_mode):
        raise ModelError(f"{path}: not a regular file")
    return StoredFile(str(path), status.st_size, lambda: path.open("rb"))


def _version(path: Path) -> tuple[int, ...]:
    with blaming(str(path)):
        status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def _model_in(folder: Path) -> Path:
    if os.path.lexists(folder / "model.json"):
        return folder / "model.json"
    with blaming(str(folder)):
        # Unpacking a zip often leaves the model one folder down.
        paths = [*folder.iterdir(), *folder.glob("[!.]*/*.[jJ][sS][oO][nN]")]
        files = {
            path.relative_to(folder).as_posix(): partial(stored_file, path)
            for path in paths
            if os.path.isfile(path)
        }
    return folder / find_model(files, str(folder))
