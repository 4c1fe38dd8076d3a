"""Model files, weights and pictures."""
