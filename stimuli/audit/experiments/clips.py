"""A clip of the two branches side by side, under the conditions that decide a verdict."""

from collections.abc import Iterator
from itertools import chain, repeat

from rightreason.stimuli.audit.experiments.common import Subject, Tables, takes_its_best
from rightreason.stimuli.audit.experiments.objects import WATCHED
from rightreason.stimuli.explanations.saliency.catalogue import without_baselines
from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.explanations.saliency.strength import overlay_scale
from rightreason.stimuli.games.atari.catalogue import FRAMES_PER_SECOND
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.games.edits.scene import Refused
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.branches import shadow, wait_for
from rightreason.stimuli.play.outline import show_edit
from rightreason.stimuli.video.clip import encode_clip
from rightreason.stimuli.video.panels import Panels, captioned
from rightreason.stimuli.video.writer import at_game_speed, video_rate

LONGEST_SECONDS = 4


def side_by_side(subject: Subject, edit: NamedEdit, seconds: float) -> Tables:
    """The compared decisions, slowed to `seconds`, at the first moment that holds the edit."""
    try:
        episode = next(subject.moments(1))
        edited = wait_for(episode, edit, subject.seed)
    except (Refused, StopIteration):
        return {}
    method = without_baselines(subject.methods)[0]
    plain = list(episode.fork().play(WATCHED))
    # The first decision is made before the edit is drawn.
    pairs = list(zip(plain, shadow(edited, plain), strict=False))
    maps = [[subject.explain(method, step) for step in pair] for pair in pairs[1:]]
    painter = Painter(subject.agent, {"actor": overlay_scale(chain(*maps))})
    panels = Panels(["unedited", edit.name], subject.agent.game.shape)
    hold = round(min(seconds, LONGEST_SECONDS) * FRAMES_PER_SECOND / (WATCHED - 1))

    def frames() -> Iterator[Screen]:
        still = list(show_edit(episode, edit, subject.seed, FRAMES_PER_SECOND))
        # It opens on the outlined edit, which a paused player then shows.
        for screen in still[len(still) // 4 :]:
            yield captioned(panels.compose([still[0], screen]), "The edit, outlined")
        for number, (pair, scores) in enumerate(zip(pairs[1:], maps, strict=True), 1):
            screens = [
                painter.still(step, {"actor": actor})
                for step, actor in zip(pair, scores, strict=True)
            ]
            moved = subject.action_change(*zip(*pairs[number - 1 : number + 1], strict=True))
            change = f"{moved:.0%} of the action probability moved"
            if takes_its_best(subject.agent):
                change = "the action changed" if moved else "the same action"
            header = f"Decision {number}: {change}"
            yield from repeat(captioned(panels.compose(screens), header), hold)

    game = subject.agent.game
    return encode_clip(at_game_speed(frames(), game), 1, video_rate(game)).arrays()
