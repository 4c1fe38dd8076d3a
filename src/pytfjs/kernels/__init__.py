"""What each kernel computes, once, for every backend. Importing a module registers its kernels."""

import importlib
import pkgutil

from pytfjs.core.registry import KERNELS

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
for _kernel in KERNELS.values():
    _kernel.is_built_in = True
