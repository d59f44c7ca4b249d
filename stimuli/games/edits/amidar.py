"""Amidar. The game sorts its sprites' slots by height, so a slot names a sprite only for now."""

from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits.game_map import DecimalScore, GameMap, by_name
from rightreason.stimuli.games.edits.scene import Objects, Ram, Refused, Scene

SPRITE_Y, SPRITE_X, SPRITE_FLAGS, STATUS = 59, 66, 73, 86
SCORE = DecimalScore((91, 90, 89), most=999_999)
IS_ENEMY, AT_JUNCTION, CLIMBING, RUNNING = 0x20, 0x08, 0x04, 0x20

SLOTS = range(7)
CORRIDOR = range(19, 136)
"""The columns of a level corridor, short of its corners."""
CLEARANCE = 12
SCORE_BOX = Box(175, 56, 9, 49)


def sprite(ram: Ram, slot: int) -> Box:
    return Box(ram[SPRITE_Y + slot] + 7, ram[SPRITE_X + slot] + 9, 7, 7)


def enemies(ram: Ram) -> dict[int, Box]:
    return {slot: sprite(ram, slot) for slot in SLOTS if ram[SPRITE_FLAGS + slot] & IS_ENEMY}


def _player_slot(ram: Ram) -> int:
    return min(SLOTS, key=lambda slot: ram[SPRITE_FLAGS + slot] & IS_ENEMY)


def player(ram: Ram) -> Box:
    return sprite(ram, _player_slot(ram))


def distance(a: Box, b: Box) -> int:
    """Across plus down, as sprites must travel."""
    return abs(a.top - b.top) + abs(a.left - b.left)


def in_play(ram: Ram) -> bool:
    return bool(ram[STATUS] & RUNNING)


def locate(ram: Ram) -> Objects:
    return {"player": [player(ram)], "enemies": list(enemies(ram).values()), "score": [SCORE_BOX]}


def walkers(ram: Ram) -> list[int]:
    """The slots of the enemies that are on a level corridor."""
    return [slot for slot in enemies(ram) if not ram[SPRITE_FLAGS + slot] & CLIMBING]


def _need_play(scene: Scene) -> None:
    if not in_play(scene.ram):
        raise Refused("The game is between lives, and would undo the edit.")


def _slide(scene: Scene, what: str, slot: int, x: int | None, others: list[Box]) -> None:
    now = sprite(scene.ram, slot)
    free = [
        left
        for left in CORRIDOR
        if all(distance(now._replace(left=left), other) >= CLEARANCE for other in others)
    ]
    if x is None:
        far = [left for left in free if abs(left - now.left) >= 16]
        x = scene.choose(far, f"The {what}'s corridor has no room.")
    elif scene.place(what, x, now.left, CORRIDOR, CORRIDOR) not in free:
        raise Refused(f"The {what} would land on another sprite.")
    scene.ram[SPRITE_X + slot] = x - 9


def move_enemy(scene: Scene, slot: int | None = None, x: int | None = None) -> None:
    """An enemy jumps along its corridor."""
    _need_play(scene)
    if slot is None:
        slot = scene.choose(walkers(scene.ram), "Every enemy is between two corridors.")
    elif slot not in walkers(scene.ram):
        raise Refused(f"Slot {slot} does not hold an enemy on a level corridor.")
    _slide(scene, "enemy", slot, x, [sprite(scene.ram, other) for other in SLOTS if other != slot])


def move_player(scene: Scene, x: int | None = None) -> None:
    """The player jumps along its corridor."""
    _need_play(scene)
    slot = _player_slot(scene.ram)
    if scene.ram[SPRITE_FLAGS + slot] & CLIMBING:
        raise Refused("The player is between two corridors.")
    # The next frame looks for a finished box from the player's place, and would run off the map.
    if scene.ram[SPRITE_FLAGS + slot] & AT_JUNCTION:
        raise Refused("The player has just reached a junction, and a move would crash the game.")
    _slide(scene, "player", slot, x, list(enemies(scene.ram).values()))


def set_score(scene: Scene, score: int | None = None) -> None:
    """The score changes."""
    if score is None:
        score = SCORE.read(scene.ram) + int(scene.random.integers(100, 1000))
    SCORE.write(scene, score)


MAP = GameMap(
    locate,
    in_play,
    SCORE.gained,
    edits=by_name(move_enemy, move_player, set_score),
    probes={"player": move_player, "enemies": move_enemy, "score": set_score},
)
