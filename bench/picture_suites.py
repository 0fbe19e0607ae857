"""The suites of maps and trees. Each one's docstring heads its table."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import smacof

from contenders import Contender, Statement, ratio
from harness import Bench, Row
from trials import Trial, compare
from workloads import matrix

CENTERS = 5000
SMACOF_CENTERS = 1000
METRICS = {"euclidean": "euclidean", "pearson": "correlation"}  # by ringkm's name, SciPy's
TOLERANCE = 1e-9


class Call(Contender):
    """A function of NumPy arrays, in this process."""

    def __init__(self, function: Callable[[], np.ndarray]) -> None:
        super().__init__()
        self.function = function
        self.result = np.empty(0)

    def run(self) -> None:
        began = time.perf_counter()
        self.result = self.function()
        self.times.append(time.perf_counter() - began)


def stored_centers(bench: Bench, count: int, metric: str) -> np.ndarray:
    """Spectra of length 1, as the centers of the model in the table drawn."""
    x = matrix("particles", max(round(count * bench.arguments.scale), 3), bench.arguments.seed)
    x = x.astype(float) / np.linalg.norm(x, axis=1, keepdims=True)
    bench.db.store_centers("ringkm_bench.drawn", x, {"metric": metric})
    return np.asarray(x)


def statement(bench: Bench, result: str, call: str) -> Statement:
    return Statement(bench.db, f"SELECT {result} FROM drawn, {call} called")


def timings(name: str, ours: Statement, peer: Call | None = None) -> Row:
    beside = {"peer": peer.timing, "speedup": ratio(peer, ours)} if peer else {}
    return {"case": name, "ringkm": ours.timing, "memory": ours.peak, **beside}


def scipy_heights(x: np.ndarray, method: str, metric: str) -> np.ndarray:
    return np.asarray(linkage(x, method, METRICS[metric])[:, 2])


def trees(bench: Bench) -> Iterator[Row]:
    """ringkm_tree on 5,000 centers of 450 dimensions, beside SciPy's linkage.

    Under Pearson, SciPy has only average linkage. The verdict compares every height.
    """
    for metric in METRICS:
        x = stored_centers(bench, CENTERS, metric)
        for method in ("centroid", "average", "ward"):
            name = f"{len(x)} {metric} {method}"
            if not bench.selected(name):
                continue
            call = f"ringkm_tree(model, linkage => '{method}')"
            ours = statement(bench, "array_agg(height ORDER BY step)", call)
            if metric != "euclidean" and method != "average":
                bench.race(ours)
                yield timings(name, ours)
                continue
            peer = Call(partial(scipy_heights, x, method, metric))
            bench.race(ours, peer)
            agrees = np.allclose(ours.result[0], peer.result, rtol=TOLERANCE, atol=TOLERANCE)
            yield {**timings(name, ours, peer), "verdict": "same" if agrees else "WRONG"}


def smacof_points(x: np.ndarray, metric: str, seed: int) -> np.ndarray:
    distances = squareform(pdist(x, METRICS[metric]))
    return np.asarray(smacof(distances, n_init=1, random_state=seed)[0])


def stress(points: np.ndarray, distances: np.ndarray) -> float:
    return float(np.sum((pdist(points) - distances) ** 2) / np.sum(distances**2))


def map_row(
    bench: Bench, name: str, x: np.ndarray, metric: str, with_peer: bool, anchor: str = "NULL"
) -> Row:
    call = f"ringkm_layout(model, anchor => {anchor})"
    ours = statement(bench, "array_agg(ARRAY[x, y] ORDER BY cluster)", call)
    peer = Call(partial(smacof_points, x, metric, bench.arguments.seed)) if with_peer else None
    bench.race(ours, *filter(None, [peer]))
    distances = pdist(x, METRICS[metric])
    own = stress(np.array(ours.result[0]), distances)
    row = {**timings(name, ours, peer), "stress": f"{own:.4f}"}
    if peer:
        row["of SMACOF's"] = f"{own / stress(peer.result, distances):.3f}"
    return row


def maps(bench: Bench) -> Iterator[Row]:
    """ringkm_layout on centers of 450 dimensions, beside one run of scikit-learn's SMACOF.

    Stress is the sum of squared errors in the distances, over the sum of squared distances.
    SMACOF runs on 1,000 centers, and on 5,000 only if --workload names "smacof".
    """
    slow_peer = "smacof" in (bench.arguments.workload or [])
    for metric in METRICS:
        for count in (SMACOF_CENTERS, CENTERS):
            x = stored_centers(bench, count, metric)
            name = f"{len(x)} {metric}"
            if slow_peer or bench.selected(name):
                yield map_row(bench, name, x, metric, slow_peer or count == SMACOF_CENTERS)
        if bench.selected(name := f"{name} anchored"):
            yield map_row(bench, name, x, metric, with_peer=False, anchor="model")


def report(bench: Bench) -> Iterator[Row]:
    """ringkm_report, each plot and ringkm_cut, on 50 and on 5,000 centers of 450 dimensions.

    The floor is the map or the tree that each has to compute, or else reading the centers.
    """
    layout, tree, centers = (
        f"(SELECT count(*) FROM ringkm_{function}(model))"
        for function in ("layout", "tree", "centers")
    )
    floors = {
        "ringkm_report(model)": f"{layout} + {tree} + {centers}",
        "ringkm_plot(model, 'map')": layout,
        "ringkm_plot(model, 'tree')": tree,
        "ringkm_plot(model, 'sizes')": centers,
        "ringkm_plot(model, 'centers')": centers,
        "ringkm_cut(model, 3)": tree,
    }
    for count in (CENTERS // 100, CENTERS):
        shape = f"{len(stored_centers(bench, count, 'pearson')):,} centers"
        for call, floor in floors.items():
            query = f"SELECT sum(pg_column_size(called)) FROM drawn, {call} called"
            yield compare(bench, shape, Trial(call, query, f"SELECT {floor} FROM drawn"))


SUITES = (maps, trees, report)
