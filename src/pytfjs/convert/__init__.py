"""To and from other ecosystems. Each function needs the extra that it names."""

from pytfjs.convert.from_keras import read_keras, to_tfjs
from pytfjs.convert.to_others import to_onnx, to_safetensors

__all__ = ["read_keras", "to_onnx", "to_safetensors", "to_tfjs"]
