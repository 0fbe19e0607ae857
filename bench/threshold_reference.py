"""Threshold clustering in plain float64, row after row: what ringkm_incremental must equal."""

from dataclasses import dataclass

import numpy as np

import reference
from reference import Options

NONE = -1  # the cluster of a row that has none


@dataclass
class Space:
    options: Options
    deviations: np.ndarray

    def points(self, x: np.ndarray) -> np.ndarray:
        """Rows or centers, placed so that the nearest is the nearest by Euclid."""
        return reference.oriented(x / self.deviations, self.options)

    def distances(self, squares: np.ndarray) -> np.ndarray:
        return np.asarray(squares / 2 if reference.is_angular(self.options) else np.sqrt(squares))

    def nearest(self, points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not len(points) or not len(centers):
            return np.full(len(points), NONE), np.full(len(points), np.inf)
        labels, squares = reference.nearest(points, self.points(centers))
        return labels, self.distances(squares)


@dataclass
class Model:
    space: Space
    threshold: float
    centers: np.ndarray
    sizes: np.ndarray
    labels: np.ndarray  # of the latest rows, from 1; 0 for a row with no direction


class Clusters:
    """A growing list of clusters, each with the mean of the rows that joined it."""

    def __init__(self, space: Space, room: int) -> None:
        self.space, self.count = space, 0
        self.sums = np.zeros((room, len(space.deviations)))
        self.points = np.zeros_like(self.sums)
        self.norms, self.sizes = np.zeros(room), np.zeros(room)

    @property
    def centers(self) -> np.ndarray:
        return self.sums[: self.count] / self.sizes[: self.count, None]

    def within(self, threshold: float, point: np.ndarray) -> int:
        """The nearest cluster, and the first of any tie, if it is within the threshold."""
        if not self.count:
            return NONE
        points, norms = self.points[: self.count], self.norms[: self.count]
        rough = norms - 2 * (points @ point)
        close = np.flatnonzero(rough <= rough.min() + 1e-11 * (norms.max() + point @ point))
        distances = self.space.distances(((points[close] - point) ** 2).sum(axis=1))
        return int(close[distances.argmin()]) if distances.min() < threshold else NONE

    def join(self, cluster: int, row: np.ndarray) -> int:
        """To join NONE is to found a cluster."""
        if cluster == NONE:
            cluster, self.count = self.count, self.count + 1
        self.sums[cluster] += row
        self.sizes[cluster] += 1
        [point] = self.space.points(self.sums[cluster : cluster + 1] / self.sizes[cluster])
        self.points[cluster], self.norms[cluster] = point, point @ point
        return cluster


class Clustering:
    """The three steps. The old centers come first, and never move or go."""

    def __init__(self, x: np.ndarray, space: Space, threshold: float, old: np.ndarray) -> None:
        self.x, self.points = x, space.points(x)
        self.space, self.threshold = space, threshold
        self.centers, self.old = old, len(old)
        self.labels = np.full(len(x), NONE)

    def gather_sequentially(self) -> None:
        clusters = Clusters(self.space, self.old + len(self.x))
        for center in self.centers:
            clusters.join(NONE, center)
        for row, point in enumerate(self.points):
            cluster = clusters.within(self.threshold, point)
            is_old = 0 <= cluster < self.old
            self.labels[row] = cluster if is_old else clusters.join(cluster, self.x[row])
        self.centers = clusters.centers

    def gather_in_rounds(self, size: int, iterations: int, sub_threshold: float) -> None:
        self.labels, held = self.claim(self.points, self.centers, np.inf)
        start = 0
        while len(waiting := start + np.flatnonzero(self.labels[start:] == NONE)):
            centers, start = self.found_round(waiting, size)
            first = len(self.centers)
            for _ in range(max(iterations, 1)):
                rows = np.flatnonzero(held >= sub_threshold)
                labels, _ = self.claim(self.points[rows], centers, held[rows])
                self.labels[rows[labels != NONE]] = first + labels[labels != NONE]
                rows = np.flatnonzero(self.labels >= first)
                labels = self.labels[rows] - first
                for cluster in np.unique(labels) if iterations else ():
                    centers[cluster] = self.x[rows[labels == cluster]].mean(axis=0)
                offsets = self.points[rows] - self.space.points(centers)[labels]
                held[rows] = self.space.distances((offsets**2).sum(axis=1))
            self.centers = np.vstack([self.centers, centers])

    def claim(
        self, points: np.ndarray, centers: np.ndarray, held: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest center and its distance, where that is less than held and the threshold."""
        labels, distances = self.space.nearest(points, centers)
        claimed = distances < np.minimum(held, self.threshold)
        return np.where(claimed, labels, NONE), np.where(claimed, distances, np.inf)

    def found_round(self, rows: np.ndarray, size: int) -> tuple[np.ndarray, int]:
        """Gives the centers, and the row at which the next round starts."""
        clusters = Clusters(self.space, min(size, len(rows)))
        for row in rows:
            clusters.join(clusters.within(self.threshold, self.points[row]), self.x[row])
            if clusters.count == size:
                break
        return clusters.centers, row + 1

    def absorb(self, below: int) -> None:
        clustered = self.labels != NONE  # rounds may leave a row to settling
        kept = np.bincount(self.labels[clustered], minlength=len(self.centers)) >= below
        kept[: self.old] = True
        outliers = np.flatnonzero(clustered & ~kept[self.labels])
        _, distances = self.space.nearest(self.points[outliers], self.centers[kept])
        kept[self.labels[outliers[distances >= self.threshold]]] = True
        self.centers = self.centers[kept]

    def settle(self) -> None:
        _, distances = self.space.nearest(self.points, self.centers)
        strays = np.flatnonzero(distances >= self.threshold)
        added = Clusters(self.space, len(strays))
        for row in strays:
            if added.within(self.threshold, self.points[row]) == NONE:
                added.join(NONE, self.x[row])
        centers = np.vstack([self.centers, added.centers])

        labels, _ = self.space.nearest(self.points, centers)
        kept = np.bincount(labels, minlength=len(centers)) > 0
        kept[: self.old] = True
        self.centers, self.labels = centers[kept], (np.cumsum(kept) - 1)[labels]


def have_direction(x: np.ndarray, options: Options) -> np.ndarray:
    if options["metric"] == "pearson":
        return np.asarray(np.ptp(x, axis=1) > 0)
    return np.asarray(x.any(axis=1) | (options["metric"] == "euclidean"))


def extend(raw: np.ndarray, model: Model) -> Model:
    """As ringkm_extend, with the rows in the order given."""
    options = model.space.options
    x = reference.transformed(raw, options)
    usable = have_direction(x, options)
    fit = Clustering(x[usable], model.space, model.threshold, model.centers)
    if options.get("method") == "rounds":
        sub_threshold = options.get("sub_threshold", model.threshold / 2)
        fit.gather_in_rounds(
            options.get("round_size", 96), options.get("max_iter", 5), sub_threshold
        )
    else:
        fit.gather_sequentially()
    fit.absorb(options.get("absorb_below", 2))
    fit.settle()

    sizes = np.bincount(fit.labels, minlength=len(fit.centers))
    sizes[: fit.old] += model.sizes
    labels = np.zeros(len(x), int)
    labels[usable] = fit.labels + 1
    return Model(model.space, model.threshold, fit.centers, sizes, labels)


def incremental(raw: np.ndarray, threshold: float, options: Options) -> Model:
    """As ringkm_incremental, with the rows in the order given."""
    options = {"metric": "pearson", **options}
    space = Space(options, reference.deviations(reference.transformed(raw, options), options))
    nothing = np.zeros(0, int)
    return extend(raw, Model(space, threshold, np.zeros((0, raw.shape[1])), nothing, nothing))
