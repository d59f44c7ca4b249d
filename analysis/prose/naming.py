"""What a reader is told that a condition or a question is called: its label, or else its name."""

from collections.abc import Sequence
from itertools import product

from rightreason.analysis.prose.grammar import listed, named, quoted
from rightreason.analysis.selection import cell_name, first_factor, labels, second_factor
from rightreason.study.spec.analysis import Contrast, pools
from rightreason.study.spec.study import Study


def called(study: Study, factor: str, names: Sequence[str]) -> str:
    """Such as: the arms “plain video” and “saliency”."""
    return named(factor, [study.paper.label(factor, name) for name in names])


def measure_called(study: Study, name: str) -> str:
    """A question or a scale, in quotes."""
    return quoted(study.paper.outcomes.get(name, name))


def either(pool: Sequence[str]) -> str:
    return listed(list(map(quoted, pool)), "or")


def without_file(name: str) -> str:
    """A researcher's "mine.py:bold_style" as "bold style"."""
    _, in_file, function = name.rpartition(".py:")
    return function.replace("_", " ") if in_file else name


def _pool(study: Study, factor: str, pool: Sequence[str]) -> tuple[str, ...]:
    own = [label for label, names in study.paper.pools.items() if set(names) == set(pool)]
    return tuple(own[:1] or (study.paper.label(factor, name) for name in pool))


def level_labels(study: Study, contrast: Contrast) -> dict[str, tuple[str, ...]]:
    """For each level and cell of a contrast, the labels of the conditions that it pools."""
    factors = [first_factor(contrast), second_factor(contrast) or ("", ())]
    first, second = (dict(zip(labels(each), pools(each), strict=True)) for _, each in factors)
    found = {name: _pool(study, factors[0][0], pool) for name, pool in first.items()}
    across = {name: _pool(study, factors[1][0], pool) for name, pool in second.items()}
    for level, by in product(first, second):
        shared = [name for name in first[level] if name in second[by]]
        both = f"{listed(found[level], 'or')}, {listed(across[by], 'or')}"
        found[cell_name(level, by)] = _pool(study, factors[0][0], shared) if shared else (both,)
    return found | across


def in_words(study: Study, contrast: Contrast, levels: Sequence[str]) -> list[str]:
    """Some of a contrast's levels, as a sentence names them."""
    found = level_labels(study, contrast)
    return [either(found[level]) for level in levels]
