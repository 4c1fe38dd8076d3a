"""Models in the file system."""

from __future__ import annotations

import stat
from functools import partial
from pathlib import Path

from pytfjs.core.errors import ModelError
from pytfjs.io.files import Location, StoredFile, blaming


def locate_on_disk(path: Path) -> Location:
    with blaming(str(path)):
        if path.is_dir():
            path = path / "model.json"
    return Location(stored_file(path), partial(_beside, path))


def stored_file(path: Path) -> StoredFile:
    with blaming(str(path)):
        status = path.stat()
    # Reading a pipe or a device might never end.
    if not stat.S_ISREG(status.st_mode):
        raise ModelError(f"{path}: not a regular file")
    return StoredFile(str(path), status.st_size, lambda: path.open("rb"))


def _beside(main: Path, relative: str) -> StoredFile:
    path = main.parent / relative
    file, real = stored_file(path), path.resolve()
    # A model hub's cache links every file, the JSON too, into one folder of blobs.
    if not real.is_relative_to(main.parent.resolve()) and real.parent != main.resolve().parent:
        raise ModelError(f"{path}: a link that leads out of the model's folder")
    return file
