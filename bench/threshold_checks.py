"""Holds a threshold model in a server to its promises, for the benchmarks and the server tests."""

import numpy as np

from database import Database, literal
from reference import Options
from threshold_reference import Model

THREADS = (1, 2, 3, 7, 40)


def in_input_order(table: str, threshold: float, options: Options) -> str:
    """A query for the model that the oracle should give."""
    arguments = f"{threshold}, {literal({**options, 'row_order': 'input'})}"
    return f"SELECT ringkm_incremental(v, {arguments} ORDER BY id) FROM {table}"


def labels_and_sizes(db: Database, table: str, fitted: str) -> tuple[np.ndarray, np.ndarray]:
    """The label is 0 where ringkm_assign gives none."""
    label = "coalesce(ringkm_assign(v, model), 0)"
    return (
        db.column(f"SELECT {label} FROM {table}, {fitted} ORDER BY id"),
        db.column(f"SELECT size FROM {fitted}, ringkm_centers(model) ORDER BY cluster"),
    )


def differences(db: Database, table: str, fitted: str, expected: Model) -> list[str]:
    """Where the model in fitted(model) departs from the oracle's."""
    centers = db.centers(fitted)
    if len(centers) != len(expected.centers):
        return [f"{len(centers)} clusters for {len(expected.centers)}"]
    labels, sizes = labels_and_sizes(db, table, fitted)
    rounding = 1e-12 * np.abs(expected.centers).max(axis=1, keepdims=True)
    wrong = {
        "centers": (np.abs(centers - expected.centers) > rounding).any(axis=1),
        "sizes": sizes != expected.sizes,
        "labels": labels != expected.labels,
    }
    return [f"{where.sum()} {what}" for what, where in wrong.items() if where.any()]


def broken_promises(db: Database, table: str, fitted: str) -> list[str]:
    """Every row should lie within the threshold, and sizes be what ringkm_assign counts."""
    labels, sizes = labels_and_sizes(db, table, fitted)
    counts = np.bincount(labels, minlength=len(sizes) + 1)
    threshold, skipped = db.rows(f"SELECT threshold, skipped FROM {fitted}, ringkm_info(model)")[0]
    farthest = db.value(f"SELECT max(ringkm_distance(v, model)) FROM {table}, {fitted}")
    kept = {
        "a row beyond the threshold": farthest < threshold and counts[0] == skipped,
        "sizes that are not the counts": np.array_equal(sizes, counts[1:]),
        "an empty cluster": sizes.all(),
    }
    return [fault for fault, holds in kept.items() if not holds]


def faults_by_threads(
    db: Database, table: str, query: str, expected: Model, threads: tuple[int, ...] = THREADS
) -> list[str]:
    """Stores the query's model in the table fitted. Each number of threads must give that model."""
    first, *others = threads
    with db.using({"ringkm.max_threads": max(threads), "ringkm.threads": first}):
        db.store_model("fitted", query)
        faults = differences(db, table, "fitted", expected)
        for count in others:
            db.set({"ringkm.threads": count})
            if not db.value(f"SELECT model = ({query}) FROM fitted"):
                faults.append(f"another model on {count} threads")
    return faults
