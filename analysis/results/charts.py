"""The report's figures. Each returns None where the study has nothing to draw."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rightreason.analysis.report import COLOURS, new_figure, styled
from rightreason.analysis.report.figures import MUTED, RULE
from rightreason.analysis.results.display import BEFORE_TRIALS, answer
from rightreason.analysis.results.findings import Results

# Beyond this many rows a figure cannot be read, and the table serves.
MOST_ROWS = 60
_MARKERS = "os^DvP<X"


def _rows(labels: Any, extra: float = 0, **grid: Any) -> tuple[Figure, Any]:
    """Axes with one labelled row for each thing, the first at the top."""
    figure, axes = new_figure(6.4, 1.0 + extra + 0.36 * len(labels), sharey=True, **grid)
    first = np.ravel(axes)[0]
    first.set_yticks(
        range(len(labels)), [textwrap.fill(str(label), 30, max_lines=2) for label in labels]
    )
    first.set_ylim(len(labels) - 0.5, -0.5)
    for each in np.ravel(axes):
        each.grid(axis="x")
        each.tick_params(axis="y", length=0)
    return figure, axes


def _shares(axes: Any, label: str) -> None:
    axes.set(xlim=(0, 1), xlabel=label)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _dots(
    axes: Any, at: Any, table: pd.DataFrame, series: int = 0, label: str | None = None
) -> None:
    middle, low, high = table.to_numpy(dtype=float).T
    colour = COLOURS[series % len(COLOURS)]
    axes.hlines(at, low, high, color=colour, linewidth=1.6)
    axes.plot(middle, at, _MARKERS[series % 8], color=colour, label=label, clip_on=False)


def _legend(figure: Figure, axes: Any) -> None:
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize=9
    )


def _flow(results: Results) -> Figure | None:
    """A diagram from arrival to analysis, with one column for each arm."""
    arms, screening = results.tables["flow"], dict(results.summary["screening"])
    if len(arms) > 5:
        return None
    figure, axes = new_figure(6.4, 3.4)
    axes.set(xlim=(0, len(arms)), ylim=(0, 1))
    axes.set_axis_off()
    look = {"boxstyle": "round,pad=0.5", "facecolor": "#f4f6fa", "edgecolor": MUTED}

    def box(x: float, y: float, *lines: str) -> None:
        axes.text(x, y, "\n".join(lines), ha="center", va="center", size=9, bbox=look)

    middle, line = len(arms) / 2, {"color": MUTED, "linewidth": 1}
    arrived = f"Arrived: {screening.pop('arrived'):,}"
    lost = [f"{BEFORE_TRIALS.get(status, status)}: {n:,}" for status, n in screening.items()]
    axes.plot([middle, middle], [0.88, 0.72], **line)
    axes.plot([0.5, len(arms) - 0.5], [0.72, 0.72], **line)
    box(middle, 0.88, arrived, *textwrap.wrap("; ".join(lost), 75))
    for at, arm in enumerate(arms.itertuples()):
        axes.plot([at + 0.5] * 2, [0.72, 0.08], **line)
        name = [textwrap.fill(arm.arm, 70 // len(arms), max_lines=2)] * (len(arms) > 1)
        gone = [
            f"{key}: {n:,}" for key in ("active", "left", "withdrew") if (n := getattr(arm, key))
        ]
        box(at + 0.5, 0.6, *name, f"Began: {arm.randomised:,}")
        box(at + 0.5, 0.34, *gone, f"Completed: {arm.completed:,}")
        box(at + 0.5, 0.08, f"excluded: {arm.excluded:,}", f"Analysed: {arm.analysed:,}")
    return figure


def _effects(results: Results) -> Figure | None:
    table = results.tables["contrasts"]
    if table.empty:
        return None
    in_points = [each.form == "points" for each in results.sources["contrasts"]]
    table = table[in_points].dropna(subset="low")
    if not 0 < len(table) <= MOST_ROWS:
        return None
    figure, axes = _rows(table["name"])
    margins = 100 * table["margin"].astype(float).fillna(0)
    axes.barh(range(len(table)), 2 * margins, 1, -margins, color=RULE, alpha=0.6)
    axes.use_sticky_edges = False
    axes.axvline(0, color=MUTED, linewidth=1)
    _dots(axes, range(len(table)), 100 * table[["estimate", "low", "high"]])
    narrow = 100 * table[["equivalence_low", "equivalence_high"]].astype(float)
    axes.hlines(range(len(table)), *narrow.to_numpy().T, color=COLOURS[0], linewidth=4)
    axes.set_xlabel("Difference (points)")
    return figure


def _accuracy(results: Results) -> Figure | None:
    table = results.tables["accuracy"]
    if not 0 < len(table) <= MOST_ROWS or table["accuracy"].isna().all():
        return None
    figure, axes = _rows(table["condition"])
    _dots(axes, range(len(table)), table[["accuracy", "accuracy_low", "accuracy_high"]])
    _shares(axes, "Accuracy")
    return figure


def _choices(results: Results) -> Figure | None:
    table = results.tables["choices"]
    if table.empty or table["choice"].nunique() > len(COLOURS):
        return None
    bars: dict[str, pd.Series] = {}
    for (condition, key), group in table.groupby(["condition", "key"], sort=False, dropna=False):
        name = f"{condition}; key: {key}" if table["key"].nunique() > 1 else condition
        bars[name] = group.set_index("choice")["share"]
        if group["published"].notna().any():
            bars[f"{name}, as published"] = group.set_index("choice")["published"].fillna(0)
    if len(bars) > MOST_ROWS:
        return None
    shares = pd.DataFrame(bars).T
    order = sorted(shares.columns, key=lambda choice: choice not in set(table["key"]))
    figure, axes = _rows(shares.index, 0.4)
    left = np.zeros(len(shares))
    for choice, colour in zip(order, COLOURS, strict=False):
        drawn = axes.barh(
            range(len(left)), shares[choice], 0.7, left, color=colour, label=answer(choice)
        )
        texts = [f"{share:.0%}" if share >= 0.07 else "" for share in shares[choice]]
        ink = "white" if colour in (COLOURS[0], COLOURS[-1]) else "black"
        axes.bar_label(drawn, texts, label_type="center", color=ink, fontsize=9)
        left += shares[choice].to_numpy()
    _shares(axes, "Share of judgements")
    _legend(figure, axes)
    return figure


def _by_trial(results: Results) -> Figure | None:
    table = results.tables["by_trial"]
    if table.empty or not 1 < table["trial"].nunique() <= MOST_ROWS:
        return None
    trials, levels = pd.Index(table["trial"].unique()), table["level"].nunique()
    figure, axes = _rows(trials, 0.4)
    for series, (level, group) in enumerate(table.groupby("level", sort=False)):
        at = trials.get_indexer(group["trial"]) + 0.3 * (series - (levels - 1) / 2)
        _dots(axes, at, group[["accuracy", "accuracy_low", "accuracy_high"]], series, level)
    _shares(axes, "Accuracy")
    _legend(figure, axes)
    return figure


def _cues(results: Results) -> Figure | None:
    table = results.tables["cues"]
    if table.empty:
        return None
    table = table[table["question"] == table["question"].iloc[0]].fillna({"about": "the trial"})
    cues, abouts = pd.Index(table["cue"].unique()), table["about"].unique()
    conditions = list(table["condition"].unique())
    if len(cues) > 20 or len(abouts) > 3 or len(conditions) > len(COLOURS):
        return None
    figure, grid = _rows(cues, 0.7, ncols=len(abouts), squeeze=False)
    height = 0.8 / len(conditions)
    for axes, about in zip(grid[0], abouts, strict=True):
        for series, condition in enumerate(conditions):
            group = table[(table["about"] == about) & (table["condition"] == condition)]
            at = cues.get_indexer(group["cue"]) - 0.4 + height * (series + 0.5)
            axes.barh(at, group["share"], height, color=COLOURS[series], label=condition)
            if group["published"].notna().any():
                label = None if series else "as published"
                axes.plot(group["published"], at, "kD", markersize=4, label=label)
        axes.set_title(f"About {about}")
        _shares(axes, "Share who named it")
        axes.set_xticks([0, 0.25, 0.5, 0.75])
    _legend(figure, grid[0, 0])
    return figure


def _calibration(results: Results) -> Figure | None:
    table = results.tables["calibration"]
    if table.empty or table["condition"].nunique() > len(COLOURS):
        return None
    figure, axes = new_figure(6.4, 3.4)
    axes.plot([0, 1], [0, 1], ":", color=MUTED)
    for series, (condition, group) in enumerate(table.groupby("condition", sort=False)):
        stated, line = group["confidence"] / 100, f"{_MARKERS[series]}-"
        axes.plot(stated, group["accuracy"], line, label=condition, clip_on=False)
    _shares(axes, "Stated confidence")
    axes.set(ylim=(0, 1), ylabel="Accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", fontsize=9)
    return figure


@styled()
def draw(results: Results) -> dict[str, Figure | None]:
    return {
        "flow": _flow(results),
        "effects": _effects(results),
        "accuracy": _accuracy(results),
        "choices": _choices(results),
        "by_trial": _by_trial(results),
        "cues": _cues(results),
        "calibration": _calibration(results),
    }
