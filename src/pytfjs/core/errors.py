"""The errors that are particular to pytfjs."""


class ModelError(ValueError):
    """A fault in a model's files. The message names the file and the cause."""


class TracingError(TypeError):
    """Python asked for the values of a tensor while `jit` was only recording its use."""


class BackendError(RuntimeError):
    """A backend is not available, or its device failed."""
