from contextlib import closing

import pytest

from parafit.server.store import Store
from tests.plots.studio import Studio


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    with closing(Store(tmp_path_factory.mktemp("studio"))) as store:
        yield Studio(store)
