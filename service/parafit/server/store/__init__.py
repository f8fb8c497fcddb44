"""The only place with SQL or stored files."""

from parafit.server.store.collection import Collection, Precondition, Record
from parafit.server.store.store import Store

__all__ = ["Collection", "Precondition", "Record", "Store"]
