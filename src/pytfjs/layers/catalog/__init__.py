"""The built-in layers, by family. Each is written in public ops, as a custom layer would be."""
