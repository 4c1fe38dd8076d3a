"""Layers, and the models built from them."""
