"""The public contract for data, models, selections and predictions, over HTTP and in Python."""
