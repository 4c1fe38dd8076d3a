"""What reaches the terminal: errors in a user's words, and others' text made harmless."""

from __future__ import annotations

import sys

import pytfjs as tf
from pytfjs.io.printing import printable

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

# What the library's advice is called on the command line.
_OPTION_FOR = {
    "has_header=True or False": "--header or --no-header",
    "decimal='.' or ','": "--decimal . or --decimal ,",
    "pass skip_rows": "pass --skip-rows",
    "; pass column_names": "; rename one",
    "such as encoding=": "such as --encoding ",
    "; dtype 'string' keeps text": "",
    "fixed sizes in place of None": "fixed sizes with --shape NAME=?,256,256,3",
    "give its shape": "give --shape NAME=1,256,256,3, or --constant NAME=VALUE",
    "given as a constant": "given with --constant NAME=VALUE",
}


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    message = str(error) or type(error).__name__
    for advice, option in _OPTION_FOR.items():
        message = message.replace(advice, option)
    return printable(message)


def explain_missing(module: str | None) -> str | None:
    """How to install a module, if it belongs to an extra."""
    for extra, packages in EXTRAS.items():
        if (module or "").partition(".")[0] in packages:
            names = " ".join(dict.fromkeys(packages.values()))
            return f"this needs the extra [{extra}]: pip install {names}"
    return None


def note(message: object) -> None:
    print(printable(str(message)), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
