"""How the road looks. People and agents get the same drawing, at two sizes."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from rightreason.stimuli.games.game import Screen

SIDE, TILE, VERGE, SCENERY = 36, 6, 9, 18
"""In the agent's pixels: the picture, a thing or a lane, the grass, and the scenery's period."""
SHOWN = 8
"""People see this many pixels for each of the agent's. Shapes are given in theirs."""
FINE, FADED = 3, 0.15

Shape = tuple[str, tuple[int, ...], str]
"""A method of `ImageDraw`, its points and its colour."""
ASPHALT, GRASS, TUFT, PAINT = "#4b4e55", "#3f6b45", "#37603d", "#8d9097"
DARK, UNLIT, WHITE, YELLOW, RED = "#14161c", "#3a3d46", "#f4f4f0", "#ffd83b", "#e03a34"


def _box(*corners: int, fill: str) -> Shape:
    return "rectangle", corners, fill


def _oval(*corners: int, fill: str) -> Shape:
    return "ellipse", corners, fill


def _polygon(*points: int, fill: str) -> Shape:
    return "polygon", points, fill


OBSTACLES: dict[str, list[Shape]] = {
    "cone": [
        _polygon(24, 3, 39, 39, 9, 39, fill="#ff7f1f"),
        _polygon(18, 18, 30, 18, 33, 25, 15, 25, fill=WHITE),
        _box(4, 38, 44, 44, fill="#ff7f1f"),
    ],
    "barrier": [
        *(_box(left, 6, left + 5, 44, fill=WHITE) for left in (8, 35)),
        _box(3, 10, 45, 33, fill=RED),
        *(_polygon(x, 33, x + 8, 10, x + 14, 10, x + 6, 33, fill=WHITE) for x in (8, 26)),
    ],
    "sheep": [
        *(_box(left, 32, left + 4, 45, fill=DARK) for left in (11, 27)),
        *(
            _oval(x, y, x + 21, y + 21, fill=WHITE)
            for x, y in ((2, 12), (11, 5), (11, 18), (19, 12))
        ),
        _oval(33, 9, 47, 25, fill=DARK),
    ],
    "barrel": [
        ("rounded_rectangle", (7, 4, 41, 44), "#a052e8"),
        *(_box(7, top, 41, top + 3, fill="#5b2a8c") for top in (14, 31)),
    ],
    "tree": [
        _box(20, 36, 28, 46, fill="#8a5a2b"),
        _polygon(24, 2, 39, 22, 33, 22, 46, 39, 2, 39, 15, 22, 9, 22, fill="#43d648"),
    ],
    "ball": [_oval(5, 5, 43, 43, fill="#ff6fc0"), _oval(13, 12, 23, 22, fill=WHITE)],
    "tyre": [_oval(3, 3, 45, 45, fill="#000000"), _oval(17, 17, 31, 31, fill=PAINT)],
    "bin": [
        _polygon(8, 14, 40, 14, 36, 45, 12, 45, fill="#2fd6b8"),
        _polygon(4, 12, 4, 7, 19, 7, 19, 3, 29, 3, 29, 7, 44, 7, 44, 12, fill="#2fd6b8"),
        *(_box(left, 20, left + 2, 39, fill="#167a69") for left in (17, 29)),
    ],
}
SIGNALS: dict[str, list[list[Shape]]] = {
    "arrow": [
        [_polygon(4, 24, 26, 6, 26, 18, 42, 18, 42, 30, 26, 30, 26, 42, fill=WHITE)],
        [_polygon(24, 4, 42, 22, 30, 22, 30, 43, 18, 43, 18, 22, 6, 22, fill=WHITE)],
        [_polygon(44, 24, 22, 6, 22, 18, 6, 18, 6, 30, 22, 30, 22, 42, fill=WHITE)],
    ],
    "lamps": [
        [_oval(x, 9, x + 12, 39, fill=WHITE if x == lit else UNLIT) for x in (3, 18, 33)]
        for lit in (3, 18, 33)
    ],
    "shapes": [
        [_box(11, 11, 37, 37, fill=RED)],
        [_oval(9, 9, 39, 39, fill=WHITE)],
        [_polygon(24, 6, 42, 24, 24, 42, 6, 24, fill=YELLOW)],
    ],
}
"""Each form's face for each move."""
_SHAPES: dict[str, list[Shape]] = {
    **OBSTACLES,
    **{
        f"{form} {move}": [("rounded_rectangle", (0, 0, 48, 48), DARK), *face]
        for form, faces in SIGNALS.items()
        for move, face in enumerate(faces)
    },
    "car": [
        *(_box(6, top, 42, top + 9, fill=DARK) for top in (8, 32)),
        ("rounded_rectangle", (9, 0, 39, 48), YELLOW),
        _polygon(12, 13, 36, 13, 33, 22, 15, 22, fill=DARK),
        _polygon(15, 35, 33, 35, 35, 40, 13, 40, fill=DARK),
    ],
    "crash": [
        _polygon(*(24 + reach * np.array(ray)).round().ravel().astype(int), fill=fill)
        for turns in [np.linspace(0, 2 * np.pi, 16, endpoint=False)]
        for ray in [np.c_[np.sin(turns), np.cos(turns)] * np.tile([1, 0.55], 8)[:, None]]
        for reach, fill in ((27, WHITE), (22, RED), (12, YELLOW))
    ],
}


