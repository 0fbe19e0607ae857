"""Promise 4: memory is bounded."""

import pytest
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
