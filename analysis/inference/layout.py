"""Who answered what, and in which cell: which rows a test can use, and how they hang together."""

import numpy as np
from scipy import sparse

from rightreason.analysis.inference.term import Term

# The share of those seen under the rarest condition who must be seen under all, for the design to
# count as repeated. Trials that are drawn anew for each condition repeat often, by chance.
PEOPLE_REPEATED, TRIALS_REPEATED = 0.5, 0.9
# Someone with two or more answers missing, and under this share, stopped partway.
NEARLY_ALL = 0.75


def summing(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that sums rows within each distinct value of `groups`, in sorted order."""
    codes = np.unique(groups, return_inverse=True)[1]
    shape = (codes.max(initial=-1) + 1, len(codes))
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape=shape)


def averaging(groups: np.ndarray) -> sparse.csr_array:
    sums = summing(groups)
    counts = np.diff(sums.indptr)
    sums.data /= np.repeat(counts, counts)
    return sums


def joint(*codes: np.ndarray) -> np.ndarray:
    """One code for each combination that occurs, counted from 0 in sorted order."""
    combined = np.zeros(len(codes[0]), dtype=int)
    for code in codes:
        combined = np.unique(combined * (code.max(initial=0) + 1) + code, return_inverse=True)[1]
    return combined


def varies(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, whether `x` takes more than one value in its group."""
    apart = np.abs(x - (averaging(groups) @ x)[groups]) > 1e-9 * np.abs(x).max(initial=0)
    return (np.bincount(groups, apart) > 0)[groups]


def seen_in(units: np.ndarray, cell: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A table of units by cells: which of them has a row in which."""
    table = np.zeros(shape, dtype=bool)
    table[units, cell] = True
    return table


class UsableRows:
    """The rows that are `kept`, and whether they are a sample of items, paired or independent.

    It never sees an outcome, so that no result can choose its own rows. `part` numbers the parts
    of all cells.
    """

    def __init__(
        self,
        person: np.ndarray,
        item: np.ndarray,
        cell: np.ndarray,
        term: Term,
        noun: str,
        x: np.ndarray | None,
        part: np.ndarray,
        trial: np.ndarray,
    ) -> None:
        self._cell, self._cells, self._noun = cell, term.weights.shape[1], noun
        self._all = "both conditions" if self._cells == 2 else "every condition"
        self._some = "one condition" if self._cells == 2 else "some conditions"
        self.left_out: dict[str, int] = {}
        self.kept = cell >= 0
        self.between_items = False
        """Whether a slope's `x` belongs to the item, as a position does if the order is fixed."""
        if x is not None:
            self._leave_out(~np.isfinite(x), f"no {'position' if term.x == 'trend' else term.x}")
        if not term.first_edition:
            self._match_conditions(term, person, item, trial, part)
        usable = self.kept.copy()
        if x is not None and term.slope:
            known = x[self.kept]
            self.between_items = not varies(known, joint(item[self.kept])).any()
            if not self.between_items:
                usable[self.kept] = varies(known, joint(item[self.kept], part[self.kept]))
        self.sampled, self.scope = self._choose_items(item, usable, x)
        self.between_items &= self.sampled
        self.paired = not self.sampled and term.plain and self._choose_people(person)

    def _leave_out(self, rows: np.ndarray, reason: str) -> None:
        if count := int((rows & self.kept).sum()):
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.kept &= ~rows

    def _match_conditions(
        self, term: Term, person: np.ndarray, item: np.ndarray, trial: np.ndarray, part: np.ndarray
    ) -> None:
        """Within people, every condition gets the same people, so that who left makes no effect."""
        factors = term.factors(self._cell)
        for at, (level, count) in enumerate(factors, start=1):
            if count == 1:
                continue
            certain = term.change and at == len(factors)
            people = self._unmatched(person, level, count, 0 if certain else PEOPLE_REPEATED)
            self._leave_out(
                people if certain else people & self._among_matched(people, part),
                f"person seen under {'one condition' if count == 2 else 'some conditions'} only",
            )
            trials = self._unmatched(joint(person, trial), level, count, TRIALS_REPEATED)
            self._leave_out(
                trials & self._among_matched(trials, joint(part, trial)),
                "trial that the person did not answer under every condition",
            )
            if item.any():
                stopped = self._stopped(person, level, count)
                self._leave_out(
                    stopped & self._among_matched(stopped, part), "person who stopped partway"
                )

    def _stopped(self, person: np.ndarray, level: np.ndarray, count: int) -> np.ndarray:
        """The rows of people with far fewer answers under one level, where most gave them all.

        Means are taken item by item, so these people would count in some conditions' means only.
        """
        given = np.zeros((person.max(initial=0) + 1, count))
        np.add.at(given, (person[self.kept], level[self.kept]), 1)
        full, present = np.maximum(given.max(axis=0), 1), given.all(axis=1)
        share = given / full
        short = (share < NEARLY_ALL * share.max(axis=1, keepdims=True)) & (full - given >= 2)
        usual = (given == full).all(axis=1).sum() >= PEOPLE_REPEATED * present.sum()
        return (short.any(axis=1) & present & usual)[person]

    def _unmatched(
        self, units: np.ndarray, level: np.ndarray, count: int, share: float
    ) -> np.ndarray:
        """The rows of units that lack a level, if this `share` of them have every level."""
        seen = seen_in(units[self.kept], level[self.kept], (units.max(initial=0) + 1, count))
        everywhere = seen.sum(axis=1) == count
        return ~everywhere[units] & (everywhere.sum() >= share * seen.sum(axis=0).min())

    def _among_matched(self, unmatched: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """A group in which nobody has every level, such as a control arm, is so by design."""
        return np.isin(groups, groups[self.kept & ~unmatched])

    def _seen(self, units: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return seen_in(units[rows], self._cell[rows], (units.max(initial=0) + 1, self._cells))

    def _choose_items(
        self, item: np.ndarray, usable: np.ndarray, x: np.ndarray | None
    ) -> tuple[bool, str]:
        """Whether items can count as a sample, and what the result covers if they cannot.

        They can if sets of two or more items, each seen in the same cells, share the cells out.
        """
        seen = self._seen(item, usable)
        patterns, of_item, counts = np.unique(seen, axis=0, return_inverse=True, return_counts=True)
        covered, chosen = np.zeros(self._cells, dtype=bool), np.zeros(len(patterns), dtype=bool)
        for at in np.lexsort((-counts, -patterns.sum(axis=1))):
            enough = counts[at] >= 2
            if self.between_items and x is not None:
                enough = counts[at] >= 3 and len(np.unique(x[usable & (of_item[item] == at)])) > 1
            if enough and patterns[at].any() and not (covered & patterns[at]).any():
                covered, chosen[at] = covered | patterns[at], True
        everywhere = seen.sum(axis=1) == self._cells
        fitting = chosen[of_item] if covered.all() else everywhere
        if not covered.all() and (self.between_items or not everywhere.any()):
            return False, f"these {self._noun}s" if self._seen(item, self.kept).any(0).all() else ""
        self._leave_out(
            (~fitting & everywhere)[item], f"the one {self._noun} seen under {self._all}"
        )
        unvaried = seen.sum(axis=1) < self._seen(item, self.kept).sum(axis=1)
        if covered.all():
            self._leave_out(~usable | (unvaried & ~fitting)[item], f"{self._noun} with no slope")
        self._leave_out(~fitting[item], f"{self._noun} seen under {self._some} only")
        return bool(covered.all()), "" if covered.all() else f"this one {self._noun}"

    def _choose_people(self, person: np.ndarray) -> bool:
        """Whether the data are paired. The few people who do not fit are left out."""
        if self._cells == 1:
            return False
        seen = self._seen(person, self.kept)
        everywhere = seen.sum(axis=1) == self._cells
        paired = bool(everywhere.sum() >= max(PEOPLE_REPEATED * seen.sum(axis=0).min(), 1))
        if paired:
            self._leave_out(~everywhere[person], f"person seen under {self._some} only")
        else:
            several = "both conditions" if self._cells == 2 else "several conditions"
            self._leave_out((seen.sum(axis=1) > 1)[person], f"person seen under {several}")
        return paired
