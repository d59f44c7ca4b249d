"""What participants go through, in sentences: arms, blocks, views and sides.

`wording` turns each `<present/past>` into one of the two.
"""

from collections.abc import Iterator

from rightreason.analysis.prose.explanations import describe_view
from rightreason.analysis.prose.grammar import capital, counted, listed, named, quoted
from rightreason.study.manifest import Manifest
from rightreason.study.spec.flow import Block
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

_ORDERS = {
    "balanced": "in a random order that <is/was> reversed for half of the people",
    "shuffled": "in a random order",
    "fixed": "in a fixed order",
}
_HINTS = {
    "true": "the teacher's move",
    "own": "each agent's own move",
    "random": "noise for a control agent, and otherwise the teacher's move",
}


def trials_met(study: Study, block: Block) -> list[Trial]:
    """The block's trials that some arm meets."""
    arms = [arm for arm in study.arm_names if block.is_for(arm)]
    return [trial for trial in study.trials_in(block) if any(map(trial.is_for, arms))]


def analysed_blocks(study: Study) -> list[Block]:
    return [block for block in study.blocks if not block.practice and trials_met(study, block)]


def analysed_trials(study: Study) -> list[Trial]:
    met = (trial for block in analysed_blocks(study) for trial in trials_met(study, block))
    return list({trial.id: trial for trial in met}.values())


def describe_procedure(study: Study, manifest: Manifest, *, run_here: bool) -> Iterator[str]:
    """Of a study that was run elsewhere, it leaves out all that our survey sees to."""
    if len(study.arms) > 1 and not run_here:
        yield f"The study <has/had> {named('arm', study.arm_names)}."
    elif len(study.arms) > 1:
        yield (
            f"Participants <are/were> assigned to {named('arm', study.arm_names)}: each "
            "<joins/joined> an arm with the fewest people, with ties broken at random."
        )
    blocks = analysed_blocks(study)
    yield from (_block(study, block, run_here) for block in blocks)
    yield from _block_order(study, blocks) if run_here else ()
    if practice := [block.name for block in study.blocks if block.practice]:
        yield f"Practice, in {named('block', practice)}, <is/was> not analysed."
    yield from _views(study, manifest, blocks)
    yield from _sides(study) if run_here else ()
    yield from _screen(study, manifest)


def _pools(study: Study, block: Block) -> dict[str, int]:
    """How many trials the block holds for each arm that meets it."""
    sizes = {arm: sum(t.count for t in study.trials_in(block, arm)) for arm in study.arm_names}
    return {arm: size for arm, size in sizes.items() if size}


def _by_arm(phrases: dict[str, str]) -> str:
    """One phrase if the arms share it, and otherwise each with its arms."""
    arms: dict[str, list[str]] = {}
    for arm, phrase in phrases.items():
        arms.setdefault(phrase, []).append(arm)
    if len(arms) == 1:
        return next(iter(arms))
    return listed([f"{phrase} (in {named('arm', names)})" for phrase, names in arms.items()], "or")


def _block(study: Study, block: Block, run_here: bool) -> str:
    pools, trials = _pools(study, block), trials_met(study, block)
    given = {arm: min(block.draw or pool, pool) for arm, pool in pools.items()}
    how = "drawn from" if run_here else "out of"
    counts = {
        arm: counted(given[arm], "trial") + (f" {how} {pool:,}" if given[arm] < pool else "")
        for arm, pool in pools.items()
    }
    parts = [_by_arm(counts)]
    if any(each.show_if for each in (block, *trials)):
        parts = [f"up to {parts[0]}", "depending on earlier answers"]
    if max(given.values()) > 1 and run_here:
        parts.append(_ORDERS[block.order])
    if len(set(block.rotate)) > 1 and not run_here:
        parts.append(f"with {named('view', block.rotate)}")
    elif len(set(block.rotate)) > 1:
        over = "trials and people" if max(given.values()) > 1 else "people"
        parts.append(f"with {named('view', block.rotate)} rotated over {over}")
    elif len(pools) > 1 and all(block.views(arm) == (arm,) for arm in pools):
        parts.append("with the view that <has/had> their arm's name")
    else:
        parts.append(_by_arm({arm: f"with {named('view', block.views(arm)[:1])}" for arm in pools}))
    if block.feedback and run_here:
        parts.append("with feedback")
    parts += _time_limit([trial.time_limit or block.time_limit for trial in trials if run_here])
    who = "people" if len(pools) == len(study.arms) else f"only {named('arm', list(pools))}"
    verb = "<sees/saw>" if len(pools) == 1 < len(study.arms) else "<see/saw>"
    return f"In the block {quoted(block.name)}, {who} {verb} {', '.join(parts)}."


def _time_limit(limits: list[float | None]) -> list[str]:
    if not (set_ := sorted(set(filter(None, limits)))):
        return []
    span = " to ".join(dict.fromkeys(f"{limit:g}" for limit in (set_[0], set_[-1])))
    return [f"with a limit of {span} s on {'each trial' if all(limits) else 'some trials'}"]


def _block_order(study: Study, blocks: list[Block]) -> Iterator[str]:
    met = [[block for block in blocks if arm in _pools(study, block)] for arm in study.arm_names]
    if any(sum(block.counterbalance for block in sequence) > 1 for sequence in met):
        moving = [block.name for block in blocks if block.counterbalance]
        yield f"The order of {named('block', moving)} <is/was> counterbalanced over people."
    elif max(map(len, met)) > 1 and sum(block.counterbalance for block in study.blocks) < 2:
        yield "The blocks <come/came> in that order for everyone."


def _views(study: Study, manifest: Manifest, blocks: list[Block]) -> Iterator[str]:
    shown = (name for b in blocks for arm in _pools(study, b) for name in b.views(arm))
    views: dict[str, list[str]] = {}
    for name in dict.fromkeys(shown):
        if what := describe_view(study, manifest, name):
            views.setdefault(what, []).append(name)
    for what, names in views.items():
        verb = "<shows/showed>" if len(names) == 1 else "<show/showed>"
        yield f"{capital(named('view', names))} {verb} {what}."


def _sides(study: Study) -> Iterator[str]:
    trials = analysed_trials(study)
    several = [trial for trial in trials if study.size_of(trial) > 1]
    if not several:
        return
    sizes = sorted({study.size_of(trial) for trial in trials})
    places = "sides" if sizes[-1] == 2 else "positions"
    many = "two" if sizes == [2] else listed(list(map(str, sizes)), "or")
    total = sum(trial.count for trial in several)
    balanced = sum(trial.count for trial in several if trial.balance)
    how = f"counterbalanced in {balanced} of the {total} trials with several, and fixed in the rest"
    how = {total: "counterbalanced", 0: "the same for everyone"}.get(balanced, how)
    yield f"A trial <shows/showed> {many} stimuli, with their {places} {how}."


def _screen(study: Study, manifest: Manifest) -> Iterator[str]:
    """What could give the key away. Only the manifest knows what an unsaid setting meant."""
    if manifest.hints:
        yield f"The hint pixels <show/showed> {_HINTS[manifest.hints]}."
    if manifest.hides_score:
        yield "The score, or a chosen band of the screen, <is/was> hidden from people only."
    if waived := study.clips.accept_leaks:
        yield (
            f"The researcher waived the {'check' if len(waived) == 1 else 'checks'} that the key "
            f"does not leak through {listed(list(map(quoted, waived)), 'or')}."
        )
