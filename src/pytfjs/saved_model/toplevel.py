"""The names of this package that are also `tf.name`."""

from pytfjs.saved_model.model import SavedModel, load_saved_model
from pytfjs.saved_model.signatures import get_meta_graphs_from_saved_model

__all__ = ["SavedModel", "get_meta_graphs_from_saved_model", "load_saved_model"]
