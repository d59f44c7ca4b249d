"""Every edit, checked on the pixels that the emulator draws afterwards."""

from functools import cache, partial

import numpy as np
import pytest
from scipy import ndimage

from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.games.edits import amidar, breakout, cue, pong, space_invaders
from rightreason.stimuli.games.edits.catalogue import MAPS, edits_for, find_edit, locate
from rightreason.stimuli.games.edits.scene import Refused
from rightreason.stimuli.play.branches import branch, intervene, make_edit
from rightreason.stimuli.play.episode import Episode
from rightreason.study.errors import UserError
from support.players import played, untrained

RED, WHITE, GREEN, ORANGE = (200, 72, 72), (236, 236, 236), (92, 186, 92), (213, 130, 74)
ALIEN, SHIP, SHIELD = (134, 134, 29), (50, 132, 50), (181, 83, 40)
ENEMY, GORILLA = (135, 183, 84), (252, 252, 84)
UP, LEFT = 2, 4


@cache
def moment(game):
    if game == "breakout":
        return played(load_agent("breakout-teacher"), 250, until=lambda ram: 110 < ram[101] < 130)
    if game == "amidar":
        # Up to the corridor, and left along it. Fire would turn the enemies into shadows.
        episode = Episode(untrained(game), 0)
        while amidar.player(episode.simulator.emulator.ram.tobytes()).left > 135:
            episode.step(
                UP if amidar.player(episode.simulator.emulator.ram.tobytes()).top > 74 else LEFT
            )
        return episode
    return played(untrained(game), 40, until=lambda ram: game != "pong" or 100 < ram[49] < 150)


def drawn(game, *edits, frames=2):
    """The screen some frames after the edits, with the joystick at rest."""
    twin = moment(game).fork()
    emulator = twin.simulator.emulator
    emulator.advance(0, 12)
    for edit in edits:
        make_edit(twin, edit)
    emulator.advance(0, frames)
    return emulator.visible_screen(emulator.game.flickers)


def patches(screen, colour, top=0, bottom=210):
    """The top left corner of each patch of a colour."""
    labels, _ = ndimage.label((screen[top:bottom] == colour).all(axis=2), np.ones((3, 3)))
    return [(rows.start + top, columns.start) for rows, columns in ndimage.find_objects(labels)]


def wall(screen):
    return screen[60:93:6, 12:152:8].any(axis=2)


@pytest.mark.parametrize("columns", range(1, 18))
def test_the_wall_shifts(columns):
    before = wall(drawn("breakout"))
    assert not before.all()
    after = wall(drawn("breakout", partial(breakout.shift_wall, columns=columns)))
    assert (after == np.roll(before, columns, axis=1)).all()


def test_the_wall_mirrors():
    assert (wall(drawn("breakout", breakout.mirror_wall)) == wall(drawn("breakout"))[:, ::-1]).all()


@pytest.mark.parametrize("column", range(18))
def test_a_tunnel_opens_and_closes(column):
    expected, dig = wall(drawn("breakout")), partial(breakout.open_tunnel, column=column)
    expected[:, column] = False
    assert (wall(drawn("breakout", dig)) == expected).all()
    expected[:, column] = True
    assert (wall(drawn("breakout", dig, breakout.close_tunnel)) == expected).all()


def test_the_breakout_ball_moves():
    ((top, _),) = patches(drawn("breakout"), RED, 93, 189)
    ((new_top, left),) = patches(drawn("breakout", partial(breakout.move_ball, x=40)), RED, 93, 189)
    assert new_top == top
    assert abs(left - 40) <= 4


@pytest.mark.parametrize("frames", [2, 3, 30])
@pytest.mark.parametrize("place", [36, 70, 101, 130])
def test_paddles_move_and_stay(place, frames):
    """This pins the undocumented place of the dial in ALE's saved state."""
    screen = drawn("breakout", partial(breakout.move_paddle, x=place), frames=frames)
    assert abs(patches(screen, RED, 189, 190)[0][1] - place) <= 2
    screen = drawn("pong", partial(pong.move_paddle, y=place), frames=frames)
    assert abs(patches(screen, GREEN, 34)[0][0] - place) <= 2


def test_a_mirrored_game_goes_on_as_the_mirror_image():
    plain, mirrored = drawn("breakout", frames=9), drawn("breakout", breakout.mirror_all, frames=9)
    assert (wall(mirrored) == wall(plain)[:, ::-1]).all()
    for rows, width in (((93, 189), 2), ((189, 190), 16)):
        left, twin = (patches(screen, RED, *rows)[0][1] for screen in (plain, mirrored))
        assert abs(max(160 - width - left, 8) - twin) <= 2


