"""Problems with trials that can be seen without any agent."""

from math import inf

from rightreason.study.checks.flow import level_problems
from rightreason.study.checks.keys import key_problems
from rightreason.study.checks.problem import Problem, Problems, repeated, unknown
from rightreason.study.spec.flow import Block
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

MOST_TRIALS = 2_000


def trial_problems(study: Study) -> Problems:
    if (total := sum(trial.count for trial in study.trials)) > MOST_TRIALS:
        yield Problem("trials", f"number {total} in all. The limit is {MOST_TRIALS}.")
        return
    names = (name for trial in study.trials for name in {trial.id, *trial.ids})
    yield from repeated("trials", names)
    views = study.views_by_trial()
    for trial in study.trials:
        yield from _trial(study, trial, [v for v in views.get(trial.id, ()) if v in study.views])
    for block in study.blocks:
        yield from _block(study, block)
    yield from key_problems(study)


def _block(study: Study, block: Block) -> Problems:
    key = f"blocks[{block.name}]"
    yield from repeated(f"{key}.controls", block.controls)
    for arm in study.arm_names if block.draw else ():
        pool = sum(trial.count for trial in study.trials_in(block, arm))
        if 0 < pool < (block.draw or 0):
            whose = f" for the arm '{arm}'" if len(study.arms) > 1 else ""
            yield Problem(
                f"{key}.draw", f"is more than the block's trials{whose}: {pool}. Lower it."
            )
    trials = study.trials_in(block)
    if "slider" in block.controls and not any(study.size_of(trial) == 2 for trial in trials):
        yield Problem(f"{key}.controls", "a slider needs trials of two pictures. Remove it.")
    watching = study.device.watch * study.clips.seconds
    for trial in trials:
        if not trial.stimuli and (trial.time_limit or block.time_limit or inf) <= watching:
            where = f"trials[{trial.id}]" if trial.time_limit else key
            message = f"leaves no time to answer after {watching:g} s of watching. Raise it."
            yield Problem(f"{where}.time_limit", message)


def _trial(study: Study, trial: Trial, views: list[str]) -> Problems:
    key = f"trials[{trial.id}]"
    yield from level_problems(study, f"{key}.levels", trial.levels)
    if isinstance(trial.text, dict):
        yield from unknown(f"{key}.text", "arm", trial.text, study.arm_names)
    if bool(trial.agent) == bool(trial.stimuli or trial.pair):
        yield Problem(key, "give one of `pair`, `agent` and `stimuli`.")
        return
    if trial.stimuli:
        form, allowed = "your own files", {"key", "null"}
        yield from _own_files(study, trial, views)
    elif trial.edits:
        form, allowed = "edits", {"count", "edits", "donor"}
        if trial.pair:
            yield Problem(f"{key}.edits", "need a single `agent`, not a `pair`.")
    elif trial.agent:
        form, allowed = "one agent", {"key", "count", "moments", "donor"}
    else:
        form, allowed = "an agent pair", {"key", "count", "moments", "donor"}
        pairs = {pair.name: pair for pair in study.pairs}
        yield from unknown(f"{key}.pair", "pair", [trial.pair], pairs)
        if trial.pair in pairs:
            agents = pairs[trial.pair].agents
            yield from unknown(f"{key}.key", "agent in its pair called", [trial.key], agents)
    size = study.size_of(trial)
    if trial.labels and len(set(trial.labels)) != size:
        yield Problem(f"{key}.labels", f"needs a different label for each stimulus: {size}.")
    optional = {"key", "null", "count", "moments", "edits", "donor"}
    for part in sorted(optional - allowed):
        if getattr(trial, part) != Trial.model_fields[part].default:
            yield Problem(f"{key}.{part}", f"does not apply to a trial with {form}. Remove it.")
    if trial.moments and "moments" in allowed:
        if len(trial.moments) != size:
            yield Problem(f"{key}.moments", f"needs one moment for each agent: {size}.")
        if trial.count > 1:
            yield Problem(f"{key}.count", "chosen `moments` make one trial. Remove one of the two.")


def _own_files(study: Study, trial: Trial, views: list[str]) -> Problems:
    key, roles = f"trials[{trial.id}]", [stimulus.role for stimulus in trial.stimuli]
    if len(set(roles)) < len(roles):
        yield Problem(f"{key}.stimuli", "give each stimulus its own `role`.")
    for number, stimulus in enumerate(trial.stimuli, 1):
        where = f"{key}.stimuli[{number}].views"
        yield from unknown(where, "view", stimulus.views, [v for v in study.views if v != PLAIN])
        for name in views:
            if name != PLAIN and name not in stimulus.views:
                yield Problem(where, f"has no file for the view '{name}', in which it is shown.")
    if len({stimulus.next is None for stimulus in trial.stimuli}) > 1:
        yield Problem(f"{key}.stimuli", "give every stimulus a `next`, or none.")
    if trial.null and (trial.key or trial.size == 1):
        yield Problem(f"{key}.null", "a null trial has several stimuli and no `key`.")
