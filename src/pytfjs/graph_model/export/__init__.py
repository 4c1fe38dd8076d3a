"""Saving any function of tensors as a graph model."""
