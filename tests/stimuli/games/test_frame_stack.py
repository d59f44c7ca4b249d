import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rightreason.stimuli.games.preprocessing import FrameStack, Preprocessing


@given(
    recipe=st.sampled_from(["grey-resize", "resize-grey"]),
    rows=st.sampled_from([(0, 210), (35, 195), (0, 176), (10, 190), (0, 250), (0, 8)]),
    size=st.sampled_from([80, 84]) | st.integers(8, 256),
    seed=st.integers(0, 99),
)
def test_shrinking_the_changed_bands_equals_shrinking_the_screen(recipe, rows, size, seed):
    preprocessing = Preprocessing(recipe=recipe, rows=rows, size=size, stack=2)
    stack, random = FrameStack(preprocessing), np.random.default_rng(seed)
    screen, older = random.integers(256, size=(210, 160, 3), dtype=np.uint8), np.zeros((size, size))
    for count in (0, 3, 0, 40, 1):
        screen[random.integers(210, size=count)] = random.integers(256, size=(count, 160, 3))
        newest = preprocessing.shrink(screen)
        np.testing.assert_array_equal(stack.push(screen), [older, newest])
        older = newest
