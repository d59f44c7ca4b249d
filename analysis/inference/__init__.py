"""Statistical tests. Each returns an `Estimate`: the effect, its interval and p together."""

from rightreason.analysis.inference.bootstrap import bootstrap
from rightreason.analysis.inference.estimate import Alternative, Estimate, holm
from rightreason.analysis.inference.proportions import fisher, mcnemar, stuart_maxwell, wilson
from rightreason.analysis.inference.ranks import mann_whitney, wilcoxon

__all__ = [
    "Alternative",
    "Estimate",
    "bootstrap",
    "fisher",
    "holm",
    "mann_whitney",
    "mcnemar",
    "stuart_maxwell",
    "wilcoxon",
    "wilson",
]
