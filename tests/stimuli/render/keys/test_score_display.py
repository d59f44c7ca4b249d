"""A score on the screen is found, whichever of a study's games shows it."""

import pytest

from rightreason.stimuli.play.player import Player
from rightreason.stimuli.render.keys.score_display import score_display
from rightreason.stimuli.tasks.cache import TaskCache
from support.games import clock


class Scoreless(clock.Clock):
    def __init__(self, render_mode=None):
        super().__init__(render_mode, pay=0.0, steps=10)


@pytest.mark.parametrize("order", [1, -1])
def test_a_game_that_cannot_be_tested_hides_no_leak_in_another(tmp_path, order):
    scoreless = Player.of(clock.playing(lambda stake, time: [time, time, time], Scoreless))
    telling, cache = Player.of(clock.steady()), TaskCache(tmp_path)
    assert score_display([scoreless], cache)["verdict"] == "untested"
    assert score_display([scoreless, telling][::order], cache)["verdict"] == "leak"
