"""A study's design in sentences, for the preregistration and the methods paragraph alike."""

import re
from collections.abc import Iterator

from rightreason.analysis.prose.answer_key import (
    DECLARED,
    battery_summary,
    key_sources,
    prediction_source,
)
from rightreason.analysis.prose.grammar import counted, listed, quoted
from rightreason.analysis.prose.procedure import (
    analysed_blocks,
    analysed_trials,
    describe_procedure,
    trials_met,
)
from rightreason.analysis.selection import scores_a_guess
from rightreason.study.manifest import Manifest, TrialKey
from rightreason.study.questions.base import Question
from rightreason.study.questions.pick import SAME, UNSURE
from rightreason.study.spec.fielding import BlockRule, Exclusions
from rightreason.study.spec.study import Study

_RULES = {
    "min_seconds": "finished in under {:g} s",
    "min_trial_seconds": "took under {:g} s on their median trial",
    "min_coverage": "played less than {percent:g}% of a trial's videos on average",
    "max_hidden_seconds": "had the tab hidden for over {:g} s in all",
    "late": "finished after their place had expired",
}
_COUNTING_RULES = {
    "max_failed_attention": ("failed", "attention check"),
    "max_stalls": ("had", "playback stall"),
}
UNDECIDED = {UNSURE: "“can't tell”", SAME: "“about the same”"}


def _tensed(text: str, past: bool) -> str:
    """Each `<present/past>` becomes one of the two. No name in a study can hold these marks."""
    return re.sub(r"<(\w+)/(\w+)>", r"\2" if past else r"\1", text)


def describe_design(
    study: Study, manifest: Manifest, *, past: bool = False, run_here: bool = True
) -> str:
    trials, judged = analysed_trials(study), study.scored_trials()
    shown = [manifest.trials[name] for trial in trials for name in trial.ids]
    keyed = [manifest.trials[name] for t in trials if t.id in judged for name in t.ids]
    scored = [
        entry
        for trial in trials
        for entry in (manifest.trials[name] for name in trial.ids)
        if not entry.null and (trial.keyed or (trial.id in judged and entry.key))
    ]
    sentences = [*describe_procedure(study, manifest, run_here=run_here), *_agents(scored)]
    if nulls := sum(entry.null for entry in shown):
        sentences.append(
            f"Null trials ({nulls} of {len(shown)}) <are/were> left out of accuracy, and picking a "
            "stimulus on one <is/was> a false alarm."
        )
    if sources := key_sources(manifest, keyed):
        sentences.append(f"The answer key <is/was> {'; or, in other trials, '.join(sources)}.")
        sentences += battery_summary(manifest, keyed)
    sentences += _own_keys(study, shown)
    if scored:
        sentences += _scoring(study)
    return _tensed(" ".join(sentences), past)


def _agents(scored: list[TrialKey]) -> Iterator[str]:
    """`pair` also names an agent that is shown alone, and any group of a researcher's own files."""
    groups: dict[str, set[str]] = {}
    for trial in scored:
        if trial.pair:
            noun = {1: "agent", 2: "agent pair"}.get(len(trial.stimuli), "agent group")
            groups.setdefault(noun, set()).add(trial.pair)
    if not groups:
        return
    parts = [
        counted(len(names), noun) + (" shown alone" if noun == "agent" and len(groups) > 1 else "")
        for noun, names in groups.items()
    ]
    if loose := sum(not trial.pair for trial in scored):
        parts.append(f"the files of {counted(loose, 'other trial')}")
    places = {(t.pair, each.agent) for t in scored if t.pair for each in t.stimuli}
    agents = {agent for _, agent in places}
    shared = None not in agents and len(agents) < len(places)
    total = f", with {counted(len(agents), 'agent')} in all" if shared else ""
    yield f"The scored trials <draw/drew> on {listed(parts)}{total}."


def _own_keys(study: Study, shown: list[TrialKey]) -> list[str]:
    """The questions that are scored apart from the trial's one key."""
    sources = {
        DECLARED: {name for trial in analysed_trials(study) for name in trial.keys},
        "taken from what the agent did": {
            name for trial in shown for name in trial.keys if name not in trial.predictions
        },
    }
    for trial in shown:
        for name, record in trial.predictions.items():
            sources.setdefault(prediction_source(record), set()).add(name)
    return [
        f"The keys to {listed(list(map(quoted, sorted(names))))} <are/were> {source}."
        for source, names in sources.items()
        if names
    ]


def _scoring(study: Study) -> Iterator[str]:
    asked: dict[str, Question] = {}
    timed, scored = False, study.scored_questions()
    for block in analysed_blocks(study):
        in_block = {question.id: question for question in scored if question.id in block.questions}
        asked |= in_block
        timed |= bool(in_block) and any(
            t.time_limit or block.time_limit for t in trials_met(study, block)
        )
    single = [question for question in asked.values() if question.one_choice]
    offered = [
        UNDECIDED.get(option.value, quoted(option.label))
        for question in single
        for option in study.options_of(question)
        if option.value == UNSURE or question.picks_stimulus
    ]
    undecided = list(dict.fromkeys(offered))
    if timed and single:
        undecided.append("a time-out")
    yield "An answer <is/was> right if it <matches/matched> the key."
    if undecided:
        verb = "<counts/counted>" if len(undecided) == 1 else "<count/counted>"
        worth = (
            "as a guess would on average" if study.analysis.undecided_scores_chance else "as wrong"
        )
        yield f"In accuracy, {listed(undecided)} {verb} {worth}."
        plan = study.analysis
        if not plan.undecided_scores_chance and any(
            scores_a_guess(plan, c) for c in plan.contrasts
        ):
            yield "In a test against chance, such an answer <counts/counted> as a guess would."
    if timed and len(single) < len(asked):
        yield "A time-out on a question without a level of chance <counts/counted> as wrong."
    if any(question.partial_credit for question in asked.values()):
        yield (
            "Partial credit <is/was> the share of right options chosen less the share of wrong "
            "ones, and at least 0."
        )


def _rule(key: str, value: float) -> str:
    if key in _RULES:
        return _RULES[key].format(value, percent=100 * value)
    verb, noun = _COUNTING_RULES[key]
    return f"{verb} more than {counted(value, noun)}" if value else f"{verb} any {noun}"


def describe_exclusions(rules: Exclusions, *, past: bool = False) -> str:
    settings = rules.model_dump(exclude_defaults=True, exclude={"blocks"})
    if broken := [_rule(*each) for each in settings.items()]:
        text = f"Of those who completed, anyone <is/was> excluded who {listed(broken, 'or')}."
    else:
        text = "No rule <excludes/excluded> anyone who completed"
        text += " from the whole study." if rules.blocks else "."
    return _tensed(text, past)


def describe_block_rule(block: str, rule: BlockRule, *, past: bool = False) -> str:
    summed = listed(list(map(quoted, rule.sum_of)))
    return _tensed(
        f"A person's answers in the block {quoted(block)} <are/were> left out if the sum of their "
        f"{summed} <is/was> below {rule.at_least:g}.",
        past,
    )
