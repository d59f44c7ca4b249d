"""The clips that only a study has: those that halt, and sequels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from PIL import Image, ImageOps

from rightreason.stimuli.explanations.explanation import Layer
from rightreason.stimuli.explanations.filming import Reel, film_reel, plain_film
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.branches import make_edit
from rightreason.stimuli.play.outline import show_edit
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.play.survival import HORIZON_SECONDS
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.video.breaks import break_frames, lasting, with_breaks
from rightreason.stimuli.video.panels import GROUND, titled
from rightreason.stimuli.video.writer import at_game_speed, video_rate
from rightreason.study.manifest.provenance import Overlay

EDIT_SECONDS = 3
STOP_SECONDS = 1
SEQUEL_SECONDS = 3


@dataclass(frozen=True)
class _Halted(Layer):
    """The play, and then a still of the game alone: the edit, or else what the agent now faces."""

    layer: Layer | None
    frames: int
    edit: NamedEdit | None

    def films(self, shown: tuple[Stretch, ...]) -> Iterator[Iterator[Screen]]:
        (stretch,) = shown
        plain = [plain_film(stretch.watch(), stretch.agent.game)]
        yield self._film(next(iter(self.layer.films(shown) if self.layer else plain)), stretch)

    def _film(self, play: Iterable[Screen], stretch: Stretch) -> Iterator[Screen]:
        for frame in islice(play, self.frames):
            yield frame
        episode, game = stretch.episode(len(stretch.actions)), stretch.agent.game
        stills: Iterable[Screen]
        if self.edit:
            length = round(EDIT_SECONDS * game.frame_rate)
            stills = at_game_speed(show_edit(episode, self.edit, stretch.seed, length), game)
        else:  # Without the hint, which would tell the move.
            stills = [episode.simulator.render()]
        yield from (_fitted(stretch.player.shown(still), frame.shape) for still in stills)

    def brightness(self) -> float | None:
        return self.layer.brightness() if self.layer else None


def _fitted(screen: Screen, shape: tuple[int, ...]) -> Screen:
    """An explanation's panel beside the game is left blank."""
    if screen.shape == shape:
        return screen
    picture, size = Image.fromarray(screen), (shape[1], shape[0])
    return np.array(ImageOps.pad(picture, size, Image.Resampling.NEAREST, GROUND, (0, 0)))


def film_halted(
    reel: Reel, zoom: int, layer: Layer | None, edit: NamedEdit | None, waits: bool = False
) -> Arrays:
    """A clip that ends on an edit, or else before a decision. Short play leaves a longer still.

    With `waits`, it lasts as long as one from `film_after_summary`.
    """
    if layer and layer.is_still:
        return film_reel(reel, zoom, layer)
    game = reel.stretches[0].agent.game
    held = (EDIT_SECONDS if edit else STOP_SECONDS) * video_rate(game)
    if waits:
        held += reel.frames + break_frames(game)
    halted = _Halted(Overlay(method="halted"), layer, reel.frames, edit)
    return film_reel(reel._replace(frames=reel.frames + math.ceil(held)), zoom, halted)


@dataclass(frozen=True)
class _AfterSummary(_Halted):
    """A summary's moments and then the halted play, each under a title that says which it is."""

    frames_each: int
    titles: Sequence[str]

    def films(self, shown: tuple[Stretch, ...]) -> Iterator[Iterator[Screen]]:
        game = shown[0].agent.game
        plain = (plain_film(stretch.watch(), game) for stretch in shown)
        films = self.layer.films(shown) if self.layer else plain
        moments = (lasting(film, self.frames_each) for film in islice(films, len(shown) - 1))

        def parts() -> Iterator[Iterator[Screen]]:
            yield _titled(lasting(with_breaks(moments, game), self.frames), self.titles[0])
            yield _titled(self._film(next(films), shown[-1]), self.titles[1])

        yield with_breaks(parts(), game)


def _titled(film: Iterable[Screen], title: str) -> Iterator[Screen]:
    return (titled(frame, title) for frame in film)


def film_after_summary(reel: Reel, zoom: int, layer: Layer | None, titles: Sequence[str]) -> Arrays:
    """The last stretch leads up to a stop. It lasts as long as the summary of the others."""
    game, each = reel.stretches[0].agent.game, reel.frames_each or 0
    frames = 2 * reel.frames + break_frames(game) + math.ceil(STOP_SECONDS * video_rate(game))
    both = _AfterSummary(Overlay(method="halted"), layer, reel.frames, None, each, titles)
    return film_reel(Reel(reel.stretches, frames), zoom, both)


@dataclass(frozen=True)
class _AtDecision(Layer):
    """Any plain lead-in, and then the one decision that is shown, before its move is made."""

    layer: Layer | None
    lead_in: Stretch | None

    def films(self, shown: tuple[Stretch, ...]) -> Iterator[Iterator[Screen]]:
        (decision,) = shown
        if self.layer:
            still = next(iter(next(self.layer.films(shown))))
        else:  # Without the hint, which would tell the move.
            still = decision.player.shown(decision.episode(decision.start).simulator.render())
        play = plain_film(self.lead_in.watch(), decision.agent.game) if self.lead_in else ()
        yield chain((_fitted(frame, still.shape) for frame in play), [still])

    def brightness(self) -> float | None:
        return self.layer.brightness() if self.layer else None


def film_decision(reel: Reel, zoom: int, layer: Layer | None, lead_in: Stretch | None) -> Arrays:
    """Without a lead-in it is a picture."""
    held = math.ceil(STOP_SECONDS * video_rate(reel.stretches[0].agent.game))
    reel = reel._replace(frames=reel.frames + held if lead_in else 0)
    return film_reel(reel, zoom, _AtDecision(Overlay(method="halted"), layer, lead_in))


@dataclass(frozen=True)
class _Sequel(Layer):
    edit: NamedEdit | None

    def films(self, shown: tuple[Stretch, ...]) -> Iterator[Iterator[Screen]]:
        for stretch in shown:
            episode = stretch.episode(len(stretch.actions) - 1)
            last = episode.step(stretch.actions[-1], film=True)
            if self.edit:
                make_edit(episode, self.edit, stretch.seed)
            film = plain_film(chain([last], episode.play(film=True)), stretch.agent.game)
            yield map(stretch.player.shown, film)


def film_sequel(stretch: Stretch, zoom: int, edit: NamedEdit | None) -> Arrays:
    """What happened next, from the stretch's last decision on. A game that ends stands still."""
    seconds = HORIZON_SECONDS if edit else SEQUEL_SECONDS
    # An agent's own moves can be its hints only where they have been recorded.
    stretch = replace(stretch, player=replace(stretch.player, own_hints=False))
    reel = Reel((stretch,), round(seconds * video_rate(stretch.agent.game)))
    return film_reel(reel, zoom, _Sequel(Overlay(method="sequel"), edit))
