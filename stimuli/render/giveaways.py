"""Whether the answer key could be guessed from the plain clips, without any overlay."""

from collections.abc import Callable, Iterator, Mapping
from statistics import fmean

from scipy.special import bdtr

from rightreason.study.manifest import Clip, TrialKey

FEATURES: dict[str, Callable[[Clip], float | None]] = {
    "length": lambda clip: clip.seconds,
    "score": lambda clip: clip.play.score_end if clip.play else None,
    "points gained": lambda clip: (
        clip.play.score_end - clip.play.score_start if clip.play else None
    ),
    "lives": lambda clip: clip.play.lives_end if clip.play else None,
    "cue flicker": lambda clip: clip.play.cue_flicker if clip.play else None,
    "cue agreement": lambda clip: clip.play.cue_agreement if clip.play else None,
}
TIGHTEN = "Tighten [clips.matching], or change the seed."
MENDS = {
    "length": "Cut your files to equal lengths.",
    "cue agreement": 'Set hints = "own" under [clips].',
}


def giveaways(
    trials: Mapping[str, TrialKey], clips: Mapping[str, Clip]
) -> dict[str, dict[str, float]]:
    """For each feature: its mean on the right and the wrong side, and a sign test over trials.

    `higher` is the share of trials in which the right side has more of it, ties counting half.
    """
    sides = [
        [clips[next(iter(each.clips.values()))] for each in ordered]
        for trial in trials.values()
        if len(trial.stimuli) == 2 and trial.key in [each.role for each in trial.stimuli]
        for ordered in [sorted(trial.stimuli, key=lambda each: each.role != trial.key)]
    ]
    tests = {}
    for name, feature in FEATURES.items():
        values = [(feature(right), feature(wrong)) for right, wrong in sides]
        known = [
            (right, wrong) for right, wrong in values if right is not None and wrong is not None
        ]
        if known:
            higher, lower = sum(a > b for a, b in known), sum(a < b for a, b in known)
            tests[name] = {
                "trials": len(known),
                "right": round(fmean(right for right, _ in known), 4),
                "wrong": round(fmean(wrong for _, wrong in known), 4),
                "higher": round(0.5 + (higher - lower) / (2 * len(known)), 4),
                "p": round(min(1.0, 2 * float(bdtr(min(higher, lower), higher + lower, 0.5))), 6),
            }
    return tests


def warnings(tests: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    for name, test in tests.items():
        if test["p"] < 0.05:
            yield (
                f"Without any overlay, {name} predicts the key: {test['right']:.3g} on the right "
                f"side and {test['wrong']:.3g} on the wrong one, over {test['trials']:.0f} trials "
                f"(sign test, p = {test['p']:.2g}). {MENDS.get(name, TIGHTEN)}"
            )
