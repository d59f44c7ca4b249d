"""The tests of `analyze`, on any table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rightreason.analysis.contrast import own_export as export
from rightreason.analysis.contrast.checks import (
    check_columns,
    check_question,
    check_settings,
    filters_of,
)
from rightreason.analysis.contrast.missing_codes import clear_codes
from rightreason.analysis.contrast.rows import (
    MOST_CATEGORIES,
    TRIAL,
    Cells,
    label,
    labels,
    name_of,
)
from rightreason.analysis.contrast.undecided import undecided_answers
from rightreason.analysis.inference import Alternative, stuart_maxwell
from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.estimate import Effect, Estimate
from rightreason.analysis.inference.mixed import mixed_model
from rightreason.analysis.inference.reliability import cronbach
from rightreason.analysis.inference.spending import Spending, nominal_alphas
from rightreason.analysis.inference.term import Term
from rightreason.analysis.prose.grammar import counted
from rightreason.analysis.tables import is_missing
from rightreason.study.errors import UserError

EVERYONE = "all"
MOST_LOOKS = 11


def contrast(
    data: pd.DataFrame | Path | str,
    *,
    levels: Sequence[object] = (),
    outcome: str | Sequence[str] = (),
    condition: str | None = None,
    participant: str | None = None,
    item: str | None = None,
    trial: str | None = None,
    success: str | None = None,
    undecided: str | None = None,
    undecided_score: float | None = None,
    where: Sequence[str] = (),
    missing: Sequence[object] = (),
    genuine: Sequence[object] = (),
    against: float | None = None,
    by: str | None = None,
    by_levels: Sequence[object] = (),
    baseline: str | None = None,
    covariate: str | None = None,
    moderator: str | None = None,
    trend: str | None = None,
    signal: str | None = None,
    scale: bool = False,
    reverse: Sequence[str] = (),
    ends: tuple[float, float] | None = None,
    log: bool = False,
    margin: float | None = None,
    mixed: bool = False,
    looks: Sequence[int] = (),
    spending: Spending = "obrien-fleming",
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Compare `levels`, with the test that the table's layout calls for.

    Long tables name an `outcome` and a `condition` column. Wide tables have a row for each person:
    several `outcome` columns are items, and without a `condition` the `levels` are columns.
    An export's own columns say who answered what, and which answers `analyze` would take.

    Args:
        data: A data frame, or a CSV, TSV, xlsx or Qualtrics file.
        levels: Two for A minus B, and more for an omnibus test. A list among them is pooled.
        participant, item, trial: Columns for who answered, about what, and for the trials that
            an item holds. By default each row is a person, and a column named "trial" is used.
        success, undecided: The answer that counts as 1, and one that is no choice.
        undecided_score: What an answer such as "can't tell" scores. By default chance, from an
            export or from `against`. Where that is unknown, choosing is tested apart.
        where: Each a "COLUMN=VALUE" that a row must have. "a+b" stands for either.
        missing, genuine: Codes for a missing answer, such as -99 or "age=999", and values that only
            look like one. A likely code that is in neither is refused.
        against: Chance, or any value against which to test each level's mean.
        by, by_levels: A second factor's column and levels, for the interaction and main effects.
        baseline: A column to subtract: an earlier answer, or the rating of another agent.
        covariate, moderator, trend: A column of numbers to adjust for, or whose slope is tested.
        signal: A column that is 1 where there is something to detect, for d′ and the criterion.
        scale, reverse, ends: Average the `outcome` columns, some reversed between these ends.
        log: Test logarithms, as for times.
        margin: Also test whether the effect is smaller than this.
        mixed: Also fit a mixed model with people and items crossed.
        looks, spending: The planned numbers of people, the final size last, and how α is shared.
        alternative, level: "less" expects A below B. The interval's level is 1 − α.
        decimal, sheet, encoding: How to read a file.

    Returns:
        One row: the fields of `Estimate`, `se`, `trusted`, the `groups` with their means, the
        tests `beside` this one, and the rows `left_out`, by reason.

    Example:
        >>> import pandas as pd
        >>> scores = pd.DataFrame({"arm": [*"aaabbbccc"], "score": range(9)})
        >>> columns = {"outcome": "score", "condition": "arm"}
        >>> rightreason.contrast(scores, levels=[*"abc"], **columns).test[0]
        'Kruskal–Wallis test'
    """
    outcomes = [outcome] if isinstance(outcome, str) else list(outcome)
    names = [name_of(each) for each in levels]
    numbers = {"covariate": covariate, "moderator": moderator, "trend": trend}
    role: Any = next((role for role, column in numbers.items() if column), None)
    check_columns(outcomes, condition, names, item, scale, reverse, ends)
    check_question(names, against, by, by_levels, baseline, numbers, signal, success, undecided)
    check_settings(alternative, spending, level, margin, against, undecided_score)
    filters = filters_of(where)

    answered = [*(outcomes or names), *filter(None, [baseline])]
    numeric = [*filter(None, (signal, numbers.get(role)))]
    others = [*filter(None, (condition, participant, item, trial, by)), *numeric]
    cells = Cells.read(
        data, [*answered, *others], [*filters], export.COLUMNS, decimal, sheet, encoding
    )
    for name, value in filters.items():
        cells.keep_where(cells.named(name) or name, value)
    if condition:
        cells.keep_levels(condition, names, "condition")
    second = _second_levels(cells, by, by_levels) if by else ()
    if ours := export.is_export(cells):
        participant = participant or cells.named(export.PARTICIPANT)
        # Detection needs the null trials.
        export.keep_analysed(
            cells, answered, [*others, *filters, *(["null_trial"] if signal else [])]
        )
    elif not participant:
        export.refuse_repeated_people(cells)
    meant = [*genuine, *filter(None, (success, undecided))]
    clear_codes(cells, answered, numeric, missing, meant, ends if scale else None)
    for noun, column in (("participant", participant), ("item", item), ("trial", trial)):
        if column:
            cells.require(column, noun)

    place = pd.DataFrame(index=cells.frame.index)
    place["participant"] = cells.ids(participant) if participant else cells.frame.index
    place["item"] = cells.ids(item) if item else export.items(cells) if ours else 0
    place["part"] = _parts(cells, cells.named("arm") if ours and names[1:] else None)
    if ours and not signal:
        place = place.join(export.guesses(cells, answered))
    place["level"] = cells.frame[condition] if condition else EVERYONE
    if by:
        place["by"] = cells.frame[by]
    if role:
        place["x"] = cells.numbers(cells.frame[numbers[role]])
    if signal:
        place["signal"] = _signals(cells, signal)
        place = cells.without(place, place["signal"].isna(), "no signal")
    unnamed = TRIAL if (item or ours) and cells.named(TRIAL) not in others else None
    if trials := _trials(cells, place, trial or unnamed, named=bool(trial)):
        place["trial"] = cells.ids(trials)

    beside: list[tuple[str, Estimate]] = []
    if scale:
        rows, reliability = _scale_means(cells, place, outcomes, reverse, ends, level)
        beside.append(("reliability", reliability))
    else:
        rows = _answers(cells, place, outcomes, names, baseline)
    term = Term(
        levels=tuple(names) or (EVERYONE,),
        against=against or 0.0,
        by=(outcomes[0], baseline) if baseline else second,
        x=role,
        detection="sensitivity" if signal else None,
        change=bool(baseline),
    )
    if term.omnibus and (margin or alternative != "two-sided"):
        raise UserError("An omnibus test has no direction and no margin. Name two levels.")
    if scale and (baseline or success or undecided):
        raise UserError(
            "A scale is a mean of numbers. Leave out --baseline, --success, --undecided."
        )
    if not scale:
        name = ", ".join(answered)
        rows = _with_undecided(
            rows, name, None if signal else success, undecided, undecided_score, against
        )
        if (apart := rows["undecided"] & rows["guess"].isna()).any():
            choosing = rows.assign(y=~rows["undecided"], undecided=False)
            beside.append(("rate of choosing", _test(choosing, term, level)))
            rows = cells.without(rows, apart, "undecided")
        rows = _scored(cells, rows, name, success)

    test = Comparison.of(rows, term)
    if rows["y"].isna().any():
        result = _categories(test, rows["answer"].rename(", ".join(answered)), alternative)
        return _summary(result, test, cells, alternative, beside, None)
    if log:
        rows = rows.assign(y=_logarithms(rows["y"]))
    binary = _is_binary(rows)
    if signal and not binary:
        raise UserError("With --signal, the outcome is yes or no. Name the yes with --success.")
    if binary and against is not None and not 0 < against < 1:
        raise UserError(f"Chance is a share, such as 0.5, not {against:g}.")
    alpha = _alpha_now(looks, test.people, 1 - level, spending, alternative, term)
    result = test.estimate(rows["y"], binary=binary, alternative=alternative, level=1 - alpha)
    if not looks:
        result = replace(result, level=level)
    several = bool(item) or place["item"].nunique() > 1 or (len(outcomes) > 1 and not scale)
    result = _with_notes(result, test, rows, several=several, log=log)
    if ours and export.is_simulated(cells):
        result = result.noting("These participants are simulated; no person gave these answers.")

    beside += _related(rows, term, against, level, (condition or "the levels", by))
    if mixed:
        model = mixed_model(
            rows, rows["y"], term, binary=binary, alternative=alternative, level=level
        )
        beside.append(("mixed model", model))
    summary = _summary(result, test, cells, alternative, beside, rows["y"])
    if margin:
        summary = summary.assign(
            margin=margin, **test.equivalence(rows["y"], margin, alpha, binary=binary)
        )
    if looks:
        stop = test.people >= looks[-1] or (result.p is not None and result.p < alpha)
        summary = summary.assign(alpha=alpha, decision="stop" if stop else "go on")
    return summary


