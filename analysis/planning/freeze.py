"""Writing a preregistration."""

import html
import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from rightreason.analysis.dataset.scales import describe_scale
from rightreason.analysis.looks import boundaries
from rightreason.analysis.planning.design import design_of, planned_test
from rightreason.analysis.planning.last_run import load_last_run
from rightreason.analysis.planning.power import planned_power
from rightreason.analysis.planning.preregistration import FILE, FROZEN_STUDY, Preregistration
from rightreason.analysis.planning.rehearsal import rehearse
from rightreason.analysis.prose.claims import PILOT, describe_contrast, describe_margin, unit_of
from rightreason.analysis.prose.decision_rules import (
    describe_answers,
    describe_looks,
    equivalence_level,
)
from rightreason.analysis.prose.design import MEASURES, design_sections
from rightreason.analysis.prose.editions import describe_edition
from rightreason.analysis.prose.exclusions import describe_block_rule, describe_exclusions
from rightreason.analysis.prose.grammar import counted, listed
from rightreason.analysis.selection import TRIAL, against_chance, scores_a_guess
from rightreason.db.backups.fetching import latest_answers
from rightreason.db.connection.errors import NoDatabaseError
from rightreason.db.fieldwork.versions import Version
from rightreason.db.reading.records import Records
from rightreason.study.checks.confounds import confounds
from rightreason.study.checks.ratings import rating_problems
from rightreason.study.errors import UserError
from rightreason.study.files import write_text
from rightreason.study.load import STUDY_FILE, item_sheets, load_study
from rightreason.study.manifest import Manifest, load_manifest, verify_clips
from rightreason.study.outcomes import built_in, is_binary, margin_of
from rightreason.study.problem import refuse
from rightreason.study.spec.analysis import ACCURACY, Contrast
from rightreason.study.spec.study import UNVERSIONED, Study

DOCUMENT = "preregistration.md"
LEAST_POWER = 0.5
# An underscore within a word is no emphasis.
_MARKUP = re.compile(r"[\\`*\[\]|#~]|(?<![^\W_])_|_(?![^\W_])")


def freeze(folder: Path | str, *, database: str | None = None) -> Preregistration:
    """Write `preregistration.json` for `analyze`, and `preregistration.md` for a registry.

    The plan is first rehearsed on simulated answers, and refused if a test gives no result. It is
    refused too with under 50% power, unless the study is a pilot. The power rests on what `power`
    last assumed for this study.

    Args:
        folder: The study's folder.
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        The `Preregistration`, with the `analysis` and the hashes that it fixes, and its `power`.

    Example:
        >>> rightreason.freeze("my-study").target
        110
    """
    folder = Path(folder)
    if (folder / FILE).exists():
        raise UserError(
            f"{folder / FILE} exists, and is never overwritten: the report lists later changes as "
            "deviations. If you have not registered it yet, delete it and freeze again."
        )
    study, manifest = load_study(folder), load_manifest(folder)
    verify_clips(folder, manifest, study)
    primary, target = study.analysis.primary, study.fielding.target
    if primary is None:
        raise UserError(
            "A plan needs a primary test. Set primary = true in one [[analysis.contrasts]]."
        )
    if target is None:
        raise UserError(
            "A plan needs a size. Set target under [fielding]; `power` helps to choose."
        )
    problems = [*confounds(study), *rating_problems(study, item_sheets(folder))]
    refuse(folder / STUDY_FILE, problems or rehearse(folder, study, manifest, target))
    power = planned_power(study, load_last_run(folder, primary))
    if power["power"] < LEAST_POWER and not study.analysis.pilot:
        raise UserError(
            f"The plan has under {LEAST_POWER:.0%} power, so it would more likely miss its effect "
            f'than find it. {power["sentence"]} Run `rightreason power "{folder}"` to see what '
            "it needs. If the study is a pilot, set pilot = true under [analysis]."
        )
    completed, looks = _so_far(folder, database, Version(study, manifest).id)
    frozen = Preregistration(
        format=2,
        frozen_at=datetime.now(UTC).replace(microsecond=0),
        software=f"rightreason {version('rightreason')}",
        title=study.title,
        study_hash=study.version,
        manifest_hash=manifest.version,
        clips={name: clip.sha256 for name, clip in sorted(manifest.clips.items())},
        target=target,
        analysis=study.analysis,
        exclusions=study.exclusions,
        scales=study.scales,
        completed_before=completed,
        looks_before=looks,
        power=round(power["power"], 4),
        power_sentence=power["sentence"],
    )
    write_text(folder / DOCUMENT, _document(frozen, study, manifest))
    write_text(folder / FROZEN_STUDY, study.model_dump_json(exclude=set(UNVERSIONED)) + "\n")
    write_text(folder / FILE, frozen.model_dump_json(indent=2) + "\n")
    return frozen


def _so_far(folder: Path, database: str | None, version_id: str) -> tuple[int, int]:
    """People who have completed this version, and looks at outcomes since the first did."""
    try:
        with (
            latest_answers(folder, database, needed=True),
            Records.open(folder, database) as records,
        ):
            people = records.participants(version=version_id)
            ends = [person.seen_at for person in people if person.status == "completed"]
            return len(ends), sum(look.at >= min(ends) for look in records.log("look") if ends)
    except NoDatabaseError:
        return 0, 0


def _markdown(text: str) -> str:
    """A user's words as Markdown that shows them as they are, on one line."""
    return html.escape(_MARKUP.sub(r"\\\g<0>", " ".join(text.split())), quote=False)


