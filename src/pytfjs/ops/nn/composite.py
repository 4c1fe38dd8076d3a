"""The gradients of kernels that only call other kernels: those of their parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from pytfjs.core.registry import Attrs, find_kernel
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.gradients import pull_back
from pytfjs.engine.tape import GRADIENTS, Gradients, Rule
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.composite import COMPOSITES


def _rule(name: str, parts: Callable[..., Tensor]) -> Rule:
    names = find_kernel(name).input_names

    def gradient(dy: Tensor, tracked: Sequence[bool], attrs: Attrs, **inputs: Tensor) -> Gradients:
        varied = [name for name, is_tracked in zip(names, tracked, strict=True) if is_tracked]

        def again(*values: Tensor) -> list[Tensor]:
            return [parts(run, **inputs | dict(zip(varied, values, strict=True)), **attrs)]

        (result,), backward = pull_back(again, [inputs[name] for name in varied])
        slopes = zip(varied, backward([(result, dy)]), strict=True)
        return {name: partial(as_tensor, slope) for name, slope in slopes}

    return Rule(gradient, ("dy", "tracked", "attrs", *names))


GRADIENTS.update({name: _rule(name, parts) for name, parts in COMPOSITES.items()})
