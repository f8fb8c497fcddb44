import pytest

from tests.api.calls import SET_B, classifier, upload
from tests.api.operations import IRIS

NAMES = ["Loans_2024", "loans-2025", "loansX2024", "iris", None]


@pytest.fixture
def client(start_server, database_url):
    return start_server(PARAFIT_DATABASE_URL=database_url).client


def test_lists_are_searched_by_part_of_a_name_taken_as_plain_text(client):
    for name in NAMES:
        classifier(client, SET_B, name)
        upload(client, IRIS, name)
    for path in ("/models", "/datasets"):

        def found(search, path=path, **query):
            return [
                item["name"] for item in client.get(path, params={"search": search, **query}).json()["items"]
            ]

        assert found("OAN") == ["loansX2024", "loans-2025", "Loans_2024"]
        assert found("s_2") == ["Loans_2024"]
        assert found("") == NAMES[::-1]
        assert found("2024", name="loansX2024") == ["loansX2024"]
        for text in ("%", "lo%", "i.is", "\\", "/", "' OR ''='", "\0", "İris", "a" * 5000):
            assert found(text) == []
        page = client.get(path, params={"search": "2024", "limit": 1}).json()
        assert found("2024", cursor=page["next"]) == ["Loans_2024"]