def _second_levels(cells: Cells, by: str, named: Sequence[object]) -> tuple[str, ...]:
    levels = [name_of(each) for each in named] or cells.own_levels(by)
    if not 2 <= len(levels) <= MOST_CATEGORIES:
        raise UserError(
            f"--by needs from 2 to {MOST_CATEGORIES} levels, and '{by}' gives {len(levels)}. Name "
            "them with --by-levels or, for a number, use --moderator."
        )
    cells.keep_levels(by, levels, by)
    return tuple(levels)


def _parts(cells: Cells, arm: str | None) -> pd.Series | int:
    """What weighs equally within a level: the values that it pools, and an export's arms."""
    columns = {**({arm: cells.frame[arm]} if arm else {}), **cells.pooled}
    parts = pd.DataFrame(columns).loc[cells.frame.index] if columns else None
    return 0 if parts is None else parts.groupby(list(columns)).ngroup()


def _signals(cells: Cells, column: str) -> pd.Series:
    signals = cells.numbers(cells.frame[column])
    if not signals.dropna().isin((0, 1)).all():
        raise UserError(f"Column '{column}' should say 1 or yes for a signal, and else 0 or no.")
    return signals


def _trials(cells: Cells, place: pd.DataFrame, column: str | None, *, named: bool) -> str | None:
    """The column of trials, if each of them lies within one item."""
    if not (column := column and cells.named(column)):
        return None
    if place["item"].groupby(cells.ids(column)).nunique().max() == 1:
        return column
    if named:
        raise UserError(f"A trial in '{column}' belongs to several items. Leave out --trial.")
    return None


