"""The results in sentences: the answer, the warnings, and paragraphs for a paper."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from rightreason.analysis.claims import SPENDING
from rightreason.analysis.dataset import Dataset
from rightreason.analysis.editions import describe_edition
from rightreason.analysis.grammar import capital, counted, listed
from rightreason.analysis.planning.preregistration import Standing
from rightreason.analysis.results.contrasts import Row
from rightreason.analysis.results.remarks import Remark
from rightreason.analysis.results.verdicts import verdict
from rightreason.analysis.wording import describe_design, describe_exclusions

SIMULATED = "These participants are simulated; no person gave these answers."


def headline(summary: dict[str, Any]) -> str:
    if not summary["analysed"]:
        sentence = "nobody has completed the study without exclusion, so nothing can be concluded."
    elif summary["primary"] is None:
        people = counted(summary["analysed"], "participant")
        sentence = f"the study names no primary test, so this report only describes its {people}."
    else:
        sentence = verdict(summary["primary"])
    return f"With simulated participants, {sentence}" if summary["simulated"] else capital(sentence)


def warnings(data: Dataset, about_results: list[str] | None = None) -> list[str]:
    sentences = list(about_results or [])
    if data.state != "closed" and not data.simulated:
        sentences.append(
            "The study is still open, and this look is logged. Stopping when p is small makes "
            "false positives likelier than α says."
        )
    if versions := _versions(data.versions):
        choose = " Choose with --version NAME, or pool with --version all."
        sentences.append(versions + choose * (not data.versions["used"].all()))
    return sentences


def _versions(versions: pd.DataFrame) -> str:
    if len(versions) == 1:
        return ""
    used, others = versions[versions["used"]], versions[~versions["used"]]
    if others.empty:
        each = [f"{row.completed:,} completed {row.label}" for row in used.itertuples()]
        return f"{len(used)} versions of the study are pooled here, as asked: {listed(each)}."
    return (
        f"This covers version {used['label'].item()} only, and leaves out "
        f"{counted(others['completed'].sum(), 'participant')} who completed "
        f"{listed(list(others['label']), 'or')}."
    )


def methods(
    data: Dataset, summary: dict[str, Any], plan: Standing, flow: pd.DataFrame, tested: list[Row]
) -> str:
    total = flow[["randomised", "completed", "excluded", "analysed"]].sum()
    sentences = [SIMULATED] * data.simulated + [
        describe_design(data.study, data.manifest, past=True)
    ]
    one_of_several = not data.versions["used"].all()
    if len(data.versions) > 1:
        arrived, completed = data.versions[["arrived", "completed"]].sum()
        sentences.append(
            f"The study was changed while it ran: over all its versions, {arrived:,} arrived and "
            f"{completed:,} completed. {_versions(data.versions)}"
        )
    sentences += [
        f"Of {counted(summary['screening']['arrived'], 'person')} who arrived"
        f"{' at this version' * one_of_several}, {total['randomised']:,} began the trials and "
        f"{total['completed']:,} completed them.",
        describe_exclusions(data.study.exclusions, past=True),
        f"That left out {total['excluded']:,} and kept {total['analysed']:,}.",
        *_tests(data, summary, tested),
    ]
    if frozen := summary["preregistration"]:
        changes = counted(len(plan.deviations), "deviation") if plan.deviations else "no deviation"
        sentences.append(
            f"The study had {changes} from its plan of {frozen['frozen_at']:%Y-%m-%d}."
        )
        sentences += plan.deviations
    elif plan.peeking:
        sentences.append(plan.peeking)
    if edition := describe_edition(data.study.analysis):
        sentences.append(edition)
    sentences.append(f"The study was run and analysed with rightreason {version('rightreason')}.")
    return " ".join(sentences)


def _tests(data: Dataset, summary: dict[str, Any], tested: list[Row]) -> list[str]:
    if not tested:
        return []
    tests = [
        f"the {row['test']}"
        + (f", with participants and {row['item']}s as random factors" if row["item"] else "")
        for row in tested
    ]
    used, plan = listed(list(dict.fromkeys(tests))), data.study.analysis
    sentences = [f"Contrasts were tested at α = {summary['alpha']:g} with {used}."]
    if nouns := list(dict.fromkeys(row["item"] for row in tested if row["item"])):
        sentences.append(
            f"Their means and estimates weight each {listed(nouns, 'or')} equally, however many "
            "answers it has."
        )
    if any(row["unit"] == "seconds" for row in tested):
        sentences.append("Times include watching, and were tested as logarithms.")
    if any(row["p_holm"] is not None for row in tested):
        sentences.append(
            "Secondary contrasts' p-values were corrected by Holm's method, and their intervals "
            "were not."
        )
    if plan.looks:
        looks = summary["interim"]
        stopped = looks and looks[-1]["decision"] == "stop"
        sentences.append(
            f"Interim looks were planned after {listed([f'{size:,}' for size in plan.looks])} "
            f"people, with α spent by {SPENDING[plan.spending]} function."
            + (f" The look after {looks[-1]['completed']:,} said to stop." if stopped else "")
            + f" A result here needs p below {tested[0]['alpha']:.3g}, and its interval is "
            "widened to match."
        )
    return sentences


def results(summary: dict[str, Any], tested: list[Row], remarks: list[Remark]) -> str:
    """`remarks` follow the primary contrast."""
    sentences = []
    for row in tested:
        sentence = verdict(row)
        explores = row["status"] == "exploratory"
        sentences.append(f"In an exploratory test, {sentence}" if explores else capital(sentence))
    about_primary = [" ".join([*sentences[:1], *(remark.text for remark in remarks)])]
    paragraphs = [SIMULATED] * summary["simulated"] + about_primary + [" ".join(sentences[1:])]
    return "\n\n".join(filter(None, paragraphs))
