"""States as points on a plane: PCA, and then t-SNE."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

COMPONENTS = 50
PERPLEXITY = 30


def embed_states(states: ArrayLike, seed: int = 0) -> NDArray[np.float64]:
    """[n, 2] from [n, features], with each axis from 0 to 1. Equal states share a point."""
    # Every game opens on the same states, and t-SNE would spread the copies into a false cluster.
    distinct, which = np.unique(np.asarray(states, np.float32), axis=0, return_inverse=True)
    if len(distinct) == 1:
        return np.full((len(which), 2), 0.5)
    reduced = PCA(min(COMPONENTS, *distinct.shape), random_state=seed).fit_transform(distinct)
    if reduced.shape[1] == 1:  # One feature, such as a Discrete observation.
        reduced = np.pad(reduced, ((0, 0), (0, 1)))
    elif len(distinct) > 3:
        perplexity = min(PERPLEXITY, (len(distinct) - 1) / 3)
        reduced = TSNE(perplexity=perplexity, random_state=seed).fit_transform(reduced)
    plane = reduced[:, :2].astype(np.float64)
    plane -= (plane.max(0) + plane.min(0)) / 2
    return (0.5 + plane / np.ptp(plane, axis=0).max())[which.ravel()]
