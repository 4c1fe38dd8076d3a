"""Python's operators on tensors."""

from __future__ import annotations

from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor_methods import TensorMethods
from pytfjs.ops.basic import arithmetic

for _name, _op in {
    "add": arithmetic.add,
    "sub": arithmetic.sub,
    "mul": arithmetic.mul,
    "truediv": arithmetic.div,
}.items():
    setattr(TensorMethods, f"__{_name}__", _op)
    setattr(TensorMethods, f"__r{_name}__", lambda a, b, op=_op: op(b, a))
setattr(TensorMethods, "__neg__", lambda x: run("Neg", x.read()))  # noqa: B010