def _answers(
    cells: Cells, place: pd.DataFrame, outcomes: list[str], levels: list[str], baseline: str | None
) -> pd.DataFrame:
    """One row for each answer, indexed by its row in the table."""
    if baseline and len(outcomes) != 1:
        raise UserError("--baseline is subtracted from one --outcome column. Name one.")
    columns = [*outcomes, baseline] if baseline else outcomes or levels
    role = "by" if baseline else "level" if not outcomes else "item" if columns[1:] else None
    parts = [
        place.assign(answer=cells.frame[column], **({role: column} if role else {}))
        for column in columns
    ]
    rows = pd.concat(parts)
    rows = cells.without(rows, is_missing(rows["answer"]), "no outcome")
    if baseline:
        alone = pd.Series(~rows.index.duplicated(keep=False))
        rows = cells.without(rows, alone, "only one of the outcome and its baseline")
    return rows


def _with_undecided(
    rows: pd.DataFrame,
    name: str,
    success: str | None,
    named: str | None,
    score: float | None,
    against: float | None,
) -> pd.DataFrame:
    """Marks the `undecided` answers, with the `guess` that they score: NaN to test them apart."""
    found = undecided_answers(rows["answer"].rename(name), success, named).to_numpy()
    if "undecided" in rows:
        # A success that is itself no choice asks how often people were undecided.
        asked_for = (
            success is not None
            and (labels(rows["answer"][rows["undecided"]]) == label(success)).any()
        )
        found = found | (rows["undecided"].to_numpy() & (not asked_for))
    chance = np.nan if named is not None else rows.get("guess", against)
    guess = chance if score is None else score
    return rows.assign(undecided=found, guess=np.nan if guess is None else guess)


