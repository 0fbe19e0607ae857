"""The libraries that ringkm is timed against. Each runs in a process of its own.

They get float32 rows in memory, already transformed and normalised, and none of that is timed.
"""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import reference
from database import row_weights

ITERATIONS = 20
PRODUCT_SECONDS = 10


@dataclass(frozen=True)
class Job:
    """Without a start, a peer fits by its defaults and the given arguments."""

    matrix: Path
    k: int
    threads: int
    start: np.ndarray | None = None
    options: reference.Options = field(default_factory=dict)
    weighted: bool = False
    arguments: reference.Options = field(default_factory=dict)


# Does the set-up, and returns the call to time, which gives the centers.
Peer = Callable[[Job, np.ndarray, np.ndarray | None], Callable[[], Any]]


def estimator(kind: Any, job: Job, x: np.ndarray, w: np.ndarray | None, **more: Any) -> Any:
    if job.start is not None:
        more |= {"init": job.start.astype(x.dtype), "n_init": 1, "max_iter": ITERATIONS, "tol": 0}
    model = kind(job.k, **job.arguments, **more)
    return lambda: model.fit(x, sample_weight=w).cluster_centers_


def sklearn(algorithm: str, job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from sklearn.cluster import KMeans

    return estimator(KMeans, job, x, w, algorithm=algorithm)


def sklearn_predict(job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from sklearn.cluster import KMeans

    model = KMeans(job.k, init=job.start, n_init=1, max_iter=1).fit(np.float32(job.start))
    return lambda: (model.predict(x), model.cluster_centers_)[1]


def sklearn_scores(job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from sklearn import metrics

    def score() -> np.ndarray | None:
        labels = metrics.pairwise_distances_argmin(x, np.float32(job.start))
        metrics.davies_bouldin_score(x, labels)
        metrics.calinski_harabasz_score(x, labels)
        return job.start

    return score


def sklearn_birch(job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from sklearn.cluster import Birch

    return lambda: Birch(n_clusters=None, **job.arguments).fit(x).subcluster_centers_


def intelex(job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from sklearnex.cluster import KMeans

    return estimator(partial(KMeans, n_jobs=job.threads), job, x, w)


def faiss(job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from faiss import Kmeans

    assert job.start is not None
    start = job.start.astype(x.dtype)
    model = Kmeans(
        x.shape[1],
        job.k,
        niter=ITERATIONS,
        spherical=reference.is_angular(job.options),
        min_points_per_centroid=1,
        max_points_per_centroid=len(x),
    )
    return lambda: (model.train(x, w, start), model.centroids)[1]


def superkmeans(quantizer: str, job: Job, x: np.ndarray, w: np.ndarray | None) -> Any:
    from superkmeans import SuperKMeans

    model = SuperKMeans(
        job.k,
        x.shape[1],
        hierarchical=False,
        quantizer=quantizer,
        iters=ITERATIONS,
        sampling_fraction=1.0,
        max_points_per_cluster=len(x),
        early_termination=False,
        angular=reference.is_angular(job.options),
        n_threads=job.threads,
    )
    return lambda: model.train(x)


# A library is as fast as its fastest variant.
LIBRARIES: dict[str, dict[str, Peer]] = {
    "sklearn": {name: partial(sklearn, name) for name in ("lloyd", "elkan")},
    "faiss": {"": faiss},
    "intelex": {"": intelex},
    "superkmeans": {name: partial(superkmeans, name) for name in ("f32", "sq8")},
}
TAKE_WEIGHTS = {"sklearn", "faiss"}


def wait_until_idle() -> None:
    """Thread pools spin for a while after their work, which would slow whoever runs next."""
    while True:
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.001:
            return


def run(peer: Peer, job: Job, rows: int | None) -> tuple[float, np.ndarray]:
    """The seconds that a peer takes on the first rows, and its centers."""
    warnings.simplefilter("ignore")
    raw = np.load(job.matrix, mmap_mode="r")[:rows]
    x = np.array(reference.prepare(raw, job.options) if job.options else raw, np.float32)
    call = peer(job, x, row_weights(len(x)).astype(np.float32) if job.weighted else None)

    began = time.perf_counter()
    centers = call()
    seconds = time.perf_counter() - began

    wait_until_idle()
    return seconds, np.asarray(centers)


def cost(job: Job, centers: np.ndarray) -> float:
    """In float64, over all the rows."""
    x = reference.prepare(np.load(job.matrix, mmap_mode="r"), job.options)
    weights = row_weights(len(x)) if job.weighted else None
    fit = reference.lloyd(x, centers, 0, job.options, weights)
    wait_until_idle()
    return fit.cost


def product(x: np.ndarray, centers: np.ndarray) -> tuple[float, int]:
    """Multiplies rows by centers for up to PRODUCT_SECONDS. Gives the seconds and the rows done."""
    height, width = 2048, 4096
    out = np.empty(height * width, np.float32)

    def multiply(rows: np.ndarray, columns: np.ndarray) -> None:
        np.matmul(rows, columns.T, out=out[: len(rows) * len(columns)].reshape(len(rows), -1))

    multiply(x[:height], centers[:width])  # starts the threads and maps the output
    began, done = time.perf_counter(), 0
    while done < len(x) and time.perf_counter() - began < PRODUCT_SECONDS:
        for first in range(0, len(centers), width):
            multiply(x[done : done + height], centers[first : first + width])
        done = min(done + height, len(x))
    seconds = time.perf_counter() - began

    wait_until_idle()
    return seconds, done
