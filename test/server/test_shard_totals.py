"""Steps and distributed fits on one server: exactness, repeatability, quality and bounds."""

import base64
import json
from contextlib import suppress

import numpy as np
import psycopg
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


def test_the_binary_form_keeps_the_totals(db):
    db.store_model("stepped", "SELECT ringkm_step('{3}', ringkm_from_centers('{{1},{9}}'))")
    db.rows("CREATE TABLE copied (LIKE stepped)")
    cursor = db.connection.cursor()
    with cursor.copy("COPY stepped TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    with cursor.copy("COPY copied FROM STDIN (FORMAT binary)") as copy:
        copy.write(data)
    assert db.value("SELECT ringkm_combine(model) = (TABLE stepped) FROM copied")


def test_damaged_totals_give_an_error_or_a_valid_model(db):
    db.load("t", [generate("sparse", 4, 24)])
    db.store_centers("start", np.outer([0, 100], np.eye(24)[0]), {})
    model = db.value("SELECT ringkm_step(v, model)::jsonb FROM t, start")
    totals = base64.b64decode("".join(model["totals"]))
    refused = 0
    for at in range(len(totals)):
        damaged = totals[:at] + bytes([totals[at] ^ 0xC3]) + totals[at + 1 :]
        text = json.dumps(model | {"totals": [base64.b64encode(damaged).decode()]})
        refused += 1
        with suppress(
            psycopg.DataError, psycopg.NotSupportedError, psycopg.errors.ProtocolViolation
        ):
            db.value("SELECT ringkm_combine(%s::ringkm_model)::text::ringkm_model IS NULL", text)
            refused -= 1
    assert 0 < refused < len(totals)
    assert_holds_nothing(db)


def awkward_rows(name):
    rng = np.random.default_rng(0)
    crowd = rng.random((100_000, 4))
    if name == "far few":
        return np.vstack([crowd, np.repeat(rng.normal(0, 300, (5, 4)), 3, axis=0) + crowd[:15]])
    if name == "common rows":
        return np.vstack([crowd, np.repeat(rng.random((12, 4)), 15_000, axis=0)])
    return np.rint(crowd * 12) if name == "grid" else crowd


@pytest.mark.parametrize("name", ["uniform", "far few", "common rows", "grid"])
def test_the_cost_is_that_of_a_whole_fit(db, name):
    db.load("t", [awkward_rows(name)])
    db.store_model("fitted", "SELECT ringkm_cluster_distributed('t', 'v', 12)")
    whole = db.value("SELECT (ringkm_info(ringkm_cluster(v, 12))).cost FROM t")
    assert db.value("SELECT cost FROM fitted, ringkm_info(model)") <= 1.01 * whole

    sizes = db.column("SELECT size FROM fitted, ringkm_centers(model)").tolist()
    counted = "SELECT count(*) FROM t, fitted GROUP BY ringkm_assign(v, model)"
    assert sizes == db.column(f"{counted} ORDER BY ringkm_assign(v, model)").tolist()
    assert name == "grid" or sizes == sorted(sizes, reverse=True)


def test_a_distributed_fit_is_repeatable(db):
    db.load("t", [generate("sparse", 40_000, 20)])
    db.rows("CREATE TABLE shuffled AS SELECT * FROM t ORDER BY md5(id::text)")
    fit = "SELECT ringkm_cluster_distributed(%s, 'v', 5, %s)::text"
    expected = db.value(fit, "t", "{}")
    with db.using(PARALLEL_SCAN | {"ringkm.simd": "portable", "ringkm.threads": 3}):
        assert db.value(fit, "shuffled", "{}") == expected
    assert_holds_nothing(db)


def test_tolerance_and_max_iter_govern_the_passes(db):
    db.load("t", [generate("dense", 40_000, 3)])
    fit = "SELECT ringkm_cluster_distributed('t', 'v', 3, {})"
    info = "SELECT iterations, converged FROM fitted, ringkm_info(model)"
    for most in (0, 1):
        db.store_model("fitted", fit.format(literal({"max_iter": most, "tolerance": 0})))
        assert db.rows(info) == [(most, False)]
    db.store_model("fitted", fit.format(literal({"tolerance": 0})))
    assert db.value("SELECT (ringkm_info(ringkm_step(v, model))).converged FROM t, fitted")


def test_many_groups_take_bounded_memory(db):
    db.load("t", [generate("dense", 6_000, 100)])
    db.store_model("start", "SELECT ringkm_cluster(v, 10) FROM t WHERE id <= 50")
    steps = "SELECT ringkm_step(v, model) AS step FROM t, start GROUP BY id % 3000"
    whole = "SELECT ringkm_step(v, model) FROM t, start"
    query = f"SELECT ringkm_combine(step) = ({whole}) FROM ({steps}) steps"
    with db.using({"enable_sort": "off", "ringkm.memory_limit": "1MB", "jit": "off"}):
        assert db.value(query)
    assert_holds_nothing(db)


def test_rows_that_differ_only_in_scale_share_a_cluster(db):
    """There are too many for the sample to hold, so only the steps can tell how few differ."""
    x = np.vstack([np.outer(np.arange(1, 50_001), [1, 2]), np.eye(2)])
    db.load("t", [x])
    fit = f"ringkm_cluster_distributed('t', 'v', 5, {literal({'metric': 'cosine'})})"
    db.store_model("fitted", f"SELECT {fit}")
    sizes = db.column("SELECT size FROM fitted, ringkm_centers(model)").tolist()
    assert sizes == [50_000, 1, 1]
    assert db.value("SELECT iterations FROM fitted, ringkm_info(model)") <= 3


@each("options", [{}, {"standardize": True}])
@pytest.mark.parametrize(
    "change",
    [
        "v FROM t, pass WHERE id <= 3000 / n ^ 3 + 1",
        "v FROM t, pass WHERE id <= 1100 * n",
        "ARRAY[v[1] * 1e9 ^ n, n] AS v FROM t, pass",
    ],
)
def test_rows_that_change_between_passes_are_counted_as_last_seen(db, change, options):
    """Citus takes a new snapshot for each pass. Here a sequence tells which pass it is."""
    db.load("t", [generate("dense", 3000, 2)])
    view = "CREATE VIEW {} AS WITH pass AS MATERIALIZED (SELECT {}('passes') AS n) SELECT {}"
    db.rows("CREATE SEQUENCE passes")
    db.rows(view.format("changing", "nextval", change))
    db.rows(view.format("last_seen", "currval", change))
    fit = f"ringkm_cluster_distributed('changing', 'v', 4, {literal(options)})"
    db.store_model("fitted", f"SELECT {fit}")
    counted = db.rows("SELECT ringkm_assign(v, model), count(*) FROM last_seen, fitted GROUP BY 1")
    assert sorted(counted) == db.rows("SELECT cluster, size FROM fitted, ringkm_centers(model)")
