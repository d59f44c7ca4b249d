"""Whether the answer key could be guessed without reading any overlay."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from statistics import fmean

from scipy.special import bdtr

from rightreason.study.manifest import Clip, TrialKey
from rightreason.study.provenance import Origin
from rightreason.study.spec.stimuli import PLAIN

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
SHOWN = "A summary shows play as it comes, so people may judge by that."
MENDS = {
    "length": "Cut your files to equal lengths.",
    "cue agreement": 'Set hints = "own" under [clips].',
}


def giveaways(
    trials: Mapping[str, TrialKey], clips: Mapping[str, Clip], size_of: Callable[[str], int]
) -> dict[str, dict[str, float]]:
    """For each feature: its mean on the right and the wrong side, and a sign test over trials.

    `higher` is the share of trials in which the right side has more of it, ties counting half.
    Of several wrong sides, the first counts.
    """
    sides = [
        [each.clips for each in sorted(trial.stimuli, key=lambda each: each.role != trial.key)[:2]]
        for trial in trials.values()
        if len(trial.stimuli) > 1 and trial.key in [each.role for each in trial.stimuli]
    ]
    values: dict[str, list[list[float | None]]] = defaultdict(list)
    for right, wrong in sides:
        shown: list[Origin | None] = []
        for view in right:
            files, where = (
                (right[view], wrong[view]),
                "" if view == PLAIN else f" in the view {view}",
            )
            values[f"file size{where}"].append([size_of(file) for file in files])
            # Views that show the same play are tested once.
            if (origin := clips[files[0]].origin) not in shown:
                shown.append(origin)
                for name, feature in FEATURES.items():
                    label = name + (where if origin and origin.reason else "")
                    values[label].append([feature(clips[file]) for file in files])
    tests = {}
    for name, pairs in values.items():
        known = [
            (right, wrong) for right, wrong in pairs if right is not None and wrong is not None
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


def warnings(tests: Mapping[str, Mapping[str, float]], by_score: bool = False) -> Iterator[str]:
    """With `by_score`, how well the agents play is the very thing that people are to see."""
    for name, test in tests.items():
        if test["p"] < 0.05 and not (
            by_score and name.startswith(("score", "points gained", "lives"))
        ):
            mend = MENDS.get(name, SHOWN if " in the view " in name else TIGHTEN)
            yield (
                f"Unaided, {name} predicts the key: {test['right']:.3g} on the right "
                f"side and {test['wrong']:.3g} on the wrong one, over {test['trials']:.0f} trials "
                f"(sign test, p = {test['p']:.2g}). {mend}"
            )
