"""The error for a TF.js spelling of a name that Python spells another way."""

from __future__ import annotations

from collections.abc import Iterable


def _folded(name: str) -> str:
    return name.removesuffix("Async").removesuffix("Sync").replace("_", "").lower()


def missing_name(owner: str, name: str, names: Iterable[str]) -> AttributeError:
    twins = [known for known in names if _folded(known) == _folded(name) and known != name]
    twins.sort(key=lambda known: known[0] != name[0])  # the first letter tells a class
    hint = f": in Python it is {owner}.{twins[0]}" if twins and not name.startswith("_") else ""
    return AttributeError(f"{owner} has no attribute {name!r}{hint}")
