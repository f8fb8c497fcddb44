from contextlib import ExitStack, closing

import pytest

from parafit.server.store import Store


@pytest.fixture
def open_store(tmp_path, database_url):
    """Each store that it opens is like another worker on the same database."""
    with ExitStack() as stores:
        yield lambda: stores.enter_context(closing(Store(tmp_path, database_url)))


@pytest.fixture
def store(open_store):
    return open_store()
