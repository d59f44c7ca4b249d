"""People crossed with items, after Obuchowski and Rockette, with Hillis's degrees of freedom.

Each item gets its own least-squares estimate of the term, and the estimate is their mean. Its
variance is the variance between items, Vc, plus what people add by answering several items,
max(Vp − Vr, 0). Vp and Vr are computed from each answer's influence on the estimate (HC2). On
complete data in two equal arms they equal the usual mean squares, and the same sums serve unequal
arms, missing trials, people seen in several cells, and items that belong to some cells only.
With one item, Vp alone remains: Welch's test, or a regression with errors clustered by person.

A cell may pool several parts, such as arms. They weigh equally, whatever their numbers of people
or items, so that a main effect takes up nothing of the other factor.

`crossed.R` does the same in R, and the two must change together.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from rightreason.analysis.inference.layout import averaging, joint, seen_in, summing, varies
from rightreason.analysis.inference.term import Term
from rightreason.analysis.inference.uncertainty import Banerjee, Fit, Student

# Hillis's degrees of freedom gave 7–13% false positives with two items, and 6–8% with three.
FEWEST_ITEM_DF = 3
# Below this many people in a cell, or half the largest cell's, their variance is itself uncertain.
MANY_PEOPLE = 20
RAKING_STEPS = 50
_TINY = 1e-24


@dataclass(frozen=True)
class _Stratum:
    """Items that are seen in the same cells."""

    items: np.ndarray
    weights: np.ndarray
    """Of each item in the estimate: 0 outside the stratum."""
    basis: np.ndarray
    """Orthonormal columns that span what the items' estimates are expected to be."""

    @classmethod
    def of(cls, items: np.ndarray, x: np.ndarray | None, due: np.ndarray) -> "_Stratum":
        """These items' mean estimate, each with its `due`; or if each has an `x`, their slope."""
        columns = [items * 1.0] + ([] if x is None else [items * (x - x[items].mean())])
        lengths = np.linalg.norm(columns, axis=1)
        weights = items * due / due[items].sum() if x is None else columns[-1] / lengths[-1] ** 2
        return cls(items, weights, np.transpose(columns) / lengths)

    @property
    def df(self) -> float:
        """One less than the items that count: for a slope, those at the ends count most."""
        return round((self.weights**2).sum() ** 2 / (self.weights**4).sum() - 1, 9)

    def variance(self, by_item: np.ndarray) -> np.ndarray:
        """Of the estimate, from how the items' own estimates scatter (HC2)."""
        misfit = by_item - self.basis @ (self.basis.T @ by_item)
        unexplained = np.maximum(1 - np.square(self.basis).sum(axis=1), 1e-6)
        return _gram(misfit * (self.weights / np.sqrt(unexplained))[:, None])


