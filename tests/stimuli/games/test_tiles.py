import numpy as np
import pytest
from minigrid.core import world_object as objects
from minigrid.core.grid import Grid

from rightreason.stimuli.games.gym.errand import tile_picture

THINGS = [None, objects.Ball("red"), objects.Key("blue"), objects.Floor("green"), objects.Goal()]


@pytest.mark.parametrize("facing", [None, 0, 1, 2, 3])
def test_a_square_is_as_minigrid_draws_it(facing):
    for thing in THINGS:
        theirs = Grid.render_tile(thing, facing, tile_size=8).astype(np.uint8)
        assert np.array_equal(tile_picture(thing, facing, 8), theirs)
