"""From tables to fitted models and their answers, with no server. The service and Python callers share it."""
