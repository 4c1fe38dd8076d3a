"""Shards, read as the one stream of bytes that they were cut from."""

from __future__ import annotations

from collections.abc import Sequence
from io import BufferedIOBase

from pytfjs.core.errors import ModelError
from pytfjs.io.files import StoredFile, blaming, impostor


class ShardReader:
    """Reads straight into the caller's memory, with one shard open at a time."""

    def __init__(self, shards: Sequence[StoredFile], manifest: str) -> None:
        self._shards = shards
        self._manifest = manifest
        self._total = self._remaining = sum(shard.size for shard in shards)
        self._position = -1
        self._left_in_shard = 0
        self._stream = BufferedIOBase()

    def require(self, count: int) -> None:
        """Refuse, before anything is allocated for them, more bytes than remain."""
        if count > self._remaining:
            raise self._shortage(count - self._remaining)

    def read(self, count: int) -> bytes:
        self.require(count)
        content = bytearray(count)
        self.fill(memoryview(content))
        return bytes(content)

    def fill(self, buffer: memoryview) -> None:
        self.require(len(buffer))
        while buffer:
            if not self._left_in_shard:
                self._open_next()
            name = self._shards[self._position].name
            # Not `blaming`, whose cost would show on a vocabulary of many short strings.
            try:
                count = self._stream.readinto(buffer[: self._left_in_shard])
            except OSError as error:
                raise ModelError(f"{name}: {error.strerror or error}") from error
            if not count and self._left_in_shard:
                raise ModelError(f"{name}: ends {self._left_in_shard} bytes before its stated size")
            self._left_in_shard -= count
            self._remaining -= count
            buffer = buffer[count:]

    def close(self) -> None:
        self._stream.close()

    def _open_next(self) -> None:
        self.close()
        self._position += 1
        shard = self._shards[self._position]
        with blaming(shard.name):
            self._stream = shard.open()
        self._left_in_shard = shard.size

    def _shortage(self, missing: int) -> ModelError:
        needed = self._total + missing
        if not self._shards:
            return ModelError(
                f"{self._manifest}: the weights need {needed} bytes, but have no shard"
            )
        # Writers cut shards to one size, so a small one before the last is the damaged one.
        usual = max(shard.size for shard in self._shards)
        short = next((s for s in self._shards if s.size < usual), self._shards[-1])
        remark = impostor(short.start(100))
        holders = "it holds"
        if len(self._shards) > 1:
            holders = f"with its {short.size} bytes, the {len(self._shards)} shards hold"
        return ModelError(
            f"{short.name}: too short: the weights in {self._manifest} need {needed} bytes, "
            f"but {holders} {self._total}{remark}"
        )
