"""What participants go through, in sentences: arms, blocks, sides and checks.

`tensed` turns each `<present/past>` into one of the two.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rightreason.analysis.prose.grammar import capital, counted, listed, span
from rightreason.analysis.prose.naming import called
from rightreason.study.manifest import Clip
from rightreason.study.spec.flow import Block, Step
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

_ORDERS = {
    "balanced": "in a random order that <is/was> reversed for half of the people",
    "shuffled": "in a random order",
    "fixed": "in a fixed order",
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


def describe_start(study: Study, *, run_here: bool) -> Iterator[str]:
    """From consent to the first analysed trial."""
    arms = called(study, "arm", study.arm_names) if study.arms[1:] else ""
    if not run_here:
        yield f"The study <has/had> {arms}." if arms else ""
        return
    pages = [page for page in study.pages if page.at == "start"]
    checks = {q.id for q in study.with_role("comprehension")} & {
        name for page in pages for name in page.questions
    }
    steps = {
        "<give/gave> consent": True,
        "<pass/passed> a check of video playback": study.device.check,
        "read the instructions": any(page.text for page in pages),
        f"<have/had> to pass {counted(len(checks), 'comprehension question')}": checks,
    }
    done = listed([step for step, taken in steps.items() if taken])
    yield f"The study <runs/ran> in a web browser. Participants first {done}."
    if arms:
        yield (
            f"They <are/were> assigned to {arms}: each <joins/joined> an arm with the fewest "
            "people, with ties broken at random."
        )
    if any(block.lesson for block in study.blocks):
        yield "A worked example with feedback <teaches/taught> them to read what they would see."
    if practice := [block.name for block in study.blocks if block.practice and not block.lesson]:
        yield f"Practice, in {called(study, 'block', practice)}, <is/was> not analysed."


def describe_blocks(study: Study, *, run_here: bool) -> Iterator[str]:
    blocks = analysed_blocks(study)
    alike = groupby(blocks, lambda block: (_block(study, block, run_here), *_steps(study, block)))
    for (seen, *steps), group in alike:
        names = [block.name for block in group]
        where = f"in {'each of ' if names[1:] else ''}{called(study, 'block', names)}, "
        yield from (capital(where + seen if blocks[1:] else seen), *steps)
    yield from _block_order(study, blocks) if run_here else ()


def describe_conduct(study: Study, clips: Sequence[Clip]) -> Iterator[str]:
    """What our survey sees to in the trials, and after them."""
    yield from _sides(study)
    asked = [map(study.question, block.questions) for block in analysed_blocks(study)]
    is_gated = not all(any(question.plays_once for question in each) for each in asked)
    if study.device.watch and is_gated and any(clip.media == "video" for clip in clips):
        yield f"Participants <have/had> to play {study.device.watch:.0%} of each clip to answer."
    if checks := {name for block in study.blocks for name in block.checks}:
        yield f"The trials <are/were> interspersed with {counted(len(checks), 'attention check')}."
    if study.debrief.text:
        yield "At the end, participants <are/were> debriefed."


def _pools(study: Study, block: Block) -> dict[str, int]:
    """How many trials the block holds for each arm that meets it."""
    sizes = {arm: sum(t.count for t in study.trials_in(block, arm)) for arm in study.arm_names}
    return {arm: size for arm, size in sizes.items() if size}


def _by_arm(study: Study, phrases: dict[str, str]) -> str:
    """One phrase if the arms share it, and otherwise each with its arms."""
    arms: dict[str, list[str]] = {}
    for arm, phrase in phrases.items():
        arms.setdefault(phrase, []).append(arm)
    if len(arms) == 1:
        return next(iter(arms))
    return listed([f"{what} (in {called(study, 'arm', who)})" for what, who in arms.items()], "or")


def _views(study: Study, by_arm: dict[str, tuple[str, ...]]) -> str:
    if len(by_arm) > 1 and all(views == (arm,) for arm, views in by_arm.items()):
        return "the view of their arm"
    return _by_arm(study, {arm: called(study, "view", views) for arm, views in by_arm.items()})


def _block(study: Study, block: Block, run_here: bool) -> str:
    pools, trials = _pools(study, block), trials_met(study, block)
    given = {arm: min(block.draw or pool, pool) for arm, pool in pools.items()}
    how = "drawn from" if run_here else "out of"
    counts = {
        arm: counted(given[arm], "trial") + (f" {how} {pool:,}" if given[arm] < pool else "")
        for arm, pool in pools.items()
    }
    parts = [_by_arm(study, counts)]
    if any(each.show_if for each in (block, *trials)):
        parts = [f"up to {parts[0]}", "depending on earlier answers"]
    if max(given.values()) > 1 and run_here:
        parts.append(_ORDERS[block.order])
    with_ = []
    if not block.steps:
        views = _views(study, {arm: tuple(dict.fromkeys(block.views(arm))) for arm in pools})
        over = "trials and people" if max(given.values()) > 1 else "people"
        rotated = len(set(block.rotate)) > 1 and run_here
        with_.append(f"{views} rotated over {over}" if rotated else views)
    if block.feedback and run_here:
        with_.append("feedback")
    limits = [trial.time_limit or block.time_limit for trial in trials if run_here]
    with_ += _time_limit(limits, "step" if block.steps else "trial")
    parts += [f"with {listed(with_)}"] if with_ else []
    everyone = len(pools) == len(study.arms)
    who = "participants" if everyone else f"only {called(study, 'arm', list(pools))}"
    verb = "<sees/saw>" if len(pools) == 1 < len(study.arms) else "<see/saw>"
    return f"{who} {verb} {', '.join(parts)}."


def _steps(study: Study, block: Block) -> Iterator[str]:
    def shown(step: Step) -> str:
        views = {arm: block.views_in(step, arm) for arm in _pools(study, block)}
        parts = [counted(len(step.questions), "question")] if step.questions else []
        if step.stimuli or step.shows:
            seen = _views(study, views) if step.stimuli else "the chosen test"
            page = " with ".join([seen, *parts])
        else:
            page = f"{parts[0] if parts else 'a page'} without the clip"
        return page + (f" in {step.time_limit:g} s" if step.time_limit else "")

    if block.steps:
        yield (
            f"Each of these trials <has/had> {counted(len(block.steps), 'step')}, whose answers "
            f"<cannot/could not> be changed later: {'; then '.join(map(shown, block.steps))}."
        )


def _time_limit(limits: list[float | None], page: str) -> list[str]:
    if not (given := [limit for limit in limits if limit]):
        return []
    return [f"a limit of {span(given)} s on {f'each {page}' if all(limits) else 'some trials'}"]


def _block_order(study: Study, blocks: list[Block]) -> Iterator[str]:
    met = [[block for block in blocks if arm in _pools(study, block)] for arm in study.arm_names]
    if any(sum(block.counterbalance for block in sequence) > 1 for sequence in met):
        moving = [block.name for block in blocks if block.counterbalance]
        yield f"The order of {called(study, 'block', moving)} <is/was> counterbalanced over people."
    elif max(map(len, met)) > 1 and sum(block.counterbalance for block in study.blocks) < 2:
        yield "The blocks <come/came> in that order for everyone."


def _sides(study: Study) -> Iterator[str]:
    trials = analysed_trials(study)
    several = [trial for trial in trials if study.size_of(trial) > 1]
    if not several:
        return
    places = "sides" if max(map(study.size_of, several)) == 2 else "positions"
    total = sum(trial.count for trial in several)
    balanced = sum(trial.count for trial in several if trial.balance)
    how = f"counterbalanced in {balanced} of the {total} trials with several, and fixed in the rest"
    how = {total: "counterbalanced", 0: "the same for everyone"}.get(balanced, how)
    yield f"A trial's stimuli <are/were> shown together, with their {places} {how}."
