"""Compiled code on disk. Any failure here only means compiling again."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from pytfjs.core.graph import Graph, all_nodes, structure_of

MAX_BYTES = 256 * 2**20
_DIGEST_BYTES = 32
# Trimming lists the whole folder, so it happens about once in this many bytes written.
_BYTES_BETWEEN_TRIMS = MAX_BYTES // 32


def cache_folder() -> Path:
    chosen = os.environ.get("PYTFJS_CACHE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("pytfjs", appauthor=False)


def cached_bytes(key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` gave for this key before, or gives now. The key names all that it depends on."""
    name = hashlib.sha256(key.encode()).hexdigest()
    try:
        path = cache_folder() / "code" / name
    except RuntimeError:  # the user has no home
        return build()
    with suppress(OSError):
        _check_private(path.parent)
        entry = path.read_bytes()
        if entry[:_DIGEST_BYTES] == _digest(name, entry[_DIGEST_BYTES:]):
            return entry[_DIGEST_BYTES:]
    content = build()
    with suppress(OSError):
        _write(path, _digest(name, content) + content)
        if int(name, 16) % _BYTES_BETWEEN_TRIMS < len(content):
            trim(path.parent, MAX_BYTES)
    return content


def graph_identity(graph: Graph, backend_source: Path) -> str | None:
    """Text that differs wherever a backend's code for a graph may; None if a user's kernel may."""
    if not all(node.kernel.is_built_in for node in all_nodes(graph)):
        return None
    return f"{_source_digest(backend_source)} {structure_of(graph)}"


@cache
def _source_digest(backend_source: Path) -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(f"{sys.version} {np.__version__}".encode())
    for folder in (package / "core", package / "compiler", package / "kernels", backend_source):
        for file in sorted([*folder.rglob("*.py"), *folder.rglob("*.ll")]):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _check_private(folder: Path) -> None:
    """Entries are run as machine code, so nobody else may be able to put one there."""
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        raise PermissionError(folder)


def _write(path: Path, entry: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _check_private(path.parent)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(entry)
    os.replace(file.name, path)


def trim(folder: Path, limit: int) -> None:
    """Delete the entries that were used longest ago until the rest fit the limit."""
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another process got there first
            entries.append((path.stat(), path))
    total = sum(status.st_size for status, _ in entries)
    for status, path in sorted(entries, key=lambda entry: entry[0].st_atime):
        if total <= limit:
            break
        path.unlink(missing_ok=True)
        total -= status.st_size
