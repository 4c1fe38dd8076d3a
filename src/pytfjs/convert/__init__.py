"""To and from other ecosystems: ONNX, safetensors and Keras."""
