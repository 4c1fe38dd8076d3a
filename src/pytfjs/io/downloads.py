"""Downloads, kept on disk for the next load and for when the server cannot be reached."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

from pytfjs.compiler.disk_cache import cache_folder, trim
from pytfjs.io.bounds import limits
from pytfjs.io.handlers import Http, shown

# Told the size of each piece of a file as it arrives; it may raise to stop the download.
Meter = Callable[[int], None]
_TRY_LATER = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_MANY_REQUESTS)


class _Entry(NamedTuple):
    digest: str
    """Of the content, and so also the name of the file in the cache."""
    etag: str | None
    stamp: str | None
    """Its date and length, by which a server that gives no ETag tells versions apart."""


def origin(url: str | httpx.URL) -> tuple[str, str, int | None]:
    url = httpx.URL(url)
    return url.scheme, url.host, url.port


@contextmanager
def connect(source: Http) -> Iterator[httpx.Client]:
    def address(request: httpx.Request) -> None:
        # This also runs after a redirect, whose request has inherited the headers.
        if origin(request.url) == origin(source.url):
            request.headers.update(source.headers)
        else:
            for header in source.headers:
                request.headers.pop(header, None)

    hooks = {"request": [address]}
    with httpx.Client(follow_redirects=True, timeout=source.timeout, event_hooks=hooks) as client:
        yield client


@contextmanager
def as_os_error() -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise ConnectionError(f"cannot connect: {error}") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise OSError(f"the transfer failed: {error or type(error).__name__}") from None


def check_status(response: httpx.Response) -> None:
    if not response.is_success:
        status = response.status_code
        # Not only 404: a storage bucket answers 403 for a file that it lacks.
        is_absent = response.is_client_error and status not in _TRY_LATER
        kind = FileNotFoundError if is_absent else OSError
        raise kind(f"the server answered {status} {httpx.codes.get_reason_phrase(status)}")


class Downloads:
    """The files behind one source.

    Their index is written once all have arrived and been read, so that an offline load never
    mixes the files of two versions.
    """

    def __init__(self, source: Http, client: httpx.Client, folder: Path) -> None:
        self._client, self._folder = client, folder
        self._index = folder / f"{_digest(source.url, sorted(source.headers.items()))}.json"
        self._before: dict[str, _Entry] = {}
        with suppress(OSError, ValueError, TypeError):
            self._before = {
                key: _Entry(*rest) for key, *rest in json.loads(self._index.read_text())
            }
        self._now: dict[str, _Entry] = {}
        self._is_offline = False

    def fetch(self, url: str, meter: Meter) -> Path:
        """The file at a URL. Raises OSError."""
        key = _digest(url)
        entry = self._intact(self._before.get(key))
        if not self._is_offline:
            try:
                entry = self._download(url, entry, meter)
            except ConnectionError as error:
                if entry is None or self._now:
                    raise
                self._is_offline = True
                warnings.warn(f"{shown(url)}: {error}; using the last download", stacklevel=2)
        if entry is None:
            # The last download was whole, so what it lacks was not on the server either.
            kind = OSError if key in self._before else FileNotFoundError
            raise kind("cannot connect, and this file is not in the cache")
        self._now[key] = entry
        return self._folder / entry.digest

    def commit(self) -> None:
        with self._new_file() as path:
            path.write_text(json.dumps([[key, *entry] for key, entry in self._now.items()]))
            os.replace(path, self._index)

    def _intact(self, entry: _Entry | None) -> _Entry | None:
        with suppress(OSError):
            if entry and _file_digest(self._folder / entry.digest) == entry.digest:
                return entry
        return None

    def _download(self, url: str, cached: _Entry | None, meter: Meter) -> _Entry:
        # Not If-Modified-Since, by which an older model in this one's place would count as current.
        if cached and not cached.etag and cached.stamp and cached.stamp == self._stamp_of(url):
            return cached
        conditions = {"If-None-Match": cached.etag} if cached and cached.etag else {}
        with as_os_error(), self._client.stream("GET", url, headers=conditions) as response:
            if cached and response.status_code == httpx.codes.NOT_MODIFIED:
                return cached
            check_status(response)
            with self._new_file() as path:
                with path.open("wb") as file:
                    for piece in response.iter_bytes():
                        meter(len(piece))
                        file.write(piece)
                entry = _Entry(_file_digest(path), response.headers.get("etag"), _stamp(response))
                os.replace(path, self._folder / entry.digest)
        return entry

    def _stamp_of(self, url: str) -> str | None:
        with as_os_error():
            return _stamp(self._client.head(url))

    @contextmanager
    def _new_file(self) -> Iterator[Path]:
        descriptor, name = tempfile.mkstemp(suffix=".part", dir=self._folder)
        os.close(descriptor)
        try:
            yield Path(name)
        finally:
            Path(name).unlink(missing_ok=True)


@contextmanager
def open_downloads(source: Http) -> Iterator[Downloads]:
    with ExitStack() as stack:
        folder = _cache() or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        downloads = Downloads(source, stack.enter_context(connect(source)), folder)
        try:
            yield downloads
            # A failure here only means downloading again.
            with suppress(OSError):
                downloads.commit()
        finally:
            with suppress(OSError):
                trim(folder, limits.cache_bytes)


def _cache() -> Path | None:
    # RuntimeError means that the user has no home.
    with suppress(OSError, RuntimeError):
        folder = cache_folder() / "downloads"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK | os.X_OK):
            return folder
    return None


def _stamp(response: httpx.Response) -> str | None:
    modified = response.headers.get("last-modified")
    # Dates count whole seconds, so a file sent in the second of its making may change unseen.
    if not response.is_success or modified in (None, response.headers.get("date")):
        return None
    return f"{modified} {response.headers.get('content-length')}"


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
