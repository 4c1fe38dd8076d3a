"""The base class of optimizers: their state, the learning rate, clipping and the update."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

import pytfjs as tf
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.gradients import VariableGrads, variable_gradients
from pytfjs.engine.jit import jit_method
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.engine.variable import Variable, variables_named
from pytfjs.train.arguments import amount, count

LearningRate: TypeAlias = float | Callable[[Tensor], TensorLike]
Slots: TypeAlias = tuple[Tensor, ...]

EPSILON = 1e-7
CLIPPING = ("clipvalue", "clipnorm", "global_clipnorm")


class NamedTensor(NamedTuple):
    name: str
    tensor: Tensor


class Step(NamedTuple):
    """What all variables share in one update. Both are float32 scalars."""

    rate: Tensor
    # From 1.
    number: Tensor


@dataclass(eq=False)
class Optimizer:
    """Moves variables against their gradients. A subclass defines `update` and `slots`.

    `learning_rate` is a number, which may be changed at any time, or a function of the number of
    steps taken. Before the update, `clipvalue` limits each element of a gradient, `clipnorm` each
    gradient's norm, and `global_clipnorm` the norm of all of them together.

    >>> w = tf.variable(3.0)
    >>> tf.train.sgd(0.25).minimize(lambda: w * w)
    >>> w.array()
    1.5
    """

    learning_rate: LearningRate
    _: KW_ONLY
    clipvalue: float | None = None
    clipnorm: float | None = None
    global_clipnorm: float | None = None

    # Its name in files.
    class_name: ClassVar[str] = ""
    # The options that must be below 1.
    fractions: ClassVar[tuple[str, ...]] = ()
    # Compiled steps hold the options as constants, so they are kept by this count of changes.
    revision = 0

    def __post_init__(self) -> None:
        self._iterations = Variable(np.int32(0), trainable=False)
        self._rate = Variable(0.0, trainable=False)
        self._slots: dict[Variable, tuple[Variable, ...]] = {}
        # Restored values for variables that have yet to be met, which take them in turn.
        self._unclaimed: deque[Slots] = deque()
        self._compiled_apply = jit_method(self._apply)
        self.set_learning_rate(self.learning_rate)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("lr", "learningRate"):
            raise AttributeError(f"an optimizer has no {name}: its name is learning_rate")
        if name in self.__dataclass_fields__:
            value = self._checked(name, value)
            if "_rate" in vars(self):
                self._note_change(name, value)
        super().__setattr__(name, value)

    def _checked(self, name: str, value: Any) -> Any:
        hint = self.__dataclass_fields__[name].type
        if hint == "bool":
            return bool(value)
        if name == "epsilon" and value is None:
            return EPSILON
        is_number = (
            hint == "float"
            or (name == "learning_rate" and not callable(value))
            or (name in CLIPPING and value is not None)
        )
        return amount(name, value, 1 if name in self.fractions else np.inf) if is_number else value

    def _note_change(self, name: str, value: Any) -> None:
        """Only one constant rate can follow another without compiling the step again."""
        is_constant_rate = name == "learning_rate" and not callable(value)
        if is_constant_rate:
            self._rate.store(as_tensor(value))
        if not is_constant_rate or callable(self.learning_rate):
            self.revision += 1

    # What a subclass defines

    def slots(self) -> dict[str, float]:
        """The name and the first value of each tensor that it keeps for a variable."""
        return {}

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        """The new weight, and after it the new values of its slots."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    # Stepping

    def minimize(
        self,
        f: Callable[[], Tensor],
        return_cost: bool = False,
        var_list: Iterable[Variable] | None = None,
    ) -> Tensor | None:
        """Take one step down a scalar function, with `var_list` or all that it uses and may train.

        Within `tf.jit`, the function, its gradient and the update are compiled together.
        """
        listed = None if var_list is None else list(var_list)
        cost, gradients = variable_gradients(f, listed)
        self.apply_gradients([(v, gradients.get(v)) for v in listed or gradients if v.trainable])
        return cost if return_cost else None

    def compute_gradients(
        self, f: Callable[[], Tensor], var_list: Iterable[Variable] | None = None
    ) -> VariableGrads:
        """The same as `tf.variable_grads`."""
        return tf.variable_grads(f, var_list)

    def apply_gradients(
        self, gradients: Mapping[Any, TensorLike | None] | Iterable[tuple[Any, TensorLike | None]]
    ) -> None:
        """Take one step, given a dict or pairs of a variable, or its name, and its gradient."""
        variables, slopes = [], []
        for key, gradient in gradients.items() if isinstance(gradients, Mapping) else gradients:
            variable = self._variable_for(key)
            self._slots_of(variable)
            if gradient is not None:
                slope = as_tensor(gradient, "float32")
                if slope.spec != variable.spec or slope.dtype != "float32":
                    held = f"variable {variable.name!r} holds {variable.spec}"
                    raise ValueError(f"apply_gradients: {held}, got a gradient of {slope.spec}")
                variables.append(variable)
                slopes.append(slope)
        self._compiled_apply(variables, slopes, self.revision)

    def _apply(self, variables: list[Variable], gradients: list[Tensor], revision: int) -> None:
        step = Step(self.current_rate(), tf.cast(self._iterations + 1, "float32"))
        for variable, gradient in zip(variables, self._clipped(gradients), strict=True):
            slots = self._slots[variable]
            values = self.update(variable.read(), gradient, tuple(s.read() for s in slots), step)
            for target, value in zip((variable, *slots), values, strict=True):
                target.assign(value)
        self._iterations.assign(self._iterations + 1)

    def _clipped(self, gradients: list[Tensor]) -> list[Tensor]:
        if self.clipvalue is not None:
            gradients = [tf.clip_by_value(g, -self.clipvalue, self.clipvalue) for g in gradients]
        if self.clipnorm is not None:
            gradients = [g * _shrinkage([g], self.clipnorm) for g in gradients]
        if self.global_clipnorm is not None and gradients:
            factor = _shrinkage(gradients, self.global_clipnorm)
            gradients = [g * factor for g in gradients]
        return gradients

    def _variable_for(self, key: object) -> Variable:
        if isinstance(key, Variable):
            return key
        if not isinstance(key, str):
            raise TypeError(
                f"apply_gradients: a pair starts with its variable, got {type(key).__name__}"
            )
        found = variables_named(key)
        if len(found) != 1:
            raise ValueError(
                f"apply_gradients: {len(found)} variables are named {key!r}; "
                "use the variable itself as the key"
            )
        return found[0]

    # Its state

    @property
    def iterations(self) -> int:
        """The number of steps taken."""
        return int(self._iterations.value)

    def current_rate(self) -> Tensor:
        """The learning rate of the next step."""
        if callable(self.learning_rate):
            return as_tensor(self.learning_rate(tf.cast(self._iterations, "float32")))
        return self._rate.read()

    def set_learning_rate(self, learning_rate: LearningRate) -> None:
        self.learning_rate = learning_rate

    def get_config(self) -> dict[str, Any]:
        """The options, as the constructor takes them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def get_weights(self, variables: Sequence[Variable] | None = None) -> list[NamedTensor]:
        """Its state in TF.js's order: the step count, then each kind of slot for every variable."""
        held = {v: self._slots_of(v) for v in ([*self._slots] if variables is None else variables)}
        named = [("iter", self._iterations)]
        for position, kind in enumerate(self.slots()):
            named += [(f"{v.name}/{kind}", slots[position]) for v, slots in held.items()]
        return [NamedTensor(name, Tensor(v.spec, v.value.storage)) for name, v in named]

    def set_weights(
        self,
        weights: Sequence[NamedTensor | TensorLike],
        variables: Sequence[Variable] | None = None,
    ) -> None:
        """Take over what `get_weights` gave, for `variables` or in the order that it meets them."""
        values = [as_tensor(w.tensor if isinstance(w, NamedTensor) else w) for w in weights]
        kinds = len(self.slots())
        each = (len(values) - 1) // kinds if kinds else 0
        if len(values) != 1 + each * kinds or not values or values[0].size != 1:
            raise ValueError(
                f"the optimizer keeps a step count and {kinds} tensors for each variable, "
                f"got {len(values)} tensors"
            )
        steps = count("the optimizer's step count", int(values[0]), least=0)
        groups = [tuple(values[1 + position :: each]) for position in range(each)]
        pairs = list(zip(self._slots if variables is None else variables, groups, strict=False))
        for variable, group in pairs:
            _check_slots(variable, group)
        self._iterations.store(as_tensor(steps, "int32"))
        self._unclaimed.clear()
        for variable, group in pairs:
            for slot, value in zip(self._slots_of(variable), group, strict=True):
                slot.store(value)
        self._unclaimed.extend(groups[len(pairs) :])

    def add_slots(self, variables: Sequence[Variable]) -> None:
        """Make now what the first step would. A subclass with a step of its own keeps its own."""
        if type(self).apply_gradients is Optimizer.apply_gradients:
            for variable in variables:
                self._slots_of(variable)

    def dispose(self) -> None:
        """Forget the slots. Dropping the optimizer frees them too."""
        self._slots.clear()
        self._compiled_apply.clear()
        self.revision += 1

    def _slots_of(self, variable: Variable) -> tuple[Variable, ...]:
        slots = self._slots.get(variable, ())
        if len(slots) != len(self.slots()) or variable not in self._slots:
            if self._unclaimed:
                _check_slots(variable, self._unclaimed[0])
                values = self._unclaimed.popleft()
            else:
                starts = self.slots().values()
                values = tuple(from_host(np.full(variable.shape, x, np.float32)) for x in starts)
            slots = self._slots[variable] = tuple(Variable(x, trainable=False) for x in values)
        return slots


def _shrinkage(gradients: Sequence[Tensor], limit: float) -> Tensor:
    norm = tf.sqrt(tf.add_n([tf.sum(tf.square(g)) for g in gradients]))
    return tf.where(norm > limit, limit / norm, 1.0)


def _check_slots(variable: Variable, values: Slots) -> None:
    for value in values:
        if value.spec != variable.spec:
            held = f"{variable.name!r} holds {variable.spec}"
            raise ValueError(f"{held}, but the optimizer's state for it is {value.spec}")
