"""A comparison's folder, a part at a time: results.json, report.html, figures and tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from rightreason.analysis.compare import mosaics, plots
from rightreason.analysis.compare.distinctiveness import distinctiveness
from rightreason.analysis.compare.robustness import Scores, ShareKept, noise_curves
from rightreason.analysis.report import embed, save_figure, write_page, write_results
from rightreason.analysis.report.page import to_plain
from rightreason.analysis.tables import write_csv
from rightreason.study.files import replacing

FORMAT_VERSION = 1
TEMPLATE = Path(__file__).parent / "templates" / "compare.html"
FIGURES = (
    r"(observation|weight)-noise|temporal-bias|confusion|ram|observations|frames|learning"
    r"|\d+-([\w-]+-)?(filters|hidden|patches|synthesis|outputs)"
)
FILES = r"(?:rollouts|embeddings|patches|synthesis|videos)/[\w-]+\.(?:npz|csv|mp4)"

Arrays = Mapping[str, NDArray[Any]]


def temporal_bias(weights: NDArray[np.floating]) -> list[float] | None:
    """Each stacked frame's mean squared weight over the newest frame's, oldest first."""
    squares = np.square(weights, dtype=float).mean(axis=(0, 2, 3))
    return (squares / squares[-1]).tolist() if len(squares) > 1 and squares[-1] else None


@dataclass(frozen=True)
class Report:
    out: Path
    stems: Mapping[str, str]
    """Each agent's name in file names."""
    actions: Sequence[str]
    results: dict[str, Any] = field(default_factory=dict)
    _pictures: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def agents(self) -> list[str]:
        return list(self.stems)

    def add_rollouts(self, files: Mapping[str, Collection[Path]]) -> None:
        self.results["rollouts"] = {
            name: [path.relative_to(self.out) for path in paths] for name, paths in files.items()
        }

    def add_noise(
        self,
        kind: str,
        scores: Mapping[str, Mapping[float, Scores]],
        random: Mapping[str, Scores],
        share_kept: ShareKept,
    ) -> None:
        curves = noise_curves(scores, random, share_kept) if scores else {}
        self.results[kind.replace("-", "_")] = curves
        self.results["random_scores"] = random
        if curves:
            self._draw(plots.noise_plot(curves, self.agents), kind)

    def add_filters(
        self, filters: Mapping[str, NDArray[np.float32]], stacking: Collection[str]
    ) -> None:
        found = self.results["filters"] = {}
        biases = {}
        for name, weights in filters.items():
            self._draw(mosaics.filters_figure(weights), "filters", name)
            bias = temporal_bias(weights) if name in stacking else None
            found[name] = {"shape": weights.shape, "temporal_bias": bias}
            if bias:
                biases[name] = bias
        if biases:
            self._draw(plots.temporal_bias_plot(biases, self.agents), "temporal-bias")

    def add_distinctiveness(self, guesses: NDArray[np.int64] | None) -> None:
        result = None if guesses is None else distinctiveness(self.agents, guesses)
        self.results["distinctiveness"] = result
        if result:
            self._draw(plots.confusion_plot(result), "confusion")

    def add_embeddings(
        self, array: str, states: pd.DataFrame, hidden: Mapping[str, pd.DataFrame]
    ) -> None:
        """Each table has a row for a point: agent, seed, step, action, any value, x and y."""
        self._draw(plots.states_plot(states, self.agents), array)
        for name, points in hidden.items():
            self._draw(plots.hidden_plot(points, self.actions), "hidden", name)
        self.results["embeddings"] = {
            array: self._table(array, states),
            "hidden": {n: self._table(f"{self.stems[n]}-hidden", hidden[n]) for n in hidden},
        }

    def add_patches(self, patches: Mapping[str, Sequence[Arrays]]) -> None:
        found = self.results["patches"] = {}
        for name, layers in patches.items():
            figure = mosaics.layers_figure([layer["patches"] / 255 for layer in layers])
            self._draw(figure, "patches", name)
            found[name] = self._arrays("patches", name, _numbered(layers))

    def add_syntheses(self, syntheses: Mapping[str, Sequence[Arrays]]) -> None:
        """For each agent, its convolutions and then its outputs."""
        found = self.results["synthesis"] = {}
        for name, (*layers, outputs) in syntheses.items():
            figure = mosaics.layers_figure([layer["inputs"][:, None] for layer in layers])
            self._draw(figure, "synthesis", name)
            figure = mosaics.outputs_figure(
                outputs["inputs"], outputs["start"], [*self.actions, "value"]
            )
            self._draw(figure, "outputs", name)
            found[name] = self._arrays("synthesis", name, _numbered(layers) | {"outputs": outputs})

    def add_videos(self, grid: Path, activations: Mapping[str, Path]) -> None:
        self._pictures["grid", ""] = embed(grid)
        for name, path in activations.items():
            self._pictures["activations", name] = embed(path)
        self.results["videos"] = {
            "grid": grid.relative_to(self.out),
            "activations": {name: path.relative_to(self.out) for name, path in activations.items()},
        }

    def add_curves(self, curves: Mapping[str, pd.DataFrame]) -> None:
        self.results["curves"] = curves
        if curves:
            self._draw(plots.learning_plot(curves, self.agents), "learning")

    def write(self, **facts: Any) -> dict[str, Any]:
        """Write results.json, with `facts` before the parts, and the page. Return the former."""
        results = to_plain({"format": FORMAT_VERSION, **facts, **self.results})
        write_results(self.out / "results.json", results)
        write_page(self.out / "report.html", TEMPLATE, results=results, pictures=self._pictures)
        return results

    def _draw(self, figure: Figure, kind: str, agent: str | None = None) -> None:
        name = kind if agent is None else f"{self.stems[agent]}-{kind}"
        self._pictures[kind, agent or ""] = save_figure(figure, self.out, name)

    def _table(self, name: str, points: pd.DataFrame) -> Path:
        path = Path("embeddings") / f"{name}.csv"
        write_csv(self.out / path, points)
        return path

    def _arrays(self, part: str, agent: str, layers: Mapping[str, Arrays]) -> Path:
        path = Path(part) / f"{self.stems[agent]}.npz"
        arrays: dict[str, Any] = {
            f"{layer}_{key}": array for layer in layers for key, array in layers[layer].items()
        }
        with replacing(self.out / path) as partial:
            np.savez_compressed(partial, allow_pickle=False, format=FORMAT_VERSION, **arrays)
        return path


def _numbered(layers: Sequence[Arrays]) -> dict[str, Arrays]:
    return {f"conv{number}": layer for number, layer in enumerate(layers, start=1)}
