"""Running any kernel by its name."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pytfjs.core.registry import Kernel
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import dispatch, kernel_named
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.operands import frozen

__all__ = ["run_kernel"]


def run_kernel(
    kernel_name: str,
    inputs: Mapping[str, TensorLike | None] | Sequence[TensorLike],
    attrs: Mapping[str, Any] | None = None,
) -> Any:
    """Run a kernel, with its inputs and attributes under TF.js's names in snake_case.

    `inputs` may also be a list. The result is a tensor, or a list if the kernel gives several.

    >>> tf.run_kernel("Sum", {"x": [[1, 2], [3, 4]]}, {"axis": [1]}).array()
    [3.0, 7.0]
    >>> tf.run_kernel("Concat", [[1], [2, 3]]).array()
    [1.0, 2.0, 3.0]
    """
    kernel = kernel_named(kernel_name)
    results = dispatch(kernel, _tensors(kernel, inputs), _attributes(kernel, attrs or {}))
    return results[0] if len(results) == 1 and not _gives_list(kernel) else results


def signature_of(kernel: Kernel) -> inspect.Signature:
    function = kernel.define or kernel.numpy or kernel.on_tensors
    assert function is not None
    return inspect.signature(function)


def _gives_list(kernel: Kernel) -> bool:
    return str(signature_of(kernel).return_annotation).startswith("list")


def _check_names(
    kernel: Kernel, kind: str, given: Collection[str], known: Sequence[str], spare: Collection[str]
) -> None:
    unknown = [name for name in given if name not in known]
    missing = [name for name in known if name not in given and name not in spare]
    if unknown or missing:
        fault = f"has no {kind} {unknown[0]!r}" if unknown else f"needs the {kind} {missing[0]!r}"
        raise TypeError(f"{kernel.name} {fault}; its {kind}s are: {', '.join(known) or 'none'}")


def _tensors(kernel: Kernel, inputs: Any) -> list[Tensor]:
    names, rest_name = kernel.input_names, kernel.rest_name
    if isinstance(inputs, list | tuple):
        surplus = inputs[len(names) :]
        if surplus and not rest_name:
            raise TypeError(f"{kernel.name} has {len(names)} inputs, got {len(inputs)}")
        inputs = dict(zip(names, inputs, strict=False)) | (
            {rest_name: surplus} if rest_name else {}
        )
    if not isinstance(inputs, Mapping):
        raise TypeError(f"run_kernel: inputs must be a dict or a list, got {type(inputs).__name__}")
    given = {name: value for name, value in inputs.items() if value is not None}
    _check_names(kernel, "input", given, [*names, *filter(None, [rest_name])], kernel.optional)
    rest = given.get(rest_name, ())
    if not isinstance(rest, list | tuple):
        raise TypeError(f"{kernel.name}: the input {rest_name!r} must be a list of tensors")
    singles = (given[name] if name in given else kernel.optional[name] for name in names)
    return [as_tensor(value) for value in (*singles, *rest)]


def _attributes(kernel: Kernel, attrs: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(attrs, Mapping):
        raise TypeError(f"run_kernel: attrs must be a dict, got {type(attrs).__name__}")
    _check_names(kernel, "attribute", attrs, kernel.attr_names, kernel.attr_defaults)
    values = {}
    for name, value in attrs.items():
        if value is not None or name not in kernel.attr_defaults:
            values[name] = frozen(value)
            try:
                hash(values[name])
            except TypeError:
                raise TypeError(
                    f"{kernel.name}: the attribute {name!r} must be a number, a string or a list "
                    f"of them, got {value!r}"
                ) from None
    return values
