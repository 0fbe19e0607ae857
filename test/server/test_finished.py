"""A statement that is finished early says so, and how many rows that leaves without a cluster."""

import json
import re

import pytest
from psycopg import errors

from database import literal
from watching import ENDLESS, await_peek, await_row, finish, running

# A fit of this vector finishes itself while it loads.
V = "CASE WHEN ringkm_finish(pg_backend_pid()) IS NOT NULL THEN v END"
QUERY = f"$$SELECT id, {V} FROM t$$"
each_method = pytest.mark.parametrize(
    "options",
    [literal({"metric": "euclidean", "method": method}) for method in ("sequential", "rounds")],
    ids=["sequential", "rounds"],
)


@pytest.fixture
def told(db):
    """Collects (unlabelled, rows) of each notice. In t, each of 1,000 vectors has three copies."""
    db.rows("CREATE TABLE t AS SELECT id, ARRAY[id % 1000] AS v FROM generate_series(1, 3000) id")
    counts = []

    def take(notice):
        if found := re.search(r"finished early, with (\d+) of (\d+) rows", notice.message_primary):
            counts.append((int(found[1]), int(found[2])))

    db.connection.add_notice_handler(take)
    return counts


@each_method
@pytest.mark.parametrize(
    "labels",
    [
        f"SELECT ringkm_incremental_label({V}, 0.5, %s) OVER () FROM t",
        f"SELECT ringkm_incremental_label({V}, 0.5, %s) OVER (ORDER BY id) FROM t",
        f"SELECT cluster FROM ringkm_incremental_rows({QUERY}, 0.5, %s)",
        f"SELECT ringkm_assign(v, (SELECT ringkm_incremental({V}, 0.5, %s) FROM t)) FROM t",
    ],
    ids=["window", "ordered", "rows", "aggregate"],
)
def test_the_count_is_of_the_null_labels(db, told, labels, options):
    unlabelled = db.rows(labels % options).count((None,))
    assert unlabelled > 0
    assert told == [(unlabelled, 3000)]


@each_method
def test_all_groups_share_one_notice_which_comes_with_its_statement(db, told, options):
    db.set({"enable_sort": "off"})
    models = f"SELECT ringkm_incremental({V}, 0.5, {options}) AS model FROM t GROUP BY id / %s"
    sizes = f"SELECT sum(size) FROM ({models}) m, ringkm_centers(model)"
    # Here a portal outlasts its statement.
    with db.connection.transaction():
        labelled = db.value(sizes, 500)
        assert told == [(3000 - labelled, 3000)]
    assert len(told) == 1


@each_method
def test_later_partitions_count(db, told, options):
    """The only request comes during the first."""
    v = "CASE WHEN id <> 500 THEN v WHEN ringkm_finish(pg_backend_pid()) THEN v END"
    label = f"ringkm_incremental_label({v}, 0.5, {options}) OVER (PARTITION BY (id - 1) / 1000)"
    unlabelled = db.rows(f"SELECT {label} FROM t").count((None,))
    assert unlabelled > 2000
    assert told == [(unlabelled, 3000)]


def test_extending_and_refining_count_only_their_own_rows(db, told):
    options = literal({"metric": "euclidean"})
    db.store_model("start", f"SELECT ringkm_incremental({V}, 0.5, {options}) FROM t")
    for aggregate in ("ringkm_extend", "ringkm_refine"):
        told.clear()
        db.store_model("fit", f"SELECT {aggregate}({V}, (TABLE start)) FROM t")
        nulls = db.value("SELECT count(*) FROM t, fit WHERE ringkm_assign(v, model) IS NULL")
        assert told == [(nulls, 3000)]


@pytest.mark.parametrize(
    "fit",
    [
        f"SELECT ringkm_cluster({V}, 5) FROM t",
        f"SELECT ringkm_cluster({V}, 2, ringkm_options(max_k => 3)) FROM t",
        f"SELECT ringkm_label({V}, 5) OVER () FROM t",
        f"SELECT * FROM ringkm_cluster_rows({QUERY}, 5)",
        f"WITH unread AS (INSERT INTO fit SELECT ringkm_cluster({V}, 5) FROM t) SELECT",
    ],
)
def test_kmeans_labels_every_row(db, told, fit):
    db.rows("CREATE TABLE fit (model ringkm_model)")
    db.rows(fit)
    assert told == [(0, 3000)]
    db.rows("SELECT ringkm_cluster(v, 5) FROM t")
    assert len(told) == 1


def test_a_distributed_fit(db, other, told):
    with running(db, f"SELECT ringkm_cluster_distributed('t', 'v', 300, {ENDLESS})") as fit:
        await_row(other, db)
        assert finish(other, db)
        fit.result()
    assert told == [(0, 3000)]


def test_a_standardized_distributed_fit_can_be_seen_before_it_is_finished(db, other, told):
    """It is still restarting on its sample."""
    options = f"{ENDLESS} || ringkm_options(standardize => true)"
    with running(db, f"SELECT ringkm_cluster_distributed('t', 'v', 300, {options})::text") as fit:
        peeked = await_peek(other, db)
        assert finish(other, db)
        [[model]] = fit.result()
    assert peeked["deviations"] == json.loads(model)["deviations"]


def test_a_statement_that_fails_tells_only_of_that(db, told):
    with pytest.raises(errors.DivisionByZero):
        db.rows(f"SELECT 1 / (ringkm_label({V}, 1) OVER () - 1) FROM t")
    db.rows("SELECT 1")
    assert told == []


def test_the_report_shows_the_count(db, told):
    report = "SELECT ringkm_report(ringkm_incremental(%s, 0.5, %s)) FROM t"
    options = literal({"metric": "euclidean"})
    assert "unlabelled</li>" not in db.value(report % ("v", options))
    page = db.value(report % (V, options))
    assert f">{told[0][0]:,} rows unlabelled</li>" in page
