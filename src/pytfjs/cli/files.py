"""From the files, folders and globs of a command line to a list of files."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class File(NamedTuple):
    # As the user would write it.
    name: str
    path: str
    # Its place in the folder that it was found in, which a picture made from it keeps.
    relative: str

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1].lower()

    def absolute(self) -> File:
        return self._replace(path=os.path.abspath(self.path))


def find_files(
    arguments: Sequence[str], is_wanted: Callable[[File], bool], output: Path | None
) -> tuple[list[File], list[File]]:
    """The files to read, and the others that the folders hold.

    A name that matches nothing stays in the list, to be reported like any unreadable file.
    """
    files: list[File] = []
    skipped: list[File] = []
    for argument in arguments:
        # Windows shells expand no globs, and no shell takes ten million arguments.
        matches = [] if os.path.exists(argument) else glob.glob(argument, recursive=True)
        for name in sorted(matches, key=_natural) or [argument]:
            if not os.path.isdir(name):
                files.append(File(name, name, os.path.basename(name)))
            elif "**" not in argument or not matches:  # `**` has listed the folder's files too
                for file in _walk(name, "", _place_in(name, output)):
                    (files if not file.relative or is_wanted(file) else skipped).append(file)
    return files, skipped


def _place_in(folder: str, output: Path | None) -> str | None:
    root = Path(folder).resolve()
    if output is None or not output.resolve().is_relative_to(root):
        return None
    return str(output.resolve().relative_to(root))


def _walk(folder: str, prefix: str, output: str | None) -> Iterator[File]:
    """All but hidden files and what an earlier run of the same command wrote."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: _natural(entry.name))
    except OSError:
        yield File(folder, folder, "")  # reading it fails too, and reports the cause
        return
    for entry in entries:
        relative = prefix + entry.name
        if entry.name.startswith(".") or relative == output:
            continue
        # The entry knows what it is, unless it is a link.
        if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
            yield File(entry.path, entry.path, relative)
        elif not (entry.is_symlink() and _leads_back(entry, relative.count(os.sep) + 1)):
            yield from _walk(entry.path, relative + os.sep, output)


def _leads_back(entry: os.DirEntry[str], depth: int) -> bool:
    """Whether it is a link to a folder that the walk is within, so that it would never end."""
    target, walked = Path(entry).resolve(), Path(entry).parents[:depth]
    return any(folder.resolve().is_relative_to(target) for folder in walked)


def _natural(name: str) -> str:
    """A key by which 2.jpg comes before 10.jpg."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()) + "\0" + name
