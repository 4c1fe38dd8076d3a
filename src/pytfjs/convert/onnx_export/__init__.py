"""From a traced graph of kernels to ONNX. Importing any of these modules needs `onnx`."""
