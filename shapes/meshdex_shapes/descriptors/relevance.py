"""Views weighted by their relevance (Chaouch and Verroust-Blondet 2006, Equations 5 and 6).

Δ = Σᵢ L1(R̄₁ⁱF₁ⁱ, R̄₂ⁱF₂ⁱ) is the L1 distance between two concatenations of weighted views.
So a view is stored once, as its coefficients F and then each of its normalised indices R̄.
"""

import numpy as np
from numpy.typing import NDArray


def pack(coefficients: NDArray[np.floating], indices: NDArray[np.floating]) -> NDArray[np.float16]:
    """The stored form of (views, k) coefficients and (views, r) relevance indices."""
    # A shape too thin to cover any pixel weighs its views equally.
    indices = indices + 1e-12
    return np.concatenate([coefficients, indices / indices.sum(0)], 1, dtype=np.float16).ravel()


def weight_views(
    stored: NDArray[np.float16], views: int, names: tuple[str, ...], relevance: str | None
) -> NDArray[np.float32]:
    """(n, views × k) coefficients of (n, length) stored shapes, each view times its weight.

    `relevance` picks one of the stored indices, which `names` lists. With None, all weigh alike.
    """
    count = stored.shape[1] // views - len(names)
    by_view = stored.reshape(len(stored), views, count + len(names))
    vectors = by_view[:, :, :count].astype(np.float32)
    vectors *= (
        1 / views
        if relevance is None
        else by_view[:, :, count + names.index(relevance), None].astype(np.float32)
    )
    return vectors.reshape(len(stored), views * count)
