"""TensorFlow's SavedModels, run by its C library."""
