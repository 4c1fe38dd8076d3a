"""What each kernel computes, once, for every backend. Importing a module registers its kernels."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    if ".tensorflow_ops" not in _module.name:  # a table about kernels, which few programs need
        importlib.import_module(_module.name)
