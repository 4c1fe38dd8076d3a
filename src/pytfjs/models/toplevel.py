"""The names of this package that are also `tf.name`."""

from pytfjs.models.loading import load_model

__all__ = ["load_model"]
