"""The names of this package that are also `tf.name`."""

from pytfjs.models.loading import load_model, load_pipeline

__all__ = ["load_model", "load_pipeline"]
