"""A clip of the two branches side by side, under the conditions that decide a verdict."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rightreason.stimuli.audit.branches import Branch, wait_for
from rightreason.stimuli.audit.catalogue import NamedEdit
from rightreason.stimuli.audit.coping import show_edit
from rightreason.stimuli.audit.experiments.common import Subject, Tables
from rightreason.stimuli.audit.experiments.objects import WATCHED
from rightreason.stimuli.audit.scene import Refused
from rightreason.stimuli.games.catalogue import FRAMES_PER_SECOND
from rightreason.stimuli.games.emulator import Screen
from rightreason.stimuli.saliency.catalogue import METHODS
from rightreason.stimuli.video.overlay import glow, lit, overlay_scale
from rightreason.stimuli.video.panels import GROUND, INK, Panels
from rightreason.stimuli.video.writer import at_game_speed, write_video

LONGEST_SECONDS = 4
HEADER_HEIGHT, HEADER_TYPE = 40, 22


def filmed_method(methods: Iterable[str]) -> str:
    """The first method that is no baseline, or else the first."""
    return min(methods, key=lambda name: name in METHODS and METHODS[name].baseline)


def side_by_side(subject: Subject, edit: NamedEdit, seconds: float) -> Tables:
    """The compared decisions, slowed to `seconds`, at the first moment that holds the edit."""
    try:
        episode = next(subject.moments(1))
        edited = wait_for(episode, edit, subject.seed)
    except (Refused, StopIteration):
        return {}
    method = filmed_method(subject.methods)
    plain = list(Branch.of(episode).play(WATCHED))
    # The first decision is made before the edit is drawn.
    pairs = list(zip(plain, edited.shadow(plain), strict=False))
    maps = [[subject.explain(method, step) for step in pair] for pair in pairs[1:]]
    scale = {"actor": overlay_scale(chain(*maps))} if maps else {}
    panels = Panels(["unedited", edit.name])
    hold = round(min(seconds, LONGEST_SECONDS) * FRAMES_PER_SECOND / (WATCHED - 1))

    def frames() -> Iterator[Screen]:
        still = list(show_edit(episode, edit, subject.seed, FRAMES_PER_SECOND))
        # It opens on the outlined edit, which a paused player then shows.
        for screen in still[len(still) // 4 :]:
            yield _with_header(panels.compose([still[0], screen]), "The edit, outlined")
        for number, (pair, scores) in enumerate(zip(pairs[1:], maps, strict=True), 1):
            screens = [
                lit(step.screen, glow({"actor": own}, scale, subject.agent.card))
                for step, own in zip(pair, scores, strict=True)
            ]
            moved = subject.action_change(*zip(*pairs[number - 1 : number + 1], strict=True))
            header = f"Decision {number}: {moved:.0%} of the action probability moved"
            yield from repeat(_with_header(panels.compose(screens), header), hold)

    with tempfile.TemporaryDirectory() as scratch:
        write_video(path := Path(scratch) / "clip.mp4", at_game_speed(frames()))
        return {"clip": np.frombuffer(path.read_bytes(), np.uint8)}


def _with_header(picture: Screen, text: str) -> Screen:
    header = Image.new("RGB", (picture.shape[1], HEADER_HEIGHT), GROUND)
    middle = header.width / 2, HEADER_HEIGHT / 2
    ImageDraw.Draw(header).text(middle, text, INK, ImageFont.load_default(HEADER_TYPE), "mm")
    return np.vstack([header, picture])  # A player's controls cover the bottom.
