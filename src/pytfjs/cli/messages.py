"""What reaches the terminal: errors in a user's words, and others' text made harmless."""

from __future__ import annotations

import pytfjs as tf

# The errors by which pytfjs refuses a file, an input or an option.
MISTAKES = (ValueError, TypeError, IndexError, OSError, MemoryError, tf.BackendError)

# What each extra installs, by the names that are imported.
EXTRAS = {
    "audio": {"soundfile": "soundfile", "soxr": "soxr"},
    "keras": {"h5py": "h5py"},
    "onnx": {"onnx": "onnx", "onnxruntime": "onnxruntime"},
    "ray": dict.fromkeys(["ray", "pandas", "pyarrow"], '"ray[data]"'),
    "safetensors": {"safetensors": "safetensors"},
}


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    return printable(str(error) or type(error).__name__)


def explain_missing(module: str | None) -> str | None:
    """How to install a module, if it belongs to an extra."""
    for extra, packages in EXTRAS.items():
        if (module or "").partition(".")[0] in packages:
            names = " ".join(dict.fromkeys(packages.values()))
            return f"this needs the extra [{extra}]: pip install {names}"
    return None


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey or hide.

    >>> print(printable("café\x1b[2J"))
    café\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
