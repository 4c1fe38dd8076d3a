"""The kernel language, and the passes that turn a graph of kernels into loop nests."""