class Crossed:
    """A layout of answers, with one row for each person, item and part, and a slope's `x`."""

    def __init__(
        self,
        person: np.ndarray,
        item: np.ndarray,
        cell: np.ndarray,
        part: np.ndarray,
        term: Term,
        x: np.ndarray | None = None,
        between_items: bool = False,
    ) -> None:
        person, item, part = joint(person), joint(item), joint(part)
        self._weights, self._item = term.weights, item
        self.items, cells = int(item.max()) + 1, self._weights.shape[1]
        # A group is one item's answers in one part of a cell.
        self._group = joint(item, part)
        first = np.unique(self._group, return_index=True)[1]
        self._group_item, self._group_cell = item[first], cell[first]
        due = _due(self._group_item, self._group_cell, part[first])
        self._group_share = _shares(self._group_item, self._group_cell, part[first], due)
        self._group_weights = self._weights[:, self._group_cell] * self._group_share
        self._group_means, self._by_group = averaging(self._group), summing(self._group)
        self._share = 1 / np.bincount(self._group)[self._group, None]
        self._groups_by_item = summing(self._group_item)
        self._by_person, self._by_person_and_item = summing(person), summing(joint(person, item))
        self._pairing_item = item[np.unique(joint(person, item), return_index=True)[1]]

        self._x, self._role = x, None if between_items else term.x
        if self._role == "trend":
            self._series = joint(person, part)
            assert x is not None
            if not varies(x, self._series).any():
                self._role = "moderator"
            self._series_means = averaging(self._series)
            self._sitting = joint(person, self._group)
        item_x = averaging(item) @ x if between_items else None
        patterns = np.unique(seen_in(item, cell, (self.items, cells)), axis=0, return_inverse=True)
        self._strata = [
            _Stratum.of(patterns[1] == at, item_x, due) for at in range(len(patterns[0]))
        ]
        self._item_weights = np.sum([each.weights for each in self._strata], axis=0)
        self._cell_means = summing(self._group_cell) @ sparse.diags_array(
            self._item_weights[self._group_item] * self._group_share
        )
        self.nested = len(self._strata) > 1
        self.fewest_items = min(int(each.items.sum()) for each in self._strata)
        self.item_df = sum(max(each.df, 1) for each in self._strata)
        self.few_items = self.items > 1 and min(s.df for s in self._strata) < FEWEST_ITEM_DF

        seen = seen_in(person, cell, (int(person.max()) + 1, cells))
        self.people = tuple(int(count) for count in seen.sum(axis=0))
        seen = seen_in(person, part, (len(seen), int(part.max()) + 1))
        self.people_by_part = tuple(int(count) for count in seen.sum(axis=0))
        # Parts that share people form one sample of people.
        samples, of_part = csgraph.connected_components(seen.T @ seen)
        self._samples = [seen[:, of_part == at].any(axis=1) for at in range(samples)]

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each cell's plain mean, with items weighted equally."""
        return self._cell_means @ (self._group_means @ values)

    def fit(self, values: np.ndarray, x: np.ndarray | None = None) -> Fit:
        """Fit each column of `values`. `x` can give each column a covariate of its own."""
        if x is None and self._x is not None:
            x = self._x[:, None]
        if self._role == "trend" and x is not None:
            # Each person is their own baseline, so that who leaves early cannot make a trend.
            # Their plain mean would hold the items' slopes, and make those seem to agree.
            x = x - (self._series_means @ x)[self._series]
            values = values - (self._series_means @ self._within_items(values, x)[2])[self._series]
        estimates, weights, residuals, leverage = self._within_items(values, x)
        by_item = np.stack(
            [self._groups_by_item @ (row[:, None] * estimates) for row in self._group_weights]
        )
        influence = weights * residuals / np.sqrt(np.maximum(1 - leverage, 1e-6))
        in_estimate = self._item_weights[self._item, None]
        by_person = _summed(self._by_person, influence * in_estimate)
        shares = np.array([_gram(by_person[:, sample]) for sample in self._samples])
        # The scale of the variances, below which they are rounding error.
        tiny = _TINY * ((np.abs(values).max() * np.abs(weights * in_estimate).max()) ** 2 or 1.0)
        sizes = np.array([np.full(values.shape[1], each.sum()) for each in self._samples])
        if self._role == "moderator":
            # People at the moderator's extremes bear the slope, so fewer of them count.
            load = self._by_person @ np.square(weights * in_estimate).sum(axis=0) + 1e-150
            sizes = np.array(
                [load[s].sum(0) ** 2 / np.square(load[s]).sum(0) for s in self._samples]
            )
        people_df = _satterthwaite(np.maximum(_trace(shares), tiny), sizes - 1)
        people = shares.sum(axis=0)
        floor = Student(np.maximum(_trace(people), tiny), people_df, _df1(people, people_df, tiny))
        means = self._cell_means @ estimates
        if self.items == 1:
            return Fit(self._weights @ means, means, (floor,), floor.variance > 1e6 * tiny)
        both = self._over_items(by_item, influence, people, people_df, tiny)
        return Fit(self._weights @ means, means, (both, floor), both.variance > 1e6 * tiny)

    def _within_items(self, values: np.ndarray, x: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """Each group's mean or slope; each answer's weights, residual and leverage."""
        group, leverage = self._group, self._share
        estimates = self._group_means @ values
        residuals = values - estimates[group]
        signs = self._group_weights[:, group, None]
        weights = signs * self._share
        if self._role and x is not None:
            x_means = self._group_means @ x
            centred, pooled = x - x_means[group], self._role == "covariate"
            # A covariate has one slope for each item, and the others one for each group.
            unit = self._item if pooled else group
            by_unit = self._groups_by_item @ self._by_group if pooled else self._by_group
            squares = by_unit @ centred**2
            pull = centred / np.where(squares > 1e-18 * np.square(x).max(), squares, np.inf)[unit]
            slopes = by_unit @ (pull * values)
            residuals, leverage = residuals - slopes[unit] * centred, leverage + pull * centred
            if pooled:
                offsets = x_means - x.mean(axis=0)
                estimates = estimates - slopes[self._group_item] * offsets
                imbalance = _summed(self._groups_by_item, self._group_weights[..., None] * offsets)
                weights = weights - imbalance[:, unit] * pull
            else:
                estimates, weights = slopes, signs * pull
            if self._role == "trend":
                leverage = (summing(self._sitting) @ (pull * centred))[self._sitting]
        return estimates, weights, residuals, leverage

    def _over_items(
        self,
        by_item: np.ndarray,
        influence: np.ndarray,
        people: np.ndarray,
        people_df: np.ndarray,
        tiny: float,
    ) -> Student | Banerjee:
        by_pairing = _summed(self._by_person_and_item, influence)
        between, residual = [], []
        for stratum in self._strata:
            scale = stratum.weights @ stratum.weights
            scale /= stratum.items.sum() - stratum.basis.shape[1]
            between.append(stratum.variance(by_item))
            shared = sum(
                _gram(_summed(self._by_person, influence * column[self._item, None]))
                for column in stratum.basis.T
            )
            here = by_pairing[:, stratum.items[self._pairing_item]] if self.nested else by_pairing
            residual.append(scale * (_gram(here) - shared))
        added = people - np.sum(residual, axis=0)
        added = np.where(_trace(added) > 1e-9 * _trace(people), added, 0)
        # Items that agree exactly do so by chance: they vary at least as the residual does.
        parts = np.where(_trace(np.sum(between, axis=0)) > tiny, between, residual)
        item_parts = np.maximum(_trace(parts), tiny)
        item_variance, people_variance = item_parts.sum(axis=0), _trace(added)
        item_df = _satterthwaite(item_parts, np.array([[each.df] for each in self._strata]))
        if self.few_items and len(self._weights) == 1:
            return Banerjee(item_variance, people_variance, item_df, people_df)
        df = item_df if self.few_items else item_df * (1 + people_variance / item_variance) ** 2
        df1 = _df1(parts.sum(axis=0) + added, df, tiny)
        df = df * df1
        if min(self.people_by_part) < max(MANY_PEOPLE, max(self.people_by_part) / 2):
            df = np.minimum(df, people_df)
        return Student(item_variance + people_variance, df, df1)


def _due(item: np.ndarray, cell: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Each item's weight, from its groups: parts share a cell equally, and items a part."""
    parts = np.bincount(cell[np.unique(part, return_index=True)[1]])
    return np.bincount(item, 1 / (parts[cell] * np.bincount(part)[part]))


def _shares(item: np.ndarray, cell: np.ndarray, part: np.ndarray, due: np.ndarray) -> np.ndarray:
    """Each group's share of its item's mean in its cell.

    They are equal, unless a part lacks some items. Raking then gives it more of the others.
    """
    beside, shares = joint(item, cell), np.ones(len(item))
    for _ in range(RAKING_STEPS):
        shares /= np.bincount(part, due[item] * shares)[part]
        shares /= np.bincount(beside, shares)[beside]
    return shares


def _summed(sums: sparse.csr_array, by_contrast: np.ndarray) -> np.ndarray:
    return np.stack([sums @ rows for rows in by_contrast])


def _gram(by_contrast: np.ndarray) -> np.ndarray:
    """Sums of squares and products over rows, by contrast, contrast and data set."""
    return np.einsum("air,bir->abr", by_contrast, by_contrast)


def _trace(covariances: np.ndarray) -> np.ndarray:
    return np.einsum("...aar->...r", covariances)


def _satterthwaite(variances: np.ndarray, dfs: np.ndarray) -> np.ndarray:
    weights = variances / variances.sum(axis=0)
    return 1 / (weights**2 / np.maximum(dfs, 1)).sum(axis=0)


def _df1(covariance: np.ndarray, df: np.ndarray, tiny: float) -> np.ndarray | float:
    """F's first degrees of freedom: fewer if the contrasts vary unequally (Huynh and Feldt)."""
    if len(covariance) == 1:
        return 1.0
    box = _trace(covariance) ** 2 / np.maximum(np.square(covariance).sum(axis=(0, 1)), tiny**2)
    return np.clip(((df + 1) * box - 2) / np.maximum(df - box, 1e-9), 1, len(covariance))
