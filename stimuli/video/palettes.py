"""The colours of overlays."""

from colorsys import rgb_to_hsv
from dataclasses import dataclass

from rightreason.study.errors import UserError, did_you_mean

Colour = tuple[int, int, int]
HUES = {
    15: "red",
    45: "orange",
    70: "yellow",
    170: "green",
    260: "blue",
    295: "purple",
    345: "pink",
}
"""The degree at which each colour's name ends."""


@dataclass(frozen=True)
class Palette:
    actor: Colour
    critic: Colour
    actor_on_blue: Colour
    against: Colour = (255, 60, 170)

    def colour(self, head: str, on_blue: bool) -> Colour:
        if head == "critic":
            return self.critic
        return self.actor_on_blue if on_blue else self.actor


PALETTES = {
    "colourblind": Palette(actor=(0, 150, 255), critic=(235, 130, 0), actor_on_blue=(0, 200, 255)),
    "paper": Palette(actor=(0, 0, 255), critic=(255, 0, 0), actor_on_blue=(0, 255, 0)),
}


def find_palette(name: str) -> Palette:
    key = name.strip().lower().replace("-", "").replace("color", "colour")
    if key not in PALETTES:
        raise UserError(f"'{name}' is not a palette. {did_you_mean(key, PALETTES)}")
    return PALETTES[key]


def colour_name(colour: Colour) -> str:
    hue = 360 * rgb_to_hsv(*colour)[0]
    return next((name for end, name in HUES.items() if hue < end), "red")
