"""ringkm_progress, ringkm_peek and ringkm_finish, from a second connection."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest
from psycopg import errors

from agreement import assert_sizes_are_counts
from database import literal
from servers import own_server, standby_data
from support import wait_for
from watching import (
    ENDLESS,
    ENDLESS_FIT,
    GATE,
    GATED,
    OPEN_GATE,
    ROWS,
    await_peek,
    await_row,
    finish,
    progress,
    running,
    tables,
)


@pytest.fixture(scope="module", autouse=True)
def _tables():
    with tables():
        yield


def stored(aggregate, source):
    return f"CREATE TABLE fit AS SELECT {aggregate} AS model FROM {source}"


def info(db, column):
    return db.value(f"SELECT {column} FROM fit, ringkm_info(model)")


@pytest.mark.parametrize(
    "options",
    [{}, {"max_k": 60, "restarts": 30}, {"metric": "pearson"}, {"standardize": True}],
    ids=str,
)
def test_kmeans(db, other, options):
    options = {"restarts": 1000, "dim_names": list("abcdefghijklmnop"), **options}
    with running(db, stored(f"ringkm_cluster(v, 12, {literal(options)})", "watched")) as fit:
        row = await_row(other, db, lambda row: (row["run"] or 0) > 1)
        assert (row["datname"], row["method"], row["device"]) == ("postgres", "kmeans", "cpu")
        assert (row["rows_loaded"], row["clusters"], row["finishing"]) == (ROWS, 12, False)
        assert row["runs"] == (49 * 30 if "max_k" in options else 1000)

        peeked = await_peek(other, db)
        assert finish(other, db)
        fit.result()
    assert progress(other, db) is None
    assert (peeked["rows"], peeked["converged"]) == (ROWS, False)
    assert peeked["options"] == json.loads(db.value("SELECT model::text FROM fit"))["options"]
    assert sum(center["size"] for center in peeked["centers"]) == ROWS
    assert not info(db, "converged")
    assert_sizes_are_counts(db, "watched")
    if "max_k" not in options:
        assert info(db, "cost") <= peeked["cost"]


def test_a_peek_has_the_cost_and_sizes_of_its_centers(db, other):
    with running(db, f"SELECT ringkm_cluster(v, 12, {ENDLESS}) FROM watched"):
        await_row(other, db, lambda row: (row["run"] or 0) > 1)
        other.store_model("scratch.fit", "SELECT ringkm_peek(%s)", db.pid)
    assert_sizes_are_counts(db, "watched")
    score = db.value("SELECT (ringkm_score(v, model)).cost FROM watched, fit")
    assert info(db, "cost") == pytest.approx(score)


@pytest.mark.parametrize("phase", ["seeding", "searching", "iterating"])
def test_a_finish_in_any_phase_gives_k_clusters(db, other, phase):
    # With the restarts, a finish that comes late still finds the fit running.
    options = {"restarts": 1000} | ({"init": "random"} if phase == "iterating" else {})
    db.set({"ringkm.simd": "portable", "ringkm.threads": 2})
    k = 2000 if phase == "seeding" else 300
    with running(db, stored(f"ringkm_cluster(v, {k}, {literal(options)})", "lonely")) as fit:
        row = await_row(other, db, lambda row: row["phase"] == phase)
        assert row["threads"] == 2
        if phase == "searching":
            assert len(await_peek(other, db)["centers"]) == k
        assert finish(other, db)
        fit.result()
    assert (info(db, "clusters"), info(db, "converged")) == (k, False)
    assert_sizes_are_counts(db, "lonely")


@pytest.mark.parametrize("weight", ["3", "1e-300 * (id % 7)", "1e99 * (id % 7)"])
def test_a_peek_at_the_search_estimates_weights_and_cost(db, other, weight):
    db.set({"ringkm.simd": "portable", "ringkm.threads": 1})
    with running(db, f"SELECT ringkm_cluster(v, 300, NULL, {weight}) FROM lonely"):
        await_row(other, db, lambda row: row["phase"] == "searching")
        peeked = await_peek(other, db)
    assert peeked["iterations"] == 0
    db.store_centers("fit", np.array([center["center"] for center in peeked["centers"]]), {})
    sums = f"sum({weight}), sum({weight} * ringkm_distance(v, model) ^ 2)"
    [(total, cost)] = db.rows(f"SELECT {sums} FROM lonely, fit")
    assert sum(center["weight"] for center in peeked["centers"]) / float(total) == pytest.approx(
        1, rel=0.05
    )
    assert peeked["cost"] / cost == pytest.approx(1, rel=0.1)


def test_refine_keeps_its_numbers_and_shows_a_cost_without_a_tolerance(db, other):
    db.store_centers("start", np.random.default_rng(1).random((1000, 48)), {})
    db.set({"ringkm.simd": "portable", "ringkm.threads": 1})
    start = "(SELECT ringkm_keep(model, ARRAY(SELECT generate_series(2, 1000, 2))) FROM start)"
    with running(db, stored(f"ringkm_refine(v, {start}, '{{\"tolerance\": 0}}')", "lonely")) as fit:
        row = await_row(other, db, lambda row: row["cost"])
        peeked = await_peek(other, db)
        assert finish(other, db)
        fit.result()
    assert [center["cluster"] for center in peeked["centers"]] == list(range(2, 1001, 2))
    assert 0.9 * row["cost"] < info(db, "cost") <= row["cost"] * (1 + 1e-9)
    assert_sizes_are_counts(db, "lonely")


@pytest.mark.parametrize("method", ["sequential", "rounds"])
def test_threshold(db, other, method):
    db.set({"ringkm.simd": "portable", "ringkm.threads": 2})
    options = literal({"metric": "euclidean", "method": method, "row_order": "input"})
    with running(db, stored(f"ringkm_incremental(v, 0.1, {options})", "lonely")) as fit:
        row = await_row(other, db, lambda row: row["significant"] == 20)
        peeked = await_peek(other, db)
        assert finish(other, db)
        fit.result()
    assert (row["method"], row["phase"], row["rows_loaded"]) == (method, "gathering", 40_000)
    assert row["clusters"] > 20
    assert len(peeked["centers"]) == 20
    assert min(center["size"] for center in peeked["centers"]) > 10
    assert (info(db, "rows"), info(db, "converged")) == (40_000, False)
    assert 0 < assert_sizes_are_counts(db, "lonely", unassigned=None) <= 40_000 - row["rows_done"]
    # Rows that were never gathered still count where they match.
    big = "SELECT sum(size) FROM fit, ringkm_centers(model) WHERE size > 10"
    assert db.value(big) == 10_000


def test_extend_keeps_the_old_clusters(db, other):
    db.set({"ringkm.threads": 1})
    first = 'ringkm_incremental(v, 0.1, \'{"metric": "euclidean"}\')'
    db.store_model("start", f"SELECT {first} FROM lonely WHERE id <= 2000")
    old = db.rows("SELECT cluster, center FROM start, ringkm_centers(model) WHERE size > 10")
    with running(db, stored("ringkm_extend(v, model)", "lonely, start WHERE id > 2000")) as fit:
        await_row(other, db, lambda row: row["phase"] == "gathering")
        peek = "SELECT cluster, center FROM ringkm_centers(ringkm_peek(%s))"
        assert other.rows(peek, db.pid) == old
        assert finish(other, db)
        fit.result()
    assert (info(db, "rows"), info(db, "converged")) == (40_000, False)
    assert assert_sizes_are_counts(db, "lonely", unassigned=None) > 0


@pytest.mark.parametrize(
    "labels",
    [
        f"(SELECT ringkm_label(v, 12, {ENDLESS}) OVER () AS cluster FROM watched) l",
        f"ringkm_cluster_rows('SELECT id, v FROM watched', 12, {ENDLESS})",
    ],
    ids=["window", "rows"],
)
def test_fits_that_label(db, other, labels):
    with running(db, f"SELECT count(cluster), max(cluster) FROM {labels}") as fit:
        assert len(await_peek(other, db)["centers"]) == 12
        assert finish(other, db)
        assert fit.result() == [(ROWS, 12)]


def test_rows_that_match_nothing_have_a_distance_but_no_cluster(db, other):
    other.rows(GATE)
    source = f"$$SELECT id, v FROM {GATED} WHERE id <= 500$$"
    fit_rows = f'ringkm_incremental_rows({source}, 3, \'{{"metric": "euclidean"}}\')'
    with running(db, f"SELECT cluster, distance FROM {fit_rows}") as fit:
        await_row(other, db)
        assert finish(other, db)
        other.rows(OPEN_GATE)
        labels = fit.result()
    assert len(labels) == 500
    assert any(cluster is None for cluster, _ in labels)
    assert all((cluster is None) == (3 <= distance < 100) for cluster, distance in labels)


def test_loading(db, other):
    other.rows(GATE)
    with running(db, stored(f"ringkm_cluster(v, 12, {ENDLESS})", GATED)) as fit:
        row = await_row(other, db, lambda row: row["rows_loaded"] == 100)
        assert (row["phase"], row["clusters"], row["phase_done"]) == ("loading", None, None)
        assert other.value("SELECT ringkm_peek(%s)", db.pid) is None
        assert finish(other, db)
        assert progress(other, db)["finishing"]
        other.rows(OPEN_GATE)
        fit.result()
    assert (info(db, "rows"), info(db, "clusters"), info(db, "converged")) == (ROWS, 12, False)
    assert_sizes_are_counts(db, "watched")


@pytest.mark.parametrize("hashed", ["on", "off"])
def test_a_finish_is_for_all_fits_of_its_query_and_no_other(db, other, hashed):
    db.set({"enable_hashagg": hashed, "enable_sort": "off" if hashed == "on" else "on"})
    converged = "(ringkm_info(ringkm_cluster(v, {}, {}))).converged"
    both = f"{converged.format(5, ENDLESS)} OR {converged.format(6, ENDLESS)}"
    query = f"""DO $$ BEGIN
        CREATE TABLE groups AS SELECT {both} AS converged FROM watched GROUP BY id % 200;
        CREATE TABLE fit AS SELECT ringkm_cluster(v, 3) AS model FROM watched; END $$"""
    with running(db, query) as fit:
        await_row(other, db, lambda row: row["fits_done"] > 0)
        assert finish(other, db)
        fit.result()
    assert 0 < db.value("SELECT count(*) FROM groups WHERE converged") < 100
    assert info(db, "converged")


@pytest.mark.parametrize(
    "aggregate",
    [
        'ringkm_cluster(v, 40, \'{"restarts": 2, "tolerance": 0}\')',
        "ringkm_incremental(v, 0.2)",
        'ringkm_incremental(v, 0.2, \'{"method": "rounds"}\')',
    ],
)
def test_peeking_changes_nothing(db, other, connect, aggregate):
    db.set({"ringkm.threads": 2, "ringkm.memory_limit": "1MB"})
    query = f"SELECT md5({aggregate}::text) FROM watched"
    undisturbed, watchers = db.rows(query), [other, connect()]

    def pester(watcher, fit):
        peeks = 0
        while not fit.done():
            progress(watcher, db)
            peeks += watcher.value("SELECT ringkm_peek(%s) IS NOT NULL", db.pid)
        return peeks

    def peeks_at_a_fit():
        with running(db, query) as fit, ThreadPoolExecutor(2) as pool:
            peeks = sum(pool.map(pester, watchers, [fit, fit]))
        assert fit.result() == undisturbed
        return peeks

    # A fit this short can end before any peek lands.
    wait_for(peeks_at_a_fit)


@pytest.mark.parametrize("source", ["watched", GATED], ids=["fitting", "loading"])
@pytest.mark.parametrize("ending", ["cancel", "terminate"])
@pytest.mark.parametrize("before", ["", "BEGIN; SAVEPOINT s;"])
def test_a_stopped_fit_leaves_no_row(db, other, source, ending, before):
    other.rows(GATE)
    with running(db, f"{before} SELECT ringkm_cluster(v, 12, {ENDLESS}) FROM {source}") as fit:
        await_row(other, db, lambda row: source == GATED or row["phase"] == "iterating")
        other.rows(f"SELECT pg_{ending}_backend(%s)", db.pid)
        with pytest.raises(psycopg.OperationalError):
            fit.result()
    wait_for(lambda: progress(other, db) is None, seconds=2)
    assert other.rows("SELECT ringkm_peek(%s), ringkm_finish(%s)", db.pid, db.pid) == [
        (None, False)
    ]


def test_a_cursor_shows_no_row_once_its_fit_has_failed_or_ended(db, other):
    db.rows("BEGIN")
    db.rows("DECLARE done CURSOR FOR SELECT ringkm_label(v, 3) OVER () FROM watched")
    db.rows("FETCH done")
    assert progress(other, db) is None
    db.rows("DECLARE bad CURSOR FOR SELECT ringkm_cluster(v[1:16 - id / 100], 3) FROM watched")
    db.rows("SAVEPOINT s")
    with pytest.raises(errors.DataError):
        db.rows("FETCH bad")
    assert progress(other, db) is None


def test_a_peek_that_is_cancelled_harms_nobody(db, other):
    with running(db, f"SELECT ringkm_cluster(v, 300, {ENDLESS}) IS NOT NULL FROM watched") as fit:
        await_peek(other, db)
        for _ in range(50):
            with pytest.raises(errors.QueryCanceled):
                other.rows(f"""BEGIN; SET LOCAL statement_timeout = 5;
                    SELECT count(ringkm_peek({db.pid})) FROM generate_series(1, 100000)""")
            other.rows("ROLLBACK")
        assert len(await_peek(other, db)["centers"]) == 300
        assert finish(other, db)
        assert fit.result() == [(True,)]


def test_standby(connect):
    with own_server(standby_data) as standby:
        fitter, watcher = connect(host=standby.host), connect(host=standby.host)
        assert fitter.value("SELECT pg_is_in_recovery()")
        with running(fitter, ENDLESS_FIT) as fit:
            assert len(await_peek(watcher, fitter)["centers"]) == 40
            assert finish(watcher, fitter)
            assert fit.result() == [(False,)]


def test_a_model_larger_than_the_first_guess(db, other):
    """The names alone take more room than is first offered."""
    names = [f"{i}" * 10_000 for i in range(16)]
    options = literal({"restarts": 1000, "dim_names": names})
    with running(db, f"SELECT ringkm_cluster(v, 12, {options}) FROM watched"):
        assert await_peek(other, db)["options"]["dim_names"] == names
