"""The REST service: routes, use cases, the contract, storage, plots and the page."""