def _scored(cells: Cells, rows: pd.DataFrame, name: str, success: str | None) -> pd.DataFrame:
    """With each answer's value `y`, which is missing throughout if the answers are categories."""
    undecided = rows["undecided"].to_numpy()
    values = cells.values(rows["answer"].rename(name)[~undecided], success)
    y = rows["guess"].to_numpy(dtype=float, copy=True)
    y[~undecided] = np.nan if values is None else values
    return rows.assign(y=y)


def _scale_means(
    cells: Cells,
    place: pd.DataFrame,
    columns: list[str],
    reverse: Sequence[str],
    ends: tuple[float, float] | None,
    level: float,
) -> tuple[pd.DataFrame, Estimate]:
    table = pd.DataFrame({name: cells.numbers(cells.frame[name]) for name in columns})
    table = table.loc[place.index]
    if ends:
        if (outside := (table < min(ends)) | (table > max(ends))).any(axis=None):
            column = outside.any().idxmax()
            row = outside[column].idxmax()
            value = f"{table.at[row, column]:.15g}"
            raise UserError(
                f"In column '{column}', {value} in row {row} is outside the --ends. If it is a "
                f"code for a missing answer, add --missing={value}."
            )
        table[list(reverse)] = sum(ends) - table[list(reverse)]
    rows = place.assign(y=table.mean(axis=1), answer="", undecided=False)
    # People who filled in the scale several times count once.
    reliability = cronbach(table.groupby(place["participant"]).mean(), level=level)
    return cells.without(rows, rows["y"].isna(), "no outcome"), reliability


def _logarithms(values: pd.Series) -> pd.Series:
    if (values <= 0).any():
        row = values.index[values <= 0][0]
        raise UserError(f"--log needs values above 0, and row {row} has none. Empty that cell.")
    return np.log(values)


def _is_binary(rows: pd.DataFrame) -> bool:
    return bool((np.isin(rows["y"], (0, 1)) | rows["undecided"]).all())


def _test(rows: pd.DataFrame, term: Term, level: float) -> Effect:
    return Comparison.of(rows, term).estimate(rows["y"], binary=_is_binary(rows), level=level)


def _alpha_now(
    looks: Sequence[int],
    people: int,
    alpha: float,
    spending: Spending,
    alternative: Alternative,
    term: Term,
) -> float:
    """The p to beat with this many people, after the planned looks at fewer."""
    if not looks:
        return alpha
    if list(looks) != sorted(set(looks)) or looks[0] < 1 or len(looks) > MOST_LOOKS:
        raise UserError(
            f"--looks takes up to {MOST_LOOKS} rising numbers of people, the final size last."
        )
    now = min(max(people, 1), looks[-1])
    fractions = [size / looks[-1] for size in (*(n for n in looks if n < now), now)]
    two_sided = alternative == "two-sided" and not term.omnibus
    return max(nominal_alphas(fractions, alpha, spending, two_sided)[-1], 1e-12)


