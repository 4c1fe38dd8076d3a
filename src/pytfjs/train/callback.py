"""How `fit` tells others what it does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pytfjs.core.naming import missing_name
from pytfjs.train.arguments import folded
from pytfjs.train.logs import Logs
from pytfjs.train.objective import listed

_EVENTS = tuple(
    f"on_{span}_{edge}" for span in ("train", "epoch", "batch") for edge in ("begin", "end")
)


class Callback:
    """The base class of callbacks. Set `self.model.stop_training` to end `fit` after this batch.

    Epochs and batches count from 0. `logs` holds floats: at the end of a batch that batch's scores,
    with its number as `batch` and its rows as `size`; at the end of an epoch those of the epoch.
    """

    model: Any = None
    params: Mapping[str, Any] = {}

    def __init_subclass__(cls) -> None:
        """A method under TF.js's or Keras's name for an event would never be called."""
        events = {folded(event): event for event in _EVENTS}
        for name in vars(cls):
            event = events.get(folded(name).replace("trainbatch", "batch"), name)
            if event != name and event not in vars(cls):
                raise TypeError(f"{cls.__name__}.{name} would never be called: name it {event}")

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: Mapping[str, Any]) -> None:
        self.params = params

    def on_train_begin(self, logs: Logs[float]) -> None: ...

    def on_train_end(self, logs: Logs[float]) -> None: ...

    def on_epoch_begin(self, epoch: int, logs: Logs[float]) -> None: ...

    def on_epoch_end(self, epoch: int, logs: Logs[float]) -> None: ...

    def on_batch_begin(self, batch: int, logs: Logs[float]) -> None: ...

    def on_batch_end(self, batch: int, logs: Logs[float]) -> None: ...

    def close(self) -> None:
        """Let go of files. It is called last, also after an error or Ctrl-C."""

    def watches_batches(self) -> bool:
        """If no callback does, `fit` spares itself the logs of each batch."""
        return any(
            getattr(getattr(self, event), "__func__", None) is not getattr(Callback, event)
            for event in ("on_batch_begin", "on_batch_end")
        )


class CustomCallback(Callback):
    """A callback made of functions, each named after its event.

    >>> callback = tf.CustomCallback(on_epoch_end=lambda epoch, logs: print(logs["loss"]))
    """

    def __init__(self, **functions: Callable[..., object]) -> None:
        for event, function in functions.items():
            if event not in _EVENTS:
                raise TypeError(f"{missing_name('Callback', event, _EVENTS)} (events: {_EVENTS})")
            setattr(self, event, function)


class History(Callback):
    """What `fit` returns: the numbers of the epochs, and a list of values for each score."""

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history: Logs[list[float]] = Logs()

    def on_epoch_end(self, epoch: int, logs: Logs[float]) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)

    def __repr__(self) -> str:
        last = "".join(f", {name}={values[-1]!s:.8}" for name, values in self.history.items())
        return f"<History of {len(self.epoch)} epochs{last}>"


def _to_all(event: str) -> Callable[..., None]:
    def tell(self: CallbackList, *args: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, event)(*args)

    return tell


class CallbackList(Callback):
    """Passes each event on to several callbacks, in order. A dict stands for a `CustomCallback`."""

    def __init__(self, callbacks: Iterable[Any] | Callback | None = None) -> None:
        self.callbacks: list[Callback] = []
        for callback in listed(callbacks):
            self.append(callback)

    def append(self, callback: Callback | Mapping[str, Callable[..., object]]) -> None:
        if not isinstance(callback, Callback | Mapping):
            raise TypeError(f"a callback is a tf.Callback or a dict, got {callback!r:.80}")
        self.callbacks.append(
            callback if isinstance(callback, Callback) else CustomCallback(**callback)
        )

    def watches_batches(self) -> bool:
        return any(callback.watches_batches() for callback in self.callbacks)

    set_model, set_params, close = _to_all("set_model"), _to_all("set_params"), _to_all("close")
    on_train_begin, on_train_end = _to_all("on_train_begin"), _to_all("on_train_end")
    on_epoch_begin, on_epoch_end = _to_all("on_epoch_begin"), _to_all("on_epoch_end")
    on_batch_begin, on_batch_end = _to_all("on_batch_begin"), _to_all("on_batch_end")
