"""The names of this package that are also `tf.name`."""

__all__: list[str] = []
