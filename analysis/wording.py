"""A study's design in sentences, for the preregistration and the methods paragraph alike."""

import re

from rightreason.analysis.answer_key import (
    DECLARED,
    battery_summary,
    key_sources,
    prediction_source,
)
from rightreason.analysis.explanations import describe_view
from rightreason.analysis.grammar import counted, listed, quoted
from rightreason.study.manifest import Manifest, TrialKey
from rightreason.study.spec.fielding import Exclusions
from rightreason.study.spec.flow import Block
from rightreason.study.spec.study import Study

_RULES = {
    "min_seconds": "finished in under {:g} s",
    "min_trial_seconds": "took under {:g} s on their median trial",
    "min_coverage": "played less than {:.0%} of the videos",
    "max_hidden_seconds": "had the tab hidden for over {:g} s",
    "late": "finished after their place had expired",
}
_COUNTING_RULES = {
    "max_failed_attention": ("failed", "attention check"),
    "max_stalls": ("had", "playback stall"),
}


def _views(block: Block) -> str:
    if block.rotate:
        return f"with the views {listed(block.rotate)} rotated over trials"
    return f"in the view '{block.view}'" if isinstance(block.view, str) else "in their arm's view"


def _block(study: Study, block: Block) -> str:
    arms = [arm for arm in study.arm_names if block.is_for(arm)]
    pools = sorted({sum(trial.count for trial in study.trials_in(block, arm)) for arm in arms})
    trials = counted(pools[-1], "trial")
    if len(pools) > 1:
        trials = f"{pools[0]} to {trials}, by arm,"
    if block.draw:
        trials = f"{block.draw} drawn from {trials}"
    notes = [f"block '{block.name}'"]
    notes += [f"only in {listed(arms)}"] * (len(arms) < len(study.arms))
    notes += ["depending on earlier answers"] * any(
        each.show_if for each in (block, *study.trials_in(block))
    )
    notes += ["with feedback"] * block.feedback
    notes += [f"at most {block.time_limit or 0:g} s each"] * bool(block.time_limit)
    return f"{trials} {_views(block)} ({', '.join(notes)})"


def _tensed(text: str, past: bool) -> str:
    """Each `<present/past>` becomes one of the two. No name in a study can hold these marks."""
    return re.sub(r"<(\w+)/(\w+)>", r"\2" if past else r"\1", text)


def describe_design(study: Study, manifest: Manifest, *, past: bool = False) -> str:
    sentences = []
    if len(study.arms) > 1:
        sentences.append(
            f"Participants <are/were> assigned to the arms {listed(study.arm_names)}: each "
            "<joins/joined> an arm with the fewest people, with ties broken at random."
        )
    blocks = [block for block in study.blocks if not block.practice]
    shown = {name for block in blocks for trial in study.trials_in(block) for name in trial.ids}
    steps = [_block(study, block) for block in blocks]
    order = ", in counterbalanced order" * any(block.counterbalance for block in blocks)
    judged = listed(steps, "and" if order else "and then")
    sentences.append(f"Each participant <judges/judged> {judged}{order}.")
    views: dict[str, list[str]] = {}
    for name in study.views:
        if what := describe_view(study, manifest, name):
            views.setdefault(what, []).append(f"'{name}'")
    sentences += [
        f"In the view{'s' * (len(names) > 1)} {listed(names)}, people <see/saw> {what}."
        for what, names in views.items()
    ]
    keys = [trial for name, trial in manifest.trials.items() if name in shown]
    return _tensed(" ".join([*sentences, *_scoring(manifest, keys), *_own_keys(study, keys)]), past)


def _scoring(manifest: Manifest, keys: list[TrialKey]) -> list[str]:
    sentences = []
    sizes = sorted({len(trial.stimuli) for trial in keys})
    several = max(sizes, default=1) > 1
    if several:
        places = "sides" if sizes[-1] == 2 else "positions"
        many = "two" if sizes == [2] else listed(list(map(str, sizes)), "or")
        sentences.append(
            f"A trial <shows/showed> {many} stimuli, with their {places} counterbalanced."
        )
    if pairs := {trial.pair for trial in keys if trial.pair and not trial.null}:
        noun = {1: "agent", 2: "agent pair"}.get(sizes[-1], "agent group")
        sentences.append(f"The scored trials <draw/drew> on {counted(len(pairs), noun)}.")
    if nulls := sum(trial.null for trial in keys):
        sentences.append(
            f"Null trials ({nulls} of {len(keys)}) <count/counted> towards false alarms only."
        )
    if sources := key_sources(manifest, keys):
        sentences.append(f"The answer key <is/was> {'; or, in other trials, '.join(sources)}.")
        sentences += battery_summary(manifest)
        sentences.append(
            "A judgement <is/was> right if it <matches/matched> the key, so an undecided one "
            "<counts/counted> against accuracy."
        )
    return sentences


def _own_keys(study: Study, keys: list[TrialKey]) -> list[str]:
    """The questions that are scored apart from the trial's one key."""
    sources = {
        DECLARED: {name for trial in study.trials for name in trial.keys},
        "taken from what the agent did": {
            name for trial in keys for name in trial.keys if name not in trial.predictions
        },
    }
    for trial in keys:
        for name, record in trial.predictions.items():
            sources.setdefault(prediction_source(record), set()).add(name)
    sentences = [
        f"The keys to {listed(list(map(quoted, sorted(names))))} <are/were> {source}."
        for source, names in sources.items()
        if names
    ]
    if any(question.control == "many" for question in study.scored_questions()):
        sentences.append(
            "Partial credit <is/was> the share of right options chosen less the share of wrong "
            "ones, and at least 0."
        )
    if any(b.time_limit for b in study.blocks) or any(t.time_limit for t in study.trials):
        sentences.append("An answer for which time ran out <counts/counted> as wrong.")
    return sentences


def _rule(key: str, value: float) -> str:
    if key in _RULES:
        return _RULES[key].format(value)
    verb, noun = _COUNTING_RULES[key]
    return f"{verb} more than {counted(value, noun)}" if value else f"{verb} any {noun}"


def describe_exclusions(rules: Exclusions, *, past: bool = False) -> str:
    broken = [_rule(*each) for each in rules.model_dump(exclude_defaults=True).items()]
    more = f", less those who {listed(broken, 'or')}" if broken else ""
    return _tensed(f"The analysis <takes/took> everyone who completed{more}.", past)
