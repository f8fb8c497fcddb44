"""The HTTP layer: thin routes, errors, limits and keys."""
