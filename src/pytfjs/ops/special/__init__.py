"""Random numbers, signals, linear algebra, strings, sparse and ragged tensors; engine tools."""
