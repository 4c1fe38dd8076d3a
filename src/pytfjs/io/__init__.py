"""Model files, weights and pictures."""

from pytfjs.io.artifacts import ModelArtifacts
from pytfjs.io.bounds import limits
from pytfjs.io.pictures import decode_image
from pytfjs.io.reading import Source, load_weights, read_artifacts

__all__ = ["ModelArtifacts", "Source", "decode_image", "limits", "load_weights", "read_artifacts"]
