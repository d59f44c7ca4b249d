import shutil

import pytest

from support.designs import designs_study, planned


@pytest.fixture(scope="session")
def answered_designs(tmp_path_factory):
    return designs_study(tmp_path_factory.mktemp("designs"), planned("marks", primary=True))


@pytest.fixture
def designs(answered_designs, tmp_path):
    return shutil.copytree(answered_designs, tmp_path / "designs")
