"""Call a Parafit server with data frames. See docs/python.md."""

from parafit.client.client import Client
from parafit.client.model import Model
from parafit.client.replies import Reply
from parafit.errors import ParafitError

__all__ = ["Client", "Model", "ParafitError", "Reply"]
