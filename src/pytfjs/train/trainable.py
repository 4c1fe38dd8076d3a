"""The base class of models that learn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

import pytfjs as tf
from pytfjs.core.naming import missing_name
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable
from pytfjs.train.freezing import frozen_as_compiled

# Every model loads this module and few train, so the rest is imported when it is first needed.
if TYPE_CHECKING:
    import numpy as np

    from pytfjs.io import ModelArtifacts
    from pytfjs.train.callback import History
    from pytfjs.train.optimizer import Optimizer
    from pytfjs.train.trainer import Trainer

# In model.json. TF.js refuses a whole model whose `trainingConfig` has something that it lacks.
TFJS_KEY, OWN_KEY = "trainingConfig", "pytfjsTrainingConfig"


class Pass(NamedTuple):
    """What one batch gives."""

    outputs: Sequence[Tensor]
    # Scalars to add to the loss: those of regularizers, and any others.
    penalties: Sequence[Tensor] = ()
    # For each output: true for the steps of a sequence that count, or None if all do.
    masks: Sequence[Tensor | None] = ()


class Compilation(NamedTuple):
    """As `compile` was given them."""

    loss: Any
    metrics: Any
    loss_weights: Any


class Trainable:
    """A model with `compile`, `fit` and `evaluate`. It needs no `__init__`."""

    optimizer: Optimizer | None = None
    history: History | None = None
    """That of the last `fit`, also if it was interrupted."""
    stop_training = False
    # Those of the epoch that a checkpoint is saving, which go into its file.
    checkpoint_scores: Mapping[str, float] = {}

    _compilation: Compilation | None = None
    # For each of its `freezable_parts`, whether that was trainable at `compile`.
    _was_trainable: Mapping[Any, bool] = {}
    _cached_trainer: Trainer | None = None
    # The user's functions that a loaded model was compiled with, which its file could not hold.
    _missing: Sequence[str] = ()
    # The random state when the model was saved, and the seed of the program that loaded it.
    _saved_randomness: tuple[tuple[int, int], int] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "stopTraining":
            raise missing_name(type(self).__name__, name, ["stop_training"])
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached_trainer": None}

    # What a subclass defines

    @property
    def input_names(self) -> list[str]:
        raise NotImplementedError

    @property
    def output_names(self) -> list[str]:
        raise NotImplementedError

    def variables(self) -> Sequence[Variable]:
        """Every weight. The `trainable` ones learn, and optimizers keep them in this order."""
        raise NotImplementedError

    def freezable_parts(self) -> Sequence[Any]:
        """Everything within it that has a `trainable`, each once."""
        return self.variables()

    def random_streams(self) -> Sequence[np.random.Generator]:
        """Those that it draws from in training, beside the program's own."""
        return ()

    def forward(self, inputs: Sequence[Tensor], training: bool) -> Pass:
        """Check, cast and run one batch. It is traced, and may assign variables."""
        raise NotImplementedError

    def constrain(self, weight: Variable) -> None:
        """Assign a weight what its constraint allows. It is traced after each update."""

    def trainable_when_loaded(self) -> Iterable[Variable]:
        """The variables that would learn if only the model's topology were saved."""
        return self.variables()

    def checkpoint_options(self) -> dict[str, Any]:
        """The options with which its `save` keeps the most of what resuming needs."""
        return {"include_optimizer": True}

    # What a subclass calls

    def forget_traces(self) -> None:
        """After a change to what `forward` computes, or to which `variables` there are."""
        if self._cached_trainer is not None:
            self._cached_trainer.clear()

    def forget_objective(self) -> None:
        """After a change to which inputs or outputs there are."""
        self._cached_trainer = None

    def frozen_as_compiled(self) -> AbstractContextManager[None]:
        return frozen_as_compiled(self.freezable_parts(), self._was_trainable)

    def save_training(self, artifacts: ModelArtifacts, names: Mapping[Variable, str]) -> None:
        """Add the loss, metrics and optimizer to the artifacts, given the weights' names there."""
        if self.optimizer is not None and self._compilation is not None:
            from pytfjs.train.saved_state import write_state

            with self.frozen_as_compiled():
                write_state(artifacts, names, self, self.optimizer, self._compilation)

    def load_training(self, artifacts: ModelArtifacts, names: Mapping[Variable, str]) -> None:
        """Compile as the artifacts say, if they do, and take over their optimizer's state."""
        if artifacts.fields.get(TFJS_KEY) or artifacts.fields.get(OWN_KEY):
            from pytfjs.train.saved_state import read_state

            restored = read_state(artifacts, names, self.random_streams())
            self.optimizer, self._missing = restored.optimizer, restored.missing
            if self.optimizer is not None and not self._missing:
                self.compile(self.optimizer, *restored.compilation)
            if restored.random_state is not None:
                self._saved_randomness = restored.random_state, tf.get_random_state().seed

    # Training

    def compile(
        self, optimizer: Optimizer | str, loss: Any, metrics: Any = None, loss_weights: Any = None
    ) -> None:
        """Choose how the model learns, and what is reported.

        A loss or a metric is a name, as TF.js or Keras spells it, or a function of
        `(y_true, y_pred)`. For several outputs, give one for all, a list, or a dict by name.

        >>> model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
        >>> model.compile(tf.train.sgd(0.1), "mean_squared_error")
        >>> history = model.fit([[0], [1], [2]], [1, 3, 5], epochs=200, verbose=0)
        >>> round(model.predict([[10]]).item())
        21
        """
        from pytfjs.train.optimizers import optimizer_for
        from pytfjs.train.trainer import Trainer

        compilation = Compilation(loss, metrics, loss_weights)
        self._cached_trainer = trainer = Trainer(self, optimizer_for(optimizer), compilation)
        self.optimizer, self._compilation = trainer.optimizer, compilation
        self._was_trainable = {part: part.trainable for part in self.freezable_parts()}

    @property
    def loss(self) -> Any:
        return self._compilation and self._compilation.loss

    @property
    def metrics(self) -> Any:
        return self._compilation and self._compilation.metrics

    @property
    def metrics_names(self) -> list[str]:
        """The names of the scores, in the order that `evaluate` gives them."""
        return list(self._trainer().objective.scores) if self._compilation else []

    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        batch_size: int = 32,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
    ) -> History:
        """Train on arrays, from `initial_epoch` until `epochs` are done.

        Several inputs or targets go in a list, or in a dict by name. `validation_split` holds back
        that share of the rows from the end; `validation_data` is `(x, y)`, `(x, y, sample_weight)`
        or a dataset. `verbose` is 0 for silence, 1 for a progress bar and 2 for a line an epoch.
        """
        from pytfjs.train.epochs import run_epochs

        trainer, span = self._trainer(), self._epochs(initial_epoch, epochs)
        batches = trainer.layout.rows(x, y, sample_weight, class_weight, batch_size, shuffle)
        validation = trainer.layout.validation(validation_data, batch_size, None, len(span))
        if validation is None and validation_split:
            batches, _ = batches.split(validation_split)
            # Class weights steer training, and are no part of the validation's scores.
            whole = trainer.layout.rows(x, y, sample_weight, None, batch_size, False)
            _, validation = whole.split(validation_split)
        return run_epochs(self, trainer, batches, validation, span, callbacks, verbose)

    def fit_dataset(
        self,
        dataset: Iterable[Any],
        *,
        epochs: int = 1,
        batches_per_epoch: int | None = None,
        verbose: int = 1,
        callbacks: Any = None,
        validation_data: Any = None,
        validation_batch_size: int = 32,
        validation_batches: int | None = None,
        class_weight: Any = None,
        initial_epoch: int = 0,
    ) -> History:
        """Like `fit`, on any iterable of `(x, y)`, `(x, y, sample_weight)` or `{"xs": x, "ys": y}`.

        An epoch is one pass over it, or else the next `batches_per_epoch` of endless passes.
        """
        from pytfjs.train.epochs import run_epochs

        trainer, span = self._trainer(), self._epochs(initial_epoch, epochs)
        batches = trainer.layout.stream(dataset, batches_per_epoch, len(span), class_weight)
        validation = trainer.layout.validation(
            validation_data, validation_batch_size, validation_batches, len(span)
        )
        return run_epochs(self, trainer, batches, validation, span, callbacks, verbose)

    def train_on_batch(
        self, x: Any, y: Any, sample_weight: Any = None, class_weight: Any = None
    ) -> Any:
        """Take one step. Gives the loss from before it, or a list of floats as `metrics_names`."""
        trainer = self._trainer()
        sums = trainer.train(trainer.layout.batch(x, y, sample_weight, class_weight))
        values = list(trainer.logs_of(sums).values())
        return values[0] if len(values) == 1 else values

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        *,
        batch_size: int = 32,
        verbose: int = 0,
        sample_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss as a scalar tensor, or a list of them as `metrics_names`, or floats by name."""
        trainer = self._trainer()
        batches = trainer.layout.rows(x, y, sample_weight, None, batch_size, False)
        return trainer.report(batches, verbose, return_dict)

    def evaluate_dataset(
        self,
        dataset: Iterable[Any],
        *,
        batches: int | None = None,
        verbose: int = 0,
        return_dict: bool = False,
    ) -> Any:
        """Like `evaluate`, on all batches of a dataset or on its first `batches`."""
        trainer = self._trainer()
        return trainer.report(trainer.layout.head(dataset, batches, 1), verbose, return_dict)

    def _trainer(self) -> Trainer:
        if self.optimizer is None or self._compilation is None:
            problem = "call the model's compile first"
            if self._missing:
                problem += (
                    f" (its file names {', '.join(map(repr, self._missing))}, but holds no code)"
                )
            raise ValueError(problem)
        if self._cached_trainer is None or self._cached_trainer.optimizer is not self.optimizer:
            from pytfjs.train.trainer import Trainer

            self._cached_trainer = Trainer(self, self.optimizer, self._compilation)
        return self._cached_trainer

    def _epochs(self, initial_epoch: int, epochs: int) -> range:
        from pytfjs.train.arguments import count

        span = range(count("initial_epoch", initial_epoch, 0), count("epochs", epochs, 0))
        if self._saved_randomness is not None and initial_epoch:
            random_state, seed = self._saved_randomness
            # Resumed training shuffles and drops out as it would have, unless it got a new seed.
            if tf.get_random_state().seed == seed:
                tf.set_random_state(random_state)
        self._saved_randomness = None
        return span
