"""The conversions of `stimuli.own`, without the changes that they report."""

from pathlib import Path

from rightreason.stimuli.own.convert import convert
from rightreason.stimuli.render.shelf import Made


def convert_image(source: Path) -> Made:
    return Made(*convert(source)[0])


convert_video = convert_image
