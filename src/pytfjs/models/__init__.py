"""Opening a model of either kind."""
