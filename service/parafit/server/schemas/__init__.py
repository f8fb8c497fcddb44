"""The public contract, in pydantic."""
