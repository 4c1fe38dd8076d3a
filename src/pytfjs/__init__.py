"""TensorFlow.js for Python. Use it as `import pytfjs as tf`."""

import importlib as _importlib
import typing as _typing

from pytfjs.core.errors import BackendError as BackendError
from pytfjs.core.errors import ModelError as ModelError
from pytfjs.core.errors import TracingError as TracingError
from pytfjs.core.naming import missing_name as _missing_name
from pytfjs.core.processors import thread_count as thread_count
from pytfjs.engine import *
from pytfjs.ops.basic import *
from pytfjs.ops.gpgpu import GPGPUProgram as GPGPUProgram
from pytfjs.ops.nn import *
from pytfjs.ops.special import *
from pytfjs.ops.tools import *

# The rest loads on first use, so that a program pays only for the kind of model that it runs.
if _typing.TYPE_CHECKING:
    from pytfjs import convert as convert
    from pytfjs import data as data
    from pytfjs import io as io
    from pytfjs import layers as layers
    from pytfjs import models as models
    from pytfjs import train as train
    from pytfjs.graph_model.toplevel import *
    from pytfjs.layers.toplevel import *
    from pytfjs.models.toplevel import *
    from pytfjs.saved_model.toplevel import *
    from pytfjs.train.toplevel import *
else:
    _NAMESPACES = ("convert", "data", "io", "layers", "models", "train")
    _PACKAGES = ("models", "graph_model", "layers", "train", "saved_model")

    def __getattr__(name: str) -> object:
        if name in _NAMESPACES:
            return _importlib.import_module(f"pytfjs.{name}")
        if not name.startswith("__"):
            # Looking first in the package that a name mentions saves importing the others.
            for package in sorted(_PACKAGES, key=lambda package: package not in name):
                names = _importlib.import_module(f"pytfjs.{package}.toplevel")
                if name in names.__all__:
                    return globals().setdefault(name, getattr(names, name))
        raise _missing_name("pytfjs", name, () if name.startswith("__") else __dir__())

    def __dir__() -> list[str]:
        packages = (_importlib.import_module(f"pytfjs.{name}.toplevel") for name in _PACKAGES)
        return sorted({*globals(), *_NAMESPACES, *(n for p in packages for n in p.__all__)})