class Thing(NamedTuple):
    name: str
    top: int
    left: int
    is_faded: bool = False


def _drawn(shapes: Iterable[Shape], height: int, width: int, scale: int) -> Screen:
    """RGBA, with `scale` pixels for each of the agent's."""
    image = Image.new("RGBA", (width * SHOWN * FINE, height * SHOWN * FINE))
    for method, points, colour in shapes:
        radius = {"radius": 8 * FINE} if method == "rounded_rectangle" else {}
        getattr(ImageDraw.Draw(image), method)([FINE * at for at in points], fill=colour, **radius)
    return np.asarray(image.reduce(FINE * SHOWN // scale))


@cache
def _sprite(name: str, is_faded: bool, scale: int) -> tuple[Any, Any]:
    """Its light, and the share of what lies behind that shows through."""
    drawn = _drawn(_SHAPES[name], TILE, TILE, scale).astype(np.float32)
    cover = drawn[..., 3:].repeat(3, axis=2) / 255 * (FADED if is_faded else 1)
    return drawn[..., :3] * cover, 1 - cover


@cache
def _scenery(scale: int) -> Screen:
    """Longer than the picture, which slides along it."""
    length, kerb, lane = SIDE + SCENERY, VERGE * SHOWN, TILE * SHOWN
    across, down = SIDE * SHOWN, length * SHOWN
    shapes = [
        _box(0, 0, across, down, fill=GRASS),
        _box(kerb - 3, 0, across - kerb + 3, down, fill=PAINT),
        _box(kerb, 0, across - kerb, down, fill=ASPHALT),
    ]
    for top in range(0, down, SCENERY * SHOWN // 2):
        shapes += [
            _box(x - 1, top, x + 1, top + 34, fill=PAINT) for x in (kerb + lane, kerb + 2 * lane)
        ]
    for top in range(0, down, SCENERY * SHOWN):
        tufts = ((8, top + 10), (36, top + 84), (228, top + 40), (254, top + 112))
        shapes += [_oval(x, y, x + 24, y + 16, fill=TUFT) for x, y in tufts]
    return np.ascontiguousarray(_drawn(shapes, length, SIDE, scale)[..., :3])


def picture(things: Iterable[Thing], travelled: int, scale: int) -> Screen:
    """The things are drawn in their order. They may reach past the top or the bottom."""
    screen = _scenery(scale)[-travelled % SCENERY * scale :][: SIDE * scale].copy()
    for name, top, left, is_faded in things:
        if -TILE < top < SIDE:
            light, clear = _sprite(name, is_faded, scale)
            rows = slice(max(-top, 0) * scale, (SIDE - top) * scale)
            tile = screen[
                max(top, 0) * scale : (top + TILE) * scale, left * scale : (left + TILE) * scale
            ]
            tile[:] = tile * clear[rows] + light[rows]
    return screen