def _related(
    rows: pd.DataFrame,
    term: Term,
    against: float | None,
    level: float,
    factors: tuple[str, str | None],
) -> list[tuple[str, Estimate]]:
    """The two-sided, uncorrected tests that go with this one."""
    related: list[tuple[str, Estimate]] = []
    if factors[1] and len(term.levels) > 1:
        swapped = rows.assign(level=rows["by"], by=rows["level"])
        for factor, table, (levels, by) in zip(
            factors, (rows, swapped), ((term.levels, term.by), (term.by, term.levels)), strict=True
        ):
            main = replace(term, levels=levels, by=by, main=True)
            name = f"main effect of {factor} ({' against '.join(levels)})"
            related.append((name, _test(table, main, level)))
    if term.detection:
        related.append(("criterion", _test(rows, replace(term, detection="criterion"), level)))
    if against is not None and not term.single:
        for group in term.groups:
            name, *within = (group,) if isinstance(group, str) else group
            in_group = rows[rows["by"] == within[0]] if within else rows
            result = _test(in_group, Term((name,), against), level)
            related.append((f"{', '.join([name, *within])} against {against:g}", result))
    return related


def _with_notes(
    result: Effect, test: Comparison, rows: pd.DataFrame, *, several: bool, log: bool
) -> Effect:
    if test.scope and several:
        result = result.noting(f"The result covers {test.scope} alone.")
    elif test.crossed is None and (test.repeated or test.term.x == "trend"):
        averaged = "Each person's rows were averaged, so the" if test.repeated else "The"
        result = result.noting(
            f"{averaged} result covers these items alone. "
            "Name the item column to allow for effects that vary by item."
        )
    if test.crossed and not (test.pooled or test.term.x or test.term.detection):
        plain = rows["y"][test.kept].groupby(test.cell).mean()
        if not np.allclose(plain, pd.Series(test.means(rows["y"]).values())):
            result = result.noting("The means weight the items equally, as the estimate does.")
    if test.pooled:
        result = result.noting("Within each level, the conditions that it pools weigh equally.")
    if len(guesses := rows["y"][test.kept & rows["undecided"]]):
        worth = f"{guesses.iloc[0]:.3g}" if guesses.nunique() == 1 else "chance"
        result = result.noting(f"{counted(len(guesses), 'undecided answer')} scored {worth}.")
    return result.noting("Means and differences are of natural logarithms.") if log else result


def _categories(test: Comparison, answers: pd.Series, alternative: Alternative) -> Effect:
    codes, names = pd.factorize(labels(answers))
    once_each = test.paired and not test.repeated and not test.term.omnibus
    if not once_each or not 3 <= len(names) <= MOST_CATEGORIES or alternative != "two-sided":
        shown = ", ".join(f"'{name[:40]}'" for name in names[:MOST_CATEGORIES])
        raise UserError(
            f"Column '{answers.name}' holds words ({shown}). Name the one that counts as a success "
            "with --success, or export the answers as numbers."
        )
    table = np.zeros((len(names), len(names)), dtype=int)
    np.add.at(table, tuple(side.astype(int) for side in test.sides(codes)), 1)
    return Effect(**stuart_maxwell(table).as_dict())


def _summary(
    result: Effect,
    test: Comparison,
    cells: Cells,
    alternative: Alternative,
    beside: list[tuple[str, Estimate]],
    values: pd.Series | None,
) -> pd.DataFrame:
    term = test.term
    means = dict.fromkeys(term.groups) if values is None else test.means(values)
    counts = np.bincount(test.cell, minlength=term.weights.shape[1]).reshape(len(means), -1)
    groups = [
        {
            "level": group if isinstance(group, str) else group[0],
            "by": None if isinstance(group, str) else group[1],
            "rows": int(count.sum()),
            "mean": mean,
        }
        for (group, mean), count in zip(means.items(), counts, strict=True)
    ]
    a, b = groups if len(groups) == 2 and not term.by else [dict.fromkeys(groups[0])] * 2
    summary = {
        **result.as_dict(),
        "alternative": alternative,
        "a": a["level"],
        "b": b["level"],
        "mean_a": np.nan if a["mean"] is None else a["mean"],
        "mean_b": np.nan if b["mean"] is None else b["mean"],
        "rows_a": a["rows"],
        "rows_b": b["rows"],
        "left_out": cells.left_out | test.left_out,
        "groups": groups,
        "group_measure": replace(term, levels=(EVERYONE,), by=()).measure(binary=False),
        "beside": [{"name": name, **each.as_dict()} for name, each in beside],
    }
    return pd.DataFrame([summary])
