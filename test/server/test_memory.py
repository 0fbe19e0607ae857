"""Promise 4: memory is bounded."""

import base64
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from psycopg import errors

from database import MB, literal
from support import assert_holds_nothing, generate

LIMIT, ALLOWANCE = 16 * MB, 64 * MB
QUICK = literal({"init": "kmeans++", "max_iter": 2})


@pytest.fixture
def limited(db):
    # The JIT compiler's memory is not ringkm's.
    db.set({"ringkm.memory_limit": f"{LIMIT}B", "jit": "off"})
    return db


def copies(table, count):
    return f"(SELECT id, v, generate_series(1, {count}) AS copy FROM {table}) copies"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ringkm_cluster(v, 20, {quick}) FROM {rows}",
        "SELECT ringkm_cluster(v, 5, '{{\"max_iter\": 2}}') FROM {rows}",
        "SELECT ringkm_cluster(v, 4, {quick}), ringkm_cluster(v, 5, {quick}) FROM {rows}",
        "SELECT count(n) FROM (SELECT ringkm_label(v, 20, {quick}) OVER () FROM {rows}) s (n)",
        "SELECT count(*) FROM ringkm_cluster_rows('SELECT id, v FROM {rows}', 20, {quick})",
        "SELECT ringkm_incremental(v, 1.2) FROM {rows}",
    ],
    ids=["aggregate", "default", "two fits", "window", "rows", "threshold"],
)
@pytest.mark.parametrize("threads", [1, 40])
def test_memory_stays_within_the_limit(limited, noise, query, threads):
    limited.set({"ringkm.threads": threads})
    query = query.format(rows=copies(noise, 3), quick=QUICK)
    assert limited.peak_private_memory(query) <= LIMIT + ALLOWANCE
    assert_holds_nothing(limited)


@pytest.mark.parametrize("groups", [10, 300, 20_000])
def test_memory_of_groups_that_grow_side_by_side(limited, noise, groups):
    limited.set({"enable_sort": "off"})
    grouped = f"SELECT ringkm_cluster(v, 2, {QUICK}) FROM {copies(noise, 3)} GROUP BY id % {groups}"
    query = f"SELECT count(model) FROM ({grouped}) fits (model)"
    assert "HashAggregate" in "".join(limited.column(f"EXPLAIN {query}"))
    assert limited.peak_private_memory(query) <= LIMIT + ALLOWANCE
    assert_holds_nothing(limited)


@pytest.mark.parametrize("method", ["sequential", "rounds"])
@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize(("rows", "must_fit"), [(100, True), (2000, False)])
def test_a_threshold_that_makes_every_row_a_cluster(limited, method, kind, rows, must_fit):
    limited.load("t", [generate(kind, rows, 4000)])
    options = literal({"method": method})
    query = f"SELECT (ringkm_info(ringkm_incremental(v, 1e-6, {options}))).clusters FROM t"

    def fit():
        try:
            assert limited.value(query) == rows
        except errors.ConfigurationLimitExceeded as error:
            refusals.append(error.diag.message_hint)

    refusals = []
    assert limited.peak_private_memory_during(fit) <= LIMIT + ALLOWANCE
    assert not (must_fit and refusals)
    assert all("threshold" in hint and "ringkm.memory_limit" in hint for hint in refusals)
    assert_holds_nothing(limited)


@pytest.mark.parametrize("method", ["sequential", "rounds"])
@pytest.mark.parametrize("float8", [False, True])
def test_a_threshold_model_needs_room_for_one_copy(limited, method, float8):
    """The model takes 33 MB, of the 60 MB that centers may."""
    x = np.random.default_rng(0).standard_normal((2000, 2048))
    x = x if float8 else x.astype(np.float32)
    limited.load("t", [x], float8=float8)
    options = literal({"method": method, "row_order": "input"})
    fit = f"SELECT ringkm_incremental(v, 0.02, {options} ORDER BY id) FROM t"
    for query in (
        f"SELECT (ringkm_info(({fit}))).clusters",
        f"SELECT max(ringkm_incremental_label) FROM (SELECT ringkm_incremental_label(v, 0.02,"
        f" {options}) OVER () FROM t) labels",
        f"SELECT max(cluster) FROM ringkm_incremental_rows('TABLE t', 0.02, {options})",
    ):
        assert limited.value(query) == len(x)
    limited.store_model("fit", fit)
    assert_array_equal(limited.centers("fit"), x)
    labels = "SELECT ringkm_assign(v, model) FROM t, fit WHERE id % 500 = 0 ORDER BY id"
    assert limited.column(labels).tolist() == [500, 1000, 1500, 2000]


def test_a_threshold_model_that_cannot_fit_tells_its_need(db):
    db.load("t", [np.random.default_rng(0).integers(0, 99, (1300, 6000))])
    query = "SELECT (ringkm_info(ringkm_incremental(v, 0.02))).clusters FROM t"
    for megabytes in (4, 12):
        db.set({"ringkm.memory_limit": f"{megabytes}MB"})
        with pytest.raises(errors.ConfigurationLimitExceeded, match="needs 60 MB"):
            db.rows(query)
    db.set({"ringkm.memory_limit": "60MB", "jit": "off"})
    before = db.private_memory()
    assert db.peak_private_memory(query) - before < 90 * MB


def test_a_center_in_base64(db):
    """As in the text of a model that is too large for decimals."""
    model = db.value("SELECT ringkm_from_centers('{{0,0.1,0}}')::json")
    for center, values in (("%s", [0, 0.1, 0]), ('{"indices": [2], "values": %s}', [0.1])):
        encoded = json.dumps(base64.b64encode(np.array(values, ">f8")).decode())
        edited = model | {
            "centers": [model["centers"][0] | {"center": json.loads(center % encoded)}]
        }
        assert db.value("SELECT %s::ringkm_model::json", json.dumps(edited)) == model
