"""Promise 3: the same rows and arguments give the same model, byte for byte."""

import numpy as np
import pytest

from database import MB, PARALLEL_SCAN, conditions_that_change, literal
from reference import prepare
from support import KINDS, generate
from workloads import matrix

TABLES = {
    **{kind: lambda kind=kind: generate(kind, 20_000, 50) for kind in KINDS},
    "particles": lambda: matrix("particles", 4000),
    # Copies of a few points of a grid: ties everywhere.
    "grid": lambda: np.random.default_rng(0).integers(1, 4, (60_000, 4)),
    "fewer rows than threads": lambda: generate("dense", 17, 5),
}
each_table = pytest.mark.parametrize("table", TABLES)


@each_table
@pytest.mark.parametrize(
    ("options", "weight"),
    [
        ({}, ""),
        ({"metric": "pearson", "transform": "sqrt", "init": "kmeans++"}, ""),
        ({"standardize": True, "init": "random", "restarts": 2}, ", w"),
        ({"metric": "cosine", "init": "kmeans++", "max_k": 13}, ", w"),
    ],
    ids=["default", "pearson", "standardize", "max_k"],
)
def test_cluster(db, table, options, weight):
    db.load("t", [TABLES[table]()], weighted=True)
    fit = f"ringkm_cluster(v, 12, {literal(options | {'max_iter': 5})}{weight})"
    assert conditions_that_change(db, "t", fit, MB) == []


@each_table
def test_refine_with_empty_clusters(db, table):
    x = TABLES[table]()
    db.load("t", [x])
    db.store_centers("start", prepare(np.vstack([x[:40], x[:3]]), {}), {})
    fit = f"ringkm_refine(v, (SELECT model FROM start), {literal({'max_iter': 10})})"
    assert conditions_that_change(db, "t", fit, 2 * MB) == []


def test_a_fit_keeps_a_parallel_scan_beneath_it(db, noise):
    db.set(PARALLEL_SCAN)
    plan = db.column(f"EXPLAIN SELECT ringkm_cluster(v, 12) FROM {noise}")
    assert "Parallel Seq Scan" in "".join(plan)


def test_the_type_of_the_rows_does_not_matter(db):
    db.load("t", [generate("whole", 5000, 30)])
    texts = {
        db.value(f"SELECT ringkm_cluster(v::{element}[], 8)::text FROM t")
        for element in ("smallint", "integer", "bigint", "real", "float8", "numeric")
    }
    assert len(texts) == 1


def test_interrupts_that_are_no_cancel_change_nothing(db, noise):
    options = literal({"init": "kmeans++", "max_iter": 10})
    fit = f"SELECT ringkm_cluster(v, 50, {options})::text FROM {noise}"
    db.set({"ringkm.threads": 3})
    undisturbed = db.value(fit)
    db.set({"client_connection_check_interval": "1ms"})
    assert db.value(fit) == undisturbed
