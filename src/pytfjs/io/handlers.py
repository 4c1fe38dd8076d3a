"""Sources and targets that need more than a path."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pytfjs.io.artifacts import ModelArtifacts

SaveHandler = Callable[[ModelArtifacts], Any]


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def shown(url: str) -> str:
    """A URL for a message: without the password or query, which may hold a secret."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


@dataclass(frozen=True, repr=False)
class Http:
    """A model's URL with options: a source to load from, or a target that a save is posted to."""

    url: str
    _: KW_ONLY
    headers: Mapping[str, str] = field(default_factory=dict)
    """Sent to the URL's own host only, whatever the model names or the server redirects to."""
    weight_path_prefix: str | None = None
    """Where the shards are, if not beside the JSON."""
    weight_url_converter: Callable[[str], str] | None = None
    """Gives the URL for a shard's name."""
    from_tfhub: bool = False
    on_progress: Callable[[float], object] | None = None
    """Called with the fraction of the weights that has arrived, in place of the progress bar."""
    timeout: float = 30
    """Seconds that the server may stay silent."""

    @property
    def name(self) -> str:
        return shown(self.url)

    def __repr__(self) -> str:
        return f"http({self.name!r})"


http = Http


def with_save_handler(handler: SaveHandler) -> SaveHandler:
    """A target that hands the saved `ModelArtifacts` to a function; `save` returns its result.

    The function itself serves as well: this name is here for code that comes from TF.js.
    """
    return handler
