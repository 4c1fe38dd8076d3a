"""What every other part shares: dtypes, shapes, errors, the kernel graph and the registries."""
