"""How a study stands against what every template must meet. benchmarks/templates.py prints it."""

from collections import Counter

from rightreason.analysis.planning.assumptions import Given
from rightreason.analysis.planning.design import design_of
from rightreason.analysis.planning.last_run import LastRun
from rightreason.analysis.planning.power import planned_power
from rightreason.stimuli.agents.card import BUNDLED, bundled_names, read_card
from rightreason.study.outcomes import built_in, is_binary
from rightreason.study.spec.analysis import CREDIT
from rightreason.study.templates import template_names
from rightreason.study.texts import for_arm

TEMPLATES = template_names()
DEMONSTRATIONS = ("replication", "own-agent")
"""These need neither eight pairs nor the power."""
GAIN = 0.15


def cards_of(agents):
    """Those that are bundled. A script has none until it is run."""
    bundled = bundled_names()
    return [read_card(BUNDLED / name) for name in dict.fromkeys(agents) if name in bundled]


def scored_agents(study):
    trials = (t for block in study.blocks if not block.lesson for t in study.trials_in(block))
    return {name for trial in trials for name in study.agents_of(trial)}


def independent_units(study):
    """The primary test's pairs or agents that share no weights and no training run with another."""
    design = design_of(study, study.analysis.primary)
    tested = set(design.answers.loc[design.answers["level"].notna(), "trial"])
    units = {t.group: _marks(study.agents_of(t)) for t in study.trials if tested & set(t.ids)}
    uses = Counter(mark for marks in units.values() for mark in marks)
    return sum(all(uses[mark] == 1 for mark in marks) for marks in units.values())


def _marks(agents):
    marks = set(agents)
    for card in cards_of(agents):
        marks.add(card.sha256 or card.name)
        if card.training:
            marks.add((card.game, card.shortcut, card.training.seed))
    return marks


def power_at_target(study):
    """For a gain of 15 points or, where the outcome is no share, for a medium effect."""
    primary = study.analysis.primary.model_copy(update={"effect": None})
    is_share = is_binary(study, primary) or built_in(study, primary) == CREDIT
    planned = study.analysis.model_copy(update={"contrasts": (primary,)})
    run = LastRun(contrast=primary, given=Given(effect=GAIN if is_share else None))
    return planned_power(study.model_copy(update={"analysis": planned}), run)["power"]


def weakest_share(study):
    """The least gain over random play, as a share of the best in its game. None without cards."""
    gains = {}
    for card in cards_of(scored_agents(study)):
        gain = card.measured.usual.mean - card.measured.random.mean
        gains.setdefault(card.game, []).append(gain)
    return min((min(each) / abs(max(each)) for each in gains.values()), default=None)


def words_by_arm(study):
    """For the start pages and each block: how many words each arm reads there."""

    def asked(names, arm):
        for question in (q for q in map(study.question, names) if q.is_for(arm)):
            yield from (question.text, question.help)
            yield from (option.label for option in question.in_arm(arm).choices(study.word))

    def at_start(arm):
        for page in (p for p in study.pages if p.at == "start" and p.is_for(arm)):
            yield from (page.text, *asked(page.questions, arm))

    def in_block(block, arm):
        for step in study.steps_in(block, arm).values():
            views = map(study.view, block.views_in(step, arm))
            legends = (f"{v.lesson if block.lesson else ''} {v.legend}" for v in views)
            yield from (for_arm(step.text, arm), max(legends, key=len, default=""))
        yield max((for_arm(t.text, arm) for t in study.trials_in(block, arm)), key=len, default="")
        yield from (for_arm(block.intro, arm), *asked(block.questions, arm))

    def count(texts):
        return len(" ".join(texts).split())

    words = {"start": {arm: count(at_start(arm)) for arm in study.arm_names}}
    for block in study.blocks:
        arms = filter(block.is_for, study.arm_names)
        words[f"blocks[{block.name}]"] = {arm: count(in_block(block, arm)) for arm in arms}
    return words


def key_gaps(manifest):
    """By pair: the share of its gain, or of the better score, by which the right agent leads."""
    measured = dict(manifest.measurements)
    for name, trial in manifest.trials.items():
        for question, prediction in trial.predictions.items():
            if prediction.measurement:
                measured[f"{trial.pair or name} {question}"] = prediction.measurement
    gaps = {}
    for name, each in measured.items():
        scores = [abs(sum(agent.intact) / len(agent.intact)) for agent in each.agents]
        if each.robust:
            gaps[name] = abs(each.difference) / (max(scores) if each.agents[0].kept is None else 1)
    return gaps


def unlike_sizes(manifest):
    """The trials in which the page cannot give the game one width in every view.

    It gives each clip one width, so an explanation may add to the game's height, and only to that.
    """

    def is_even(trial):
        clips = [manifest.clips[file] for each in trial.stimuli for file in each.clips.values()]
        widest = max(clip.width / clip.height for clip in clips)
        bare = [clip.width / clip.height for clip in clips if not clip.overlay]
        return manifest.narrowest(trial) and widest <= 1.02 * max(bare, default=widest)

    return [name for name, trial in manifest.trials.items() if not is_even(trial)]


def unlike_lengths(manifest):
    """The trials whose clips last longer in one view than in another."""

    def spread(trial):
        files = (file for each in trial.stimuli for file in each.clips.values())
        seconds = [manifest.clips[file].seconds for file in files]
        return max(seconds) - min(seconds)

    return [name for name, trial in manifest.trials.items() if spread(trial) > 0.1]