def _test(study: Study, contrast: Contrast) -> str:
    test = planned_test(study, contrast)
    binary = is_binary(study, contrast) or test.term.detection is not None
    items = f", across {test.noun}s" if test.crossed else ""
    narrow = test.noun == TRIAL and any(trial.group for trial in study.trials)
    scope = " The result will hold for the study's own agents only." if narrow and items else ""
    if contrast.over == "people":
        items = ", of each person's score"
        scope = " The result will hold for the study's own trials only."
    name = test.test_name(binary=binary and not contrast.gap)
    # A time-out is undecided too, so the question need not offer such an answer.
    if built_in(study, contrast) == ACCURACY and scores_a_guess(study.analysis, contrast):
        otherwise = test.test_name(binary=True, undecided=True)
        if otherwise != name:
            name += f", or if any answer is undecided the {otherwise}"
    pooled = " The conditions that a level pools weigh equally." if test.pooled else ""
    return f"Test: {name}{items}.{pooled}{scope}"


def _rules(study: Study, target: int) -> str:
    plan = study.analysis
    crossed = {each.name: planned_test(study, each).crossed for each in plan.contrasts}
    secondary = [each for each in plan.contrasts if not each.primary]
    sentences = [f"α is {plan.alpha:g}."]
    if len(secondary) > 1:
        sentences.append(
            "The secondary contrasts' p-values are corrected together by Holm's method. Their "
            "intervals, and so any finding of equivalence, are not."
        )
    if any(crossed.values()):
        sentences.append("A test across items weights the items equally in its means and estimate.")
    sentences += [*describe_answers(study, plan.contrasts), describe_looks(plan, target)]
    if plan.mixed_model and plan.primary and crossed[plan.primary.name]:
        sentences.append(
            "A mixed model with people and items crossed is reported beside the primary test, "
            "and decides nothing."
        )
    return " ".join(filter(None, [*sentences, describe_edition(plan)]))


def _equivalence(study: Study, contrast: Contrast, margin: float, target: int) -> str:
    *interim, last = boundaries(study.analysis, target).values()
    level = equivalence_level(last)
    if interim:
        early = listed(list(map(equivalence_level, interim)), "or")
        level += f" at the end, and {early} after a stop at a look"
    size = describe_margin(margin, unit_of(study, contrast))
    sentence = (
        f"The effect counts as none if its interval ({level}) lies within {size} of "
        f"{'chance' if against_chance(contrast) else 'none'}"
    )
    sentence += ", which is the hypothesis." if contrast.equivalence else "."
    if is_binary(study, contrast):
        sentence += " Where a share is near 0 or 100%, the interval of 1 − α must do so too."
    return sentence


def _planned(study: Study, contrast: Contrast, target: int) -> str:
    blocks = design_of(study, contrast).blocks
    sentences = [describe_contrast(study, contrast, blocks), _test(study, contrast)]
    if margin := margin_of(study, contrast):
        sentences.append(_equivalence(study, contrast, margin, target))
    role = "Primary" if contrast.primary else "Secondary"
    return f"- **{role}: {_markdown(contrast.name)}.** {_markdown(' '.join(sentences))}"


def _size(frozen: Preregistration) -> str:
    so_far = "nobody had completed"
    if frozen.completed_before:
        so_far = (
            f"{frozen.completed_before:,} had completed, and their outcomes had been looked at "
            f"{counted(frozen.looks_before, 'time')}"
        )
    unless = ", unless an interim look stops it sooner" if frozen.analysis.looks else ""
    return (f"{PILOT} " if frozen.analysis.pilot else "") + (
        f"Collection stops at {counted(frozen.target, 'completed participant')}{unless}. "
        f"{_markdown(frozen.power_sentence.replace('`', ''))} When this was frozen, {so_far}."
    )


def _document(frozen: Preregistration, study: Study, manifest: Manifest) -> str:
    plan = study.analysis
    hypotheses = [
        *plan.hypotheses,
        *(each.hypothesis for each in plan.contrasts if each.hypothesis),
    ]
    in_order = sorted(plan.contrasts, key=lambda each: not each.primary)
    tests = [_planned(study, each, frozen.target) for each in in_order]
    by_block = [describe_block_rule(study, block) for block in study.exclusions.blocks]
    design = design_sections(study, manifest)
    design[MEASURES] += [describe_scale(study, each) for each in study.scales]
    sections = {
        "Hypotheses": "\n".join(f"- {_markdown(each)}" for each in hypotheses)
        or "None beyond the tests below.",
        "Design": "\n\n".join(
            f"### {title}\n\n" + "\n\n".join(map(_markdown, paragraphs))
            for title, paragraphs in design.items()
            if paragraphs
        ),
        "Size": _size(frozen),
        "Exclusions": " ".join([describe_exclusions(study.exclusions), *map(_markdown, by_block)]),
        "Tests": "\n".join(tests) + f"\n\n{_rules(study, frozen.target)}",
        "Hashes": (
            f"- This plan: `{frozen.fingerprint}`\n- Study: `{frozen.study_hash}`\n"
            f"- Answer key and clips: `{frozen.manifest_hash}`\n\n| Clip | SHA-256 |\n|---|---|\n"
            + "\n".join(f"| {name} | `{sha256}` |" for name, sha256 in frozen.clips.items())
        ),
    }
    head = (
        f"# Preregistration: {_markdown(frozen.title)}\n\n"
        f"Frozen on {frozen.frozen_at:%Y-%m-%d at %H:%M} UTC with {frozen.software}.\n"
    )
    return head + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
