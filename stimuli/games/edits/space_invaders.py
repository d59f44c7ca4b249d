"""SpaceInvaders. Places are screen pixels of an object's top left corner."""

from collections.abc import Collection

from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits.game_map import DecimalScore, GameMap, by_name
from rightreason.stimuli.games.edits.scene import Objects, Ram, Refused, Scene

FLEET_Y, ALIENS_LEFT, BOTTOM_ROW, FLEET_X, SHIP_X, PAUSE = 16, 17, 18, 26, 28, 42
SHIELDS = slice(43, 70)
SCORE = DecimalScore((102, 104), most=9999)

SIDE = 6
SHIP_SPAN = range(34, 117)
FLEET_EDGES = 22, 129
"""The fleet turns when an alien reaches one of these."""
LOWEST_ABOVE_SHIELDS = 146


def aliens(ram: Ram) -> dict[tuple[int, int], Box]:
    """By row from the bottom, and column from the left."""
    return {
        (row, column): Box(121 + 2 * ram[FLEET_Y] - 18 * row, ram[FLEET_X] - 1 + 16 * column, 10, 8)
        for row in range(SIDE)
        for column in range(SIDE)
        if ram[BOTTOM_ROW + row] >> column & 1
    }


def in_play(ram: Ram) -> bool:
    return not ram[PAUSE] and bool(aliens(ram))


def _has_shields(ram: Ram) -> bool:
    low = any(box.top > LOWEST_ABOVE_SHIELDS for box in aliens(ram).values())
    return any(ram[SHIELDS]) and not low


def locate(ram: Ram) -> Objects:
    return {
        "ship": [Box(185, ram[SHIP_X] - 1, 10, 7)],
        "aliens": list(aliens(ram).values()),
        "shields": [Box(157, left, 18, 8) for left in (42, 74, 106) if _has_shields(ram)],
        "score": [Box(10, 4, 10, 60)],
    }


def _need_play(scene: Scene) -> None:
    if not in_play(scene.ram):
        raise Refused("The game is between lives or waves, and would undo the edit.")


def remove_aliens(scene: Scene, which: Collection[tuple[int, int]] | None = None) -> None:
    """Some of the aliens vanish."""
    _need_play(scene)
    living = list(aliens(scene.ram))
    if which is None:
        which = [living[i] for i in scene.random.permutation(len(living))[: -(-len(living) // 3)]]
    if absent := set(which) - set(living):
        raise Refused(f"There is no alien at (row, column) {min(absent)}.")
    if len(set(which)) == len(living):
        raise Refused("No alien would be left, and only a shot starts the next wave.")
    for row, column in set(which):
        scene.ram[BOTTOM_ROW + row] &= ~(1 << column)
        scene.ram[ALIENS_LEFT] -= 1


def move_ship(scene: Scene, x: int | None = None) -> None:
    """The ship jumps sideways."""
    _need_play(scene)
    scene.ram[SHIP_X] = scene.place("ship", x, scene.ram[SHIP_X] - 1, SHIP_SPAN, range(16, 41)) + 1


def move_fleet(scene: Scene, x: int | None = None) -> None:
    """The aliens jump sideways together."""
    _need_play(scene)
    widest = 16 * max(column for _, column in aliens(scene.ram))
    span = range(FLEET_EDGES[0] + 1, FLEET_EDGES[1] - widest)
    scene.ram[FLEET_X] = scene.place("fleet", x, scene.ram[FLEET_X] - 1, span, range(6, 27)) + 1


def remove_shields(scene: Scene) -> None:
    """The shields vanish."""
    if not _has_shields(scene.ram):
        raise Refused("There are no shields.")
    scene.ram[SHIELDS] = bytes(len(scene.ram[SHIELDS]))


def set_score(scene: Scene, score: int | None = None) -> None:
    """The score changes."""
    now = SCORE.read(scene.ram)
    score = scene.place("score", score, now, range(0, 10_000), range(100, 1000, 5))
    SCORE.write(scene, score)


def points(before: Ram, after: Ram) -> int:
    # The emulator takes a fall for the counter rolling over.
    return SCORE.gained(before, after) % 10_000


MAP = GameMap(
    locate,
    in_play,
    points,
    edits=by_name(remove_aliens, move_ship, move_fleet, remove_shields, set_score),
    probes={"ship": move_ship, "aliens": move_fleet, "shields": remove_shields, "score": set_score},
    unneeded={"score": Box(8, 0, 14, 160)},
)
