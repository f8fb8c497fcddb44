"""Models in the caller's own process: what `parafit.load` returns, and what the estimators stand on."""
