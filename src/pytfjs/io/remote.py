"""Models on a web server."""

from __future__ import annotations

import json
import posixpath
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec

import httpx

from pytfjs.core.errors import ModelError
from pytfjs.io.bounds import limits
from pytfjs.io.downloads import (
    Downloads,
    as_os_error,
    check_status,
    connect,
    open_downloads,
    origin,
)
from pytfjs.io.files import Location, StoredFile, blaming, refuse_repeats
from pytfjs.io.handlers import Http, shown

CONNECTIONS = 6
# Shards may end in bytes that no weight uses, but not in many.
SPARE_BYTES = 8 << 20


@contextmanager
def open_remote(source: Http) -> Iterator[Location]:
    with open_downloads(source) as downloads:
        yield OnServer(source, downloads)


class OnServer(Location):
    def __init__(self, source: Http, downloads: Downloads) -> None:
        self._source, self._downloads = source, downloads
        address, _, self._query = source.url.partition("#")[0].partition("?")
        if source.from_tfhub:
            address = address.removesuffix("/") + "/"
            self._query = "&".join(filter(None, [self._query, "tfjs-format=file"]))
        if address.count("/") == 2:
            address += "/"
        self._folder, _, name = address.rpartition("/")
        self.main_name = name or "model.json"
        self.main = self.beside(self.main_name)

    def beside(self, path: str) -> StoredFile:
        url = self._with_query(f"{self._folder}/{path}")
        limit = "json_bytes" if path.lower().endswith(".json") else "weight_bytes"
        return self._fetch_all([url], limit)[0]

    def shards(self, paths: Sequence[str], expected_bytes: int | None) -> list[StoredFile]:
        refuse_repeats([f"{shown(self._folder)}/{posixpath.normpath(path)}" for path in paths])
        with blaming(self.main.name), as_os_error():
            urls = [self._shard_url(path) for path in paths]
        shards = self._fetch_all(urls, "weight_bytes", expected_bytes)
        if self._source.on_progress:
            self._source.on_progress(1.0)
        return shards

    def _shard_url(self, path: str) -> str:
        if self._source.weight_url_converter:
            return self._source.weight_url_converter(path)
        url = (self._source.weight_path_prefix or f"{self._folder}/") + path
        # The query may be a token, which another host must not see.
        return self._with_query(url) if origin(url) == origin(self._folder) else url

    def _with_query(self, url: str) -> str:
        return f"{url}{'&' if '?' in url else '?'}{self._query}" if self._query else url

    def _fetch_all(
        self, urls: list[str], limit: str, expected: int | None = None
    ) -> list[StoredFile]:
        lock, stopped, arrived = threading.Lock(), threading.Event(), 0

        def fetch(url: str) -> StoredFile:
            name = shown(url)

            def meter(count: int) -> None:
                nonlocal arrived
                if stopped.is_set():
                    raise CancelledError
                with lock:
                    arrived += count
                    limits.check(limit, arrived, f"{name}: the size of the download in bytes")
                    if expected is not None and arrived > 2 * expected + SPARE_BYTES:
                        raise ModelError(f"{name}: far larger than the weights' {expected} bytes")
                    show(arrived)

            with blaming(name):
                path = self._downloads.fetch(url, meter)
                return StoredFile(name, path.stat().st_size, lambda: path.open("rb"))

        progress = _progress(expected, self._source.on_progress)
        with progress as show, ThreadPoolExecutor(CONNECTIONS) as pool:
            try:
                return list(pool.map(fetch, urls))
            finally:
                stopped.set()


@contextmanager
def _progress(
    total: int | None, on_progress: Callable[[float], object] | None
) -> Iterator[Callable[[int], object]]:
    """A function that is told how many bytes have arrived."""
    if on_progress:

        def report(arrived: int) -> None:
            # The caller reports 1, once the last file is whole.
            if total and arrived < total:
                on_progress(arrived / total)

        yield report
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    console = Console(stderr=True)
    # In a notebook, rich draws with widgets.
    if not (find_spec("ipywidgets") if console.is_jupyter else console.is_terminal):
        yield lambda arrived: None
        return
    columns = "Downloading", BarColumn(), DownloadColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda arrived: bar.update(task, completed=arrived)


def post(target: Http, files: dict[str, bytes]) -> httpx.Response:
    """Upload a model as the form that TF.js sends, which has all weights in one file."""
    document = json.loads(files["model.json"])
    (group,) = document["weightsManifest"] if isinstance(document, dict) else document
    weights = b"".join(files[path] for path in group["paths"])
    group["paths"] = ["./model.weights.bin"]
    form = {
        "model.json": ("model.json", json.dumps(document).encode(), "application/json"),
        "model.weights.bin": ("model.weights.bin", weights, "application/octet-stream"),
    }
    try:
        with as_os_error(), connect(target) as client:
            # After most redirects the request would be repeated as a GET, without the model.
            response = client.post(target.url, files=form, follow_redirects=False)
        check_status(response)
    except OSError as error:
        raise OSError(f"save: {target.name}: {error}") from None
    return response