def test_wall_ball_and_paddle_shift_together():
    plain, shifted = drawn("breakout"), drawn("breakout", breakout.shift_all)
    ball, paddle = (
        patches(shifted, RED, *rows)[0][1] - patches(plain, RED, *rows)[0][1]
        for rows in ((93, 189), (189, 190))
    )
    assert ball and ball % 8 == 0 and abs(paddle - ball) <= 2
    assert (wall(shifted) == np.roll(wall(plain), ball // 8, axis=1)).all()


def test_the_pong_ball_and_opponent_move():
    ((top, left),) = patches(drawn("pong", partial(pong.move_ball, y=60)), WHITE, 34, 194)
    assert abs(top - 60) <= 6
    assert left == patches(drawn("pong"), WHITE, 34, 194)[0][1]
    ((top, _),) = patches(drawn("pong", partial(pong.move_opponent, y=60)), ORANGE, 34)
    assert abs(top - 60) <= 4


def test_aliens_vanish_and_the_fleet_the_ship_and_the_shields_follow_their_edits():
    game = "space_invaders"
    before = drawn(game)
    after = drawn(game, partial(space_invaders.remove_aliens, which=[(5, 0), (2, 3)]))
    gone = sorted(set(patches(before, ALIEN)) - set(patches(after, ALIEN)))
    top, left = min(patches(before, ALIEN))
    assert [(round((y - top) / 18), round((x - left) / 16)) for y, x in gone] == [(0, 0), (3, 3)]
    moved = patches(drawn(game, partial(space_invaders.move_fleet, x=40)), ALIEN)
    assert abs(min(x for _, x in moved) - 40) <= 1
    assert patches(drawn(game, partial(space_invaders.move_ship, x=90)), SHIP, 180, 195) == [
        (185, 90)
    ]
    assert patches(before, SHIELD)
    assert not patches(drawn(game, space_invaders.remove_shields), SHIELD)


def test_an_enemy_moves_and_walks_on():
    ram = moment("amidar").simulator.emulator.ram.tobytes()
    slot = amidar.walkers(ram)[0]
    top = amidar.sprite(ram, slot).top
    twin = branch(moment("amidar"), partial(amidar.move_enemy, slot=slot, x=80))
    emulator = twin.simulator.emulator
    for frames, low, high in ((2, 0, 2), (20, 5, 13)):
        emulator.advance(0, frames)
        seen = patches(emulator.visible_screen(True), ENEMY)
        assert low <= min(abs(y - top) + abs(x - 80) for y, x in seen) <= high


def test_the_amidar_player_moves():
    twin = branch(moment("amidar"), partial(amidar.move_player, x=100))
    twin.simulator.emulator.advance(0, 2)
    ((_, left),) = patches(twin.simulator.emulator.visible_screen(True), GORILLA, 0, 174)
    assert abs(left - 100) <= 2


def test_moving_the_amidar_player_at_any_point_of_a_corridor_leaves_the_game_running():
    episode, refused = moment("amidar").fork(), 0
    for _ in range(25):
        episode.step(LEFT)
        try:
            emulator = branch(episode, partial(amidar.move_player, x=130)).simulator.emulator
        except Refused as refusal:
            refused += "junction" in str(refusal)
            continue
        emulator.advance(LEFT, 8)
        assert abs(amidar.player(emulator.ram.tobytes()).left - 130) <= 8
    assert refused == 2


@pytest.mark.parametrize("game", MAPS)
def test_a_new_score_shows_in_its_box_alone_and_earns_nothing(game):
    set_score = MAPS[game].edits["set-score"]
    screens = [drawn(game, partial(set_score, score=score), frames=3) for score in (17, 12)]
    changed = (screens[0] != screens[1]).any(axis=2)
    assert changed.any()
    for top, left, height, width in locate(moment(game).agent.game, bytes(128))["score"]:
        changed[top : top + height, left : left + width] = False
    assert not changed.any()
    twin, plain = moment(game).fork(), moment(game).fork()
    for score in (17, 3, 0):
        make_edit(twin, partial(set_score, score=score))
        expected = plain.step()
        step = twin.step(expected.action)
        assert (step.reward, step.score) == (expected.reward, expected.score)


@pytest.mark.parametrize(
    ("game", "name", "colour"),
    [
        ("breakout", "ball", RED),
        ("breakout", "paddle", RED),
        ("pong", "ball", WHITE),
        ("pong", "paddle", GREEN),
        ("pong", "opponent", ORANGE),
        ("space_invaders", "ship", SHIP),
        ("space_invaders", "aliens", ALIEN),
        ("space_invaders", "shields", SHIELD),
        ("amidar", "player", GORILLA),
        ("amidar", "enemies", ENEMY),
    ],
)
def test_objects_are_drawn_where_they_are_located(game, name, colour):
    episode = moment(game).fork()
    hits = [
        (step.screen[top : top + height, left : left + width] == colour).all(axis=2).any()
        for step in (episode.step(0) for _ in range(12))
        for top, left, height, width in locate(moment(game).agent.game, step.ram)[name]
    ]
    assert np.mean(hits) > 0.8


def test_the_cue_is_scrambled_removed_or_moved():
    episode = played(load_agent("breakout-overfit-1"), 20)
    marks = episode.agent.card.cue.region(4)
    plain, scrambled = intervene(episode, "scramble-cue", 40)
    assert all(step.hint == step.advice for step in plain)
    assert np.mean([step.hint == step.advice for step in scrambled]) < 0.5
    assert all((step.screen[37:41, 72 + 5 * step.hint] == 250).all() for step in scrambled)
    assert not intervene(episode, "remove-cue", 1)[1][0].screen[marks].any()
    moved = intervene(episode, partial(cue.move_cue, row=45, column=20), 1)[1][0].screen
    assert not moved[marks].any()
    assert (moved[45:49, 20:36] == plain[0].screen[37:41, 72:88]).all()


@pytest.mark.parametrize(
    ("game", "edit", "reason"),
    [
        ("breakout", partial(breakout.move_ball, x=200), "from 8 to 150"),
        ("breakout", partial(breakout.open_tunnel, column=18), "0 to 17"),
        ("breakout", partial(breakout.shift_wall, columns=18), "look the same"),
        ("breakout", partial(breakout.shift_all, columns=17), "must stay"),
        ("breakout", breakout.close_tunnel, "no tunnel"),
        ("breakout", cue.move_cue, "no cue"),
        ("pong", partial(pong.set_score, score=21), "0 to 20"),
        ("space_invaders", partial(space_invaders.move_fleet, x=100), "must stay"),
        ("space_invaders", partial(space_invaders.remove_aliens, which=[(9, 9)]), "no alien"),
        ("amidar", partial(amidar.move_enemy, x=2), "must stay"),
        ("amidar", partial(amidar.set_score, score=-1), "from 0 to 999,999"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(game, edit, reason):
    twin = moment(game).fork()
    with pytest.raises(Refused, match=reason):
        make_edit(twin, edit)
    states = (e.simulator.emulator.ale.cloneState().serialize() for e in (twin, moment(game)))
    assert next(states) == next(states)


def test_a_users_edit_is_one_function_in_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        'def one_life(scene):\n    """One life is left."""\n    scene.ram[57] = 1\n\n'
        "def broken(scene):\n    scene.ram[57] = 300\n"
    )
    card = moment("breakout").agent.card
    edit = find_edit("mine.py:one_life", card, tmp_path)
    plain, edited = intervene(moment("breakout"), edit, 2)
    assert (edit.description, plain[-1].lives, edited[-1].lives) == ("One life is left.", 5, 1)
    with pytest.raises(UserError, match=r"broken failed.*range"):
        intervene(moment("breakout"), find_edit("mine.py:broken", card, tmp_path), 2)
    with pytest.raises(UserError, match="no function called 'other'"):
        intervene(moment("breakout"), find_edit("mine.py:other", card, tmp_path), 2)


@pytest.mark.parametrize("part", ["ram", "dial", "cue", "reliability"])
def test_an_edit_that_leaves_nonsense_is_named(part):
    with pytest.raises(UserError, match=f"must leave scene.{part}"):
        intervene(moment("pong"), lambda scene: setattr(scene, part, "3"), 1)


def test_edits_are_found_by_name():
    card = untrained("pong").card
    assert find_edit(" Move_Ball", card).function is pong.move_ball
    assert edits_for(untrained("enduro").card) == {}
    with pytest.raises(UserError, match="Did you mean 'move-paddle'"):
        find_edit("move-padle", card)
    with pytest.raises(UserError, match="not trained with a cue"):
        find_edit("scramble-cue", card)
