"""The public ops by family, each with its gradients: convert, validate, run a kernel."""
