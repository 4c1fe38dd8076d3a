"""The options of `pytfjs predict`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """By the names that `commands.py` gives them, where their help is."""

    model: str
    inputs: Sequence[str]
    batch_size: int | None
    ray: bool
    # Output
    output: Path | None
    format: str | None
    labels: Path | None
    top_k: int | None
    raw: bool
    output_range: tuple[float, float] | None
    # Pictures and sound
    value_range: tuple[float, float] | None
    size: tuple[int, int] | None
    crop: bool | None
    sample_rate: int | None
    # Text and tables
    encoding: str
    lines: bool
    columns: Sequence[str]
    has_header: bool | None
    delimiter: str | None
    decimal: str | None
    skip_rows: int
