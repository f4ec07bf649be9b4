"""The databases and data folders that the app's tests start their servers on."""

import pytest

from tests.stores import new_store, postgres


@pytest.fixture(scope="session")
def shared_postgres():
    with postgres() as server:
        yield server


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.deployment)])
def database(request):
    """None stands for SQLite. With PostgreSQL comes Redis."""
    return request.getfixturevalue("shared_postgres") if request.param == "postgresql" else None


@pytest.fixture(scope="module")
def module_store(database, tmp_path_factory):
    with new_store(tmp_path_factory.mktemp("server") / "new folder", database) as store:
        yield store


@pytest.fixture
def store(database, tmp_path):
    with new_store(tmp_path / "data", database) as store:
        yield store


@pytest.fixture
def page(new_page):
    return new_page()
