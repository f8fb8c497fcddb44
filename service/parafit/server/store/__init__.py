"""The only place with SQL or stored files."""

from parafit.server.store.collection import Collection, Record
from parafit.server.store.store import Store

__all__ = ["Collection", "Record", "Store"]
