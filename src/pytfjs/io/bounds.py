"""The limits that keep a damaged or hostile model from using up the machine."""

from __future__ import annotations

from dataclasses import dataclass

from pytfjs.core.errors import ModelError


@dataclass(slots=True)
class Limits:
    """What a model may ask for. Each is far above real models; assign to `tf.io.limits` to raise.

    >>> tf.io.limits.loop_iterations
    200000
    """

    json_bytes: int = 256 << 20
    """The size of a JSON file."""
    json_depth: int = 200
    """Lists and objects within each other."""
    weight_bytes: int = 8 << 30
    """All weights together, as downloaded or decoded."""
    cache_bytes: int = 4 << 30
    """Downloads that are kept; those used longest ago go first."""
    shards: int = 100_000
    zip_ratio: int = 100
    """How many times its own size a zip may unpack to, once that is over 64 MiB."""
    nodes: int = 2_000_000
    """Nodes of a graph model or layer calls of a layers model."""
    nesting: int = 32
    """Models within models, or functions that call functions."""
    loop_iterations: int = 200_000
    """Rounds of a graph model's loop and those within it. An endless one fails in seconds."""

    def check(self, limit: str, amount: int, subject: str) -> None:
        """Refuse an `amount` above the limit of that name. `subject` starts with the file."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise ModelError(
                f"{subject}: {amount:,} is above the limit of {allowed:,}; "
                f"if you trust the model, raise tf.io.limits.{limit}"
            )


limits = Limits()
