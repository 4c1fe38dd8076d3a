"""`tf.train`: optimizers and learning-rate schedules. The package also holds `fit`."""

import importlib as _importlib
import typing as _typing

from pytfjs.core.naming import missing_name as _missing_name

# Every model imports this package for its base class, and most never train.
if _typing.TYPE_CHECKING:
    from pytfjs.train.optimizers import *
    from pytfjs.train.schedules import *
else:

    def _public() -> dict[str, object]:
        modules = [_importlib.import_module(f"{__name__}.{m}") for m in ("optimizers", "schedules")]
        return {name: getattr(module, name) for module in modules for name in module.__all__}

    def __getattr__(name: str) -> object:
        names = {} if name.startswith("_") else _public()
        if name not in names:
            raise _missing_name("pytfjs.train", name, names)
        return names[name]

    def __dir__() -> list[str]:
        return sorted(_public())
