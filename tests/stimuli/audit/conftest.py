import pytest

from rightreason.stimuli.audit.experiments import amidar, common


@pytest.fixture(autouse=True)
def short_games(monkeypatch):
    monkeypatch.setattr(common, "GAP_SECONDS", (1, 2))
    monkeypatch.setattr(amidar, "STEPS", 30)
    monkeypatch.setattr(amidar, "READ_EVERY", 15)
