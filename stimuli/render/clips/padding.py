"""Equal file sizes. A busy overlay compresses worse, so size alone would tell the agents apart."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

HEADER = 8


def equal_sizes(sizes: Mapping[str, int], groups: Iterable[Collection[str]]) -> dict[str, int]:
    """A size for each file, the same throughout each group. A file may be in several groups."""
    linked = {name: {name} for name in sizes}
    for group in groups:
        joined = set().union(*(linked[name] for name in group))
        linked |= dict.fromkeys(joined, joined)
    targets: dict[str, int] = {}
    for name, linked_to in linked.items():
        if name not in targets:
            distinct = {sizes[each] for each in linked_to}
            targets |= dict.fromkeys(linked_to, max(distinct) + HEADER * (len(distinct) > 1))
    return targets


def padded(content: bytes, size: int) -> bytes:
    """With an MP4 `free` box at its end, which players skip and picture decoders never reach."""
    if (missing := size - len(content)) == 0:
        return content
    # Noise, because a proxy that compresses would take zeros away again.
    noise = np.random.default_rng(len(content)).bytes(missing - HEADER)
    return content + missing.to_bytes(4, "big") + b"free" + noise
