"""The results in sentences: the answer, the warnings, and paragraphs for a paper."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from rightreason.analysis.dataset import Dataset
from rightreason.analysis.dataset.scales import describe_scale
from rightreason.analysis.inference.result import Result
from rightreason.analysis.planning.preregistration import Standing
from rightreason.analysis.prose.claims import SIMULATED, SPENDING, describe_margin
from rightreason.analysis.prose.decision_rules import describe_answers, equivalence_level
from rightreason.analysis.prose.design import (
    describe_block_rule,
    describe_design,
    describe_exclusions,
)
from rightreason.analysis.prose.editions import describe_edition
from rightreason.analysis.prose.grammar import capital, counted, listed, quoted
from rightreason.analysis.results import sources
from rightreason.analysis.results.descriptives import left_out_of_blocks
from rightreason.analysis.results.display import BEFORE_TRIALS
from rightreason.analysis.results.remarks import Remark
from rightreason.analysis.results.verdicts import verdict
from rightreason.analysis.selection import THESE_AGENTS, THESE_TRIALS


def headline(summary: dict[str, Any], primary: Result | None) -> str:
    if not summary["analysed"]:
        sentence = "nobody has completed the study without exclusion, so nothing can be concluded."
    elif primary is None:
        people = counted(summary["analysed"], "participant")
        sentence = f"the study names no primary test, so this report only describes its {people}."
    else:
        sentence = verdict(primary)
    return f"With simulated participants, {sentence}" if summary["simulated"] else capital(sentence)


def warnings(data: Dataset, about_results: list[str] | None = None) -> list[str]:
    sentences = [*sources.warnings(data), *(about_results or [])]
    if data.state != "closed" and not data.simulated and sources.answered_here(data):
        sentences.append(
            "The study is still open, and this look is logged. Stopping when p is small makes "
            "false positives likelier than α says."
        )
    if versions := _versions(data.versions):
        choose = " Choose with --version NAME, or pool with --version all."
        sentences.append(versions + ("" if data.versions["used"].all() else choose))
    return sentences


def _versions(versions: pd.DataFrame) -> str:
    if len(versions) == 1:
        return ""
    used, others = versions[versions["used"]], versions[~versions["used"]]
    each = listed([f"{row.completed:,} completed {row.label}" for row in used.itertuples()])
    why = "which differ in wording alone" if used["default"].all() else "as asked"
    pooled = f"{len(used)} versions of the study are pooled here, {why}: {each}."
    if others.empty:
        return pooled
    left_out = (
        f"leaves out {counted(others['completed'].sum(), 'participant')} who completed "
        f"{listed(list(others['label']), 'or')}."
    )
    if len(used) > 1:
        return f"{pooled} That {left_out}"
    return f"This covers version {used['label'].item()} only, and {left_out}"


def methods(
    data: Dataset,
    summary: dict[str, Any],
    plan: Standing,
    flow: pd.DataFrame,
    tests: dict[str, list[Result]],
) -> str:
    sentences = [SIMULATED] * data.simulated + [
        *sources.describe(data),
        describe_design(data.study, data.manifest, past=True, run_here=not data.sources),
    ]
    sentences += [describe_scale(data.study, each) for each in data.study.scales]
    if len(data.versions) > 1:
        arrived, completed = data.versions[["arrived", "completed"]].sum()
        sentences.append(
            f"The study was changed while it ran: over all its versions, {arrived:,} arrived and "
            f"{completed:,} completed. {_versions(data.versions)}"
        )
    sentences += [
        *_people(data, summary["screening"], flow),
        *_tests(data, summary, tests["contrasts"]),
    ]
    if summary["primary"] and summary["primary"]["p"] is not None:
        sentences += [
            f"As an exploratory test, without correction, the primary contrast was repeated "
            f"{row.analysis} with {_test_name(row)}."
            for row in tests["sensitivity"]
            if row.analysis in (THESE_AGENTS, THESE_TRIALS) and row.p is not None
        ]
    sentences += describe_answers(
        data.study, [each for _, family in plan.families for each in family]
    )
    if frozen := summary["preregistration"]:
        changes = counted(len(plan.deviations), "deviation") if plan.deviations else "no deviation"
        sentences.append(
            f"The study had {changes} from its plan of {frozen['frozen_at']:%Y-%m-%d}."
        )
        sentences += plan.deviations
        if data.sources:
            sentences.append("Whether imported answers had been seen by then is not recorded.")
    else:
        where = "in rightreason" if data.sources else "beforehand"
        sentences += filter(None, [f"No plan of analysis was frozen {where}.", plan.peeking])
    if edition := describe_edition(data.study.analysis):
        sentences.append(edition)
    sentences.append(f"The answers were analysed with rightreason {version('rightreason')}.")
    return " ".join(sentences)


def _people(data: Dataset, screening: dict[str, int], flow: pd.DataFrame) -> list[str]:
    total = flow[["randomised", "active", "completed", "excluded", "analysed"]].sum()
    here = "" if data.versions["used"].all() else " at this version"
    began = "were assigned to an arm" if len(data.study.arms) > 1 else "were admitted"
    began = "had an arm" if data.sources else began
    if total["randomised"] == 1:
        began = began.replace("were", "was")
    sentences = [
        f"Of {counted(screening['arrived'], 'person')} who arrived{here}, "
        f"{total['randomised']:,} {began} and {total['completed']:,} completed."
    ]
    early = [
        f"{count:,} {BEFORE_TRIALS.get(status, status)}"
        for status, count in screening.items()
        if status != "arrived"
    ]
    if early:
        sentences.append(f"Before admission, {listed(early)}.")
    if total["active"]:
        sentences.append(f"Another {total['active']:,} had begun and could still finish.")
    rules, of_imports = sources.rules_in_force(data), sources.describe_rules(data)
    if rules.flag_anyone or not of_imports:
        sentences.append(describe_exclusions(rules, past=True))
    sentences += of_imports
    if rules.flag_anyone or of_imports:
        sentences.append(f"That left out {total['excluded']:,} and kept {total['analysed']:,}.")
    lost = left_out_of_blocks(data)
    for block, rule in rules.blocks.items():
        sentences.append(describe_block_rule(block, rule, past=True))
        sentences.append(f"That applied to {counted(int(lost[block].sum()), 'person')}.")
    return sentences + sources.describe_unapplied(data)


def _test_name(row: Result) -> str:
    crossed = f", with participants and {row.item}s as random factors" if row.item else ""
    return f"the {row.test}{crossed}"


def _tests(data: Dataset, summary: dict[str, Any], tested: list[Result]) -> list[str]:
    if not (tested := [row for row in tested if row.p is not None]):
        return []
    used = "; and with ".join(dict.fromkeys(map(_test_name, tested)))
    sentences = [f"Contrasts were tested at α = {summary['alpha']:g} with {used}."]
    if nouns := list(dict.fromkeys(row.item for row in tested if row.item)):
        sentences.append(
            f"A test across {listed([f'{noun}s' for noun in nouns], 'or')} weighted each equally "
            "in its means and estimate, however many answers it had."
        )
    if sided := [quoted(row.name) for row in tested if row.alternative != "two-sided"]:
        which = "every contrast" if len(sided) == len(tested) > 1 else listed(sided)
        sentences.append(f"For {which}, p was one-sided and the interval two-sided.")
    sentences += [
        f"The hypothesis of {quoted(row.name)} was equivalence: that the effect's "
        f"{equivalence_level(row.alpha)} interval lies within "
        f"{describe_margin(row.margin, row.unit)} of none."
        for row in tested
        if row.equivalence and row.margin
    ]
    if any(row.pooled for row in tested):
        sentences.append("Where a level pooled several conditions, they were weighted equally.")
    if any(row.unit == "seconds" for row in tested):
        sentences.append("Times include watching, and were tested as logarithms.")
    if sum(row.p_holm is not None for row in tested) > 1:
        sentences.append(
            "Secondary contrasts' p-values were corrected by Holm's method, and their intervals "
            "were not."
        )
    return sentences + _looks(data, summary, tested[0].alpha)


def _looks(data: Dataset, summary: dict[str, Any], alpha: float) -> list[str]:
    plan, looks = data.study.analysis, summary["interim"]
    if not (plan.looks and summary["primary"]):
        return []
    sizes = listed([f"{size:,}" for size in plan.looks])
    sentences = [
        f"Interim looks were planned after {sizes} people, with α spent by "
        f"{SPENDING[plan.spending]} function."
    ]
    sentences += [
        f"The look after {look['completed']:,} said to {look['decision']}." for look in looks
    ] or ["None fell due."]
    stopped = looks and looks[-1]["decision"] == "stop"
    if stopped and data.participants["finish_order"].count() > looks[-1]["completed"]:
        sentences.append("Those who finished after that are analysed too.")
    if stopped:
        sentences.append("An estimate after an early stop tends to be too large.")
    return [*sentences, f"The α in force here is {alpha:.3g}, and intervals are widened to match."]


def results(summary: dict[str, Any], tested: list[Result], remarks: list[Remark]) -> str:
    """`remarks` follow the primary contrast."""
    sentences = []
    for row in tested:
        sentence = verdict(row)
        explores = row.status == "exploratory"
        sentences.append(f"In an exploratory test, {sentence}" if explores else capital(sentence))
    about_primary = [" ".join([*sentences[:1], *(remark.text for remark in remarks)])]
    paragraphs = [SIMULATED] * summary["simulated"] + about_primary + [" ".join(sentences[1:])]
    return "\n\n".join(filter(None, paragraphs))
