import shutil

import pytest

from rightreason.stimuli.render.pipeline import render_study
from support.rendering import quick_study


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder = quick_study(tmp_path_factory.mktemp("render") / "étude 1", seconds=1)
    render_study(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copie à moi")
