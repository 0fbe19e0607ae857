"""Plain float64 Lloyd iterations: what the tests and benchmarks hold ringkm to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Options = Mapping[str, Any]


@dataclass
class Fit:
    centers: np.ndarray
    labels: np.ndarray  # from 1, as in SQL
    distances: np.ndarray
    cost: float


def is_angular(options: Options) -> bool:
    return bool(options.get("metric", "euclidean") != "euclidean")


def unit(x: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(x, axis=1, keepdims=True)
    return np.asarray(x / np.where(length > 0, length, 1))


def transformed(x: np.ndarray, options: Options) -> np.ndarray:
    """Rows after `transform` and `unit_length`."""
    x = x.astype(np.float64)
    if transform := {"sqrt": np.sqrt, "log1p": np.log1p}.get(options.get("transform", "none")):
        x = transform(x)
    if options.get("unit_length"):
        x = np.hstack([unit(part) for part in np.hsplit(x, [options.get("split_at", 0)])])
    return x


def oriented(x: np.ndarray, options: Options) -> np.ndarray:
    """Under cosine and Pearson, unit vectors whose squared distances are twice the metric's."""
    if options.get("metric") == "pearson":
        x = x - x.mean(axis=1, keepdims=True)
    return unit(x) if is_angular(options) else x


def prepare(x: np.ndarray, options: Options) -> np.ndarray:
    """Rows in the space of k-means centers. Under cosine and Pearson, each needs a direction."""
    return oriented(transformed(x, options), options)


def deviations(x: np.ndarray, options: Options, weights: np.ndarray | None = None) -> np.ndarray:
    """The unit in which each column is measured."""
    if not options.get("standardize"):
        return np.ones(x.shape[1])
    variance = np.average((x - np.average(x, 0, weights)) ** 2, 0, weights)
    return np.where(np.ptp(x, axis=0) > 0, np.sqrt(variance), 1)


def nearest(x: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest center, the first of any tie, and its squared distance."""
    origin = centers.mean(axis=0)
    shifted = centers - origin
    norms = (shifted**2).sum(axis=1)
    labels, squares = [], []
    for block in np.array_split(x, 1 + len(x) * sum(centers.shape) // 2**22):
        # A matrix product is fast but cancels badly, so it only draws up a short list.
        rows = block - origin
        rough = norms - 2 * rows @ shifted.T
        slack = 1e-11 * (norms.max() + (rows**2).sum(axis=1))
        row, center = np.nonzero(rough <= (rough.min(axis=1) + slack)[:, None])
        exact = np.full(rough.shape, np.inf)
        exact[row, center] = ((block[row] - centers[center]) ** 2).sum(axis=1)
        labels.append(exact.argmin(axis=1))
        squares.append(exact.min(axis=1))
    return np.concatenate(labels), np.concatenate(squares)


def fill_empty_clusters(
    x: np.ndarray, weights: np.ndarray, labels: np.ndarray, squares: np.ndarray, k: int
) -> None:
    left = np.where(weights > 0, squares, 0)
    for cluster in np.flatnonzero(np.bincount(labels, weights, k) == 0):
        if left.max() > 0:
            copies = (x == x[left.argmax()]).all(axis=1)
            labels[copies], left[copies] = cluster, 0


def lloyd(
    x: np.ndarray,
    start: np.ndarray,
    iterations: int,
    options: Options,
    weights: np.ndarray | None = None,
) -> Fit:
    """Refines the start on prepared rows. With no iterations, only measures it."""
    weights = np.ones(len(x)) if weights is None else weights
    angular = is_angular(options)
    scale = deviations(x, options, weights)
    scaled = x / scale
    centers = unit(start.astype(np.float64)) if angular else start.astype(np.float64)

    for _ in range(iterations):
        labels, squares = nearest(scaled, centers / scale)
        fill_empty_clusters(x, weights, labels, squares, len(centers))
        for cluster in np.unique(labels[weights > 0]):
            members = labels == cluster
            centers[cluster] = np.average(x[members], 0, weights[members])
        centers = unit(centers) if angular else centers

    labels, squares = nearest(scaled, centers / scale)
    costs = squares / 2 if angular else squares
    return Fit(centers, labels + 1, costs if angular else np.sqrt(squares), float(weights @ costs))
