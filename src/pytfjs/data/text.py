"""Text files, on disk or at a URL."""

from __future__ import annotations

import os
from collections.abc import Iterator
from io import BufferedIOBase, TextIOWrapper
from typing import IO, TypeAlias, cast

from pytfjs.data.dataset import Dataset
from pytfjs.io.folders import local_path
from pytfjs.io.handlers import Http, is_url

TextSource: TypeAlias = str | os.PathLike[str] | Http

# UTF-8, with or without the byte-order mark that spreadsheets write.
ENCODING = "utf-8-sig"


class TextLineDataset(Dataset[str]):
    """The lines of a text file, without their line ends."""

    def __init__(self, source: TextSource, encoding: str = ENCODING) -> None:
        self._source = Http(source) if isinstance(source, str) and is_url(source) else source
        self._encoding = encoding
        self.name = self._source.name if isinstance(self._source, Http) else str(source)

    def __iter__(self) -> Iterator[str]:
        return (line.removesuffix("\n") for line in self.with_ends())

    def with_ends(self) -> Iterator[str]:
        with TextIOWrapper(cast(IO[bytes], self._open()), self._encoding) as file:
            try:
                yield from file
            except UnicodeError as error:
                raise ValueError(
                    f"{self.name}: not text in {self._encoding.removesuffix('-sig')}; save it as "
                    "UTF-8, or pass its encoding, such as encoding='cp1252' or 'utf-16'"
                ) from error

    def _open(self) -> BufferedIOBase:
        if not isinstance(self._source, Http):
            return local_path(self._source).open("rb")
        from pytfjs.io.remote import open_remote

        with open_remote(self._source) as location:
            return location.main.open()


def text_lines(source: TextSource, encoding: str = ENCODING) -> TextLineDataset:
    """The lines of a file or a URL, read as they are needed."""
    return TextLineDataset(source, encoding)
