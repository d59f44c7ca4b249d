"""How the right side of each trial differs from the wrong one, without reading any overlay."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from scipy.special import bdtr

from rightreason.study.manifest import Clip, TrialKey
from rightreason.study.manifest.provenance import Origin
from rightreason.study.spec.stimuli import PLAIN

SizeOf = Callable[[str], int]


class Compared(NamedTuple):
    """One feature of one trial."""

    right: float
    wrong: float
    clips: tuple[Clip, Clip]


class Feature(NamedTuple):
    name: str
    view: str

    def __str__(self) -> str:
        return self.name if self.view == PLAIN else f"{self.name} in the view {self.view}"


def features(clip: Clip) -> dict[str, float]:
    found: dict[str, float | None] = {"length": clip.seconds}
    if play := clip.play:
        gained = play.score_end - play.score_start if play.points is None else play.points
        lost = play.lives_start - play.lives_end if play.lives_lost is None else play.lives_lost
        if clip.origin and clip.origin.score_hidden:
            # The field may still show how far a game has come, as Breakout's wall does.
            found |= {"progress": play.score_end, "points gained": gained, "lives lost": lost}
        else:
            found |= {"score": play.score_end, "points gained": gained, "lives": play.lives_end}
        found |= {"cue flicker": play.cue_flicker, "cue agreement": play.cue_agreement}
    return {name: value for name, value in found.items() if value is not None}


def compare_sides(
    trials: Iterable[TrialKey], clips: Mapping[str, Clip], size_of: SizeOf
) -> dict[Feature, list[Compared]]:
    """Of several wrong sides, the first counts."""
    compared: dict[Feature, list[Compared]] = defaultdict(list)
    for trial in trials:
        if len(trial.stimuli) < 2 or trial.key not in [each.role for each in trial.stimuli]:
            continue
        right, wrong, *_ = sorted(trial.stimuli, key=lambda each: each.role != trial.key)
        shown: list[Origin | None] = []
        for view in right.clips:
            files = right.clips[view], wrong.clips[view]
            both = clips[files[0]], clips[files[1]]
            sizes = Compared(size_of(files[0]), size_of(files[1]), both)
            compared[Feature("file size", view)].append(sizes)
            # Views that show the same play are tested once.
            if (origin := both[0].origin) not in shown:
                shown.append(origin)
                ours, theirs = map(features, both)
                for name in (name for name in ours if name in theirs):
                    feature = Feature(name, view if origin and origin.reason else PLAIN)
                    compared[feature].append(Compared(ours[name], theirs[name], both))
    return compared


def sign_test(gaps: Sequence[float]) -> float:
    higher, lower = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    return min(1.0, 2 * float(bdtr(min(higher, lower), higher + lower, 0.5)))


def giveaways(
    trials: Mapping[str, TrialKey], clips: Mapping[str, Clip], size_of: SizeOf
) -> dict[str, dict[str, float]]:
    """For each feature: its mean on the right and the wrong side, and a sign test over trials.

    `higher` is the share of trials in which the right side has more of it, ties counting half.
    """
    tests = {}
    for feature, known in compare_sides(trials.values(), clips, size_of).items():
        gaps = [each.right - each.wrong for each in known]
        tests[str(feature)] = {
            "trials": len(known),
            "right": round(fmean(each.right for each in known), 4),
            "wrong": round(fmean(each.wrong for each in known), 4),
            "higher": round(0.5 + sum((g > 0) - (g < 0) for g in gaps) / (2 * len(known)), 4),
            "p": round(sign_test(gaps), 6),
        }
    return tests
