"""ringkm_step and ringkm_combine on one server: exactness, repeatability and bounds."""

import numpy as np
import pytest

from database import MB, PARALLEL_SCAN, conditions_that_change, literal
from support import assert_holds_nothing, each, each_kind, generate

SPACES = [
    {},
    {"metric": "cosine"},
    {"metric": "pearson", "transform": "log1p"},
    {"standardize": True, "unit_length": True, "split_at": 5},
]
ONE_ITERATION = literal({"max_iter": 1})


def assert_step_equals_refine(db):
    db.store_model("stepped", "SELECT ringkm_step(v, model) FROM t, start")
    db.store_model("refined", f"SELECT ringkm_refine(v, model, {ONE_ITERATION}) FROM t, start")
    assert np.array_equal(db.centers("stepped"), db.centers("refined"))

    counts = "SELECT cluster, size, cost, radius FROM ringkm_centers(({}))"
    recount = f"SELECT ringkm_refine(v, model, {literal({'max_iter': 0})}) FROM t, start"
    assert db.rows(counts.format("TABLE stepped")) == db.rows(counts.format(recount))

    steps = "SELECT ringkm_step(v, model) AS step FROM t, start GROUP BY id % 7"
    combined = f"SELECT ringkm_combine(step ORDER BY step) FROM ({steps}) steps"
    assert db.value(f"SELECT model = ({combined}) FROM stepped")


@each_kind
@each("options", SPACES)
def test_a_step_is_an_iteration(db, kind, options):
    db.load("t", [generate(kind, 12_000, 40)])
    fit = f"ringkm_cluster(v, 9, {literal(options)})"
    db.store_model("start", f"SELECT {fit} FROM t WHERE id <= 50")
    assert_step_equals_refine(db)


@pytest.mark.parametrize(
    ("metric", "scale"),
    [("euclidean", 1), ("euclidean", 1e-200), ("euclidean", 1e90), ("cosine", 1)],
)
def test_empty_clusters_take_the_same_rows(db, metric, scale):
    """Among the farthest rows are copies, and under cosine multiples."""
    x = generate("dense", 500, 4).astype(float)
    db.load("t", [np.vstack([x, x, 3 * x]) * scale], float8=True)
    db.store_centers("start", np.vstack([x[:2], -10 * x[2:8]]) * scale, {"metric": metric})
    assert_step_equals_refine(db)


def test_a_step_is_repeatable_and_runs_in_parallel_workers(db):
    db.load("t", [generate("dense", 30_000, 40)])
    db.store_model("start", "SELECT ringkm_cluster(v, 30) FROM t WHERE id <= 50")
    step = f"ringkm_step(v, '{db.value('SELECT model::text FROM start')}')"
    assert conditions_that_change(db, "t", step, MB) == []
    with db.using(PARALLEL_SCAN):
        assert "Partial Aggregate" in "".join(db.column(f"EXPLAIN SELECT {step} FROM t"))
    assert_holds_nothing(db)


def test_a_step_takes_bounded_memory_and_room(db, noise):
    db.set({"max_parallel_workers_per_gather": 0})
    db.store_model("start", f"SELECT ringkm_cluster(v, 10) FROM {noise} WHERE id <= 50")
    query = f"SELECT length(ringkm_step(v, model)::text) FROM {noise}, start"
    before = db.private_memory()
    assert db.peak_private_memory(query) - before < 20 * MB
    assert db.value(query) < 1.5 * db.value(f"{query} WHERE id <= 1000")


def test_many_groups_take_bounded_memory(db):
    db.load("t", [generate("dense", 6_000, 100)])
    db.store_model("start", "SELECT ringkm_cluster(v, 10) FROM t WHERE id <= 50")
    steps = "SELECT ringkm_step(v, model) AS step FROM t, start GROUP BY id % 3000"
    whole = "SELECT ringkm_step(v, model) FROM t, start"
    query = f"SELECT ringkm_combine(step) = ({whole}) FROM ({steps}) steps"
    with db.using({"enable_sort": "off", "ringkm.memory_limit": "1MB", "jit": "off"}):
        assert db.value(query)
    assert_holds_nothing(db)
