import pytest

from rightreason.db.connection.database import Database
from support.postgres import postgres  # noqa: F401
from support.studies import controlled_study, own_videos_study


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    """What `--database` would be given."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def folder(tmp_path):
    """A study of nine pages in two arms."""
    return own_videos_study(tmp_path / "my étude 100%")


@pytest.fixture
def controlled(tmp_path):
    return controlled_study(tmp_path / "controlled")


@pytest.fixture
def database(folder, url):
    with Database.open(folder, url) as opened:
        yield opened
