"""The `tensorflow` backend: kernels run by the TensorFlow C library, without its Python package."""

from pytfjs.backends.tensorflow.backend import TensorFlowBackend as create_backend

__all__ = ["create_backend"]
