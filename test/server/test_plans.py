"""Statements in which a model or options could be read, built or copied again for each row."""

import numpy as np
import pytest

from support import generate

ROWS = 2000
FITTED = "WITH f AS (SELECT ringkm_cluster(v, 20) AS model FROM t)"


@pytest.fixture
def fitted(db):
    """The table t repeats 20 vectors, and the table fit has a model of them in its TOAST table."""
    db.set({"jit": "off", "max_parallel_workers_per_gather": 0})
    db.load("t", [np.tile(generate("dense", 20, 100), (ROWS // 20, 1))])
    db.store_model("fit", "SELECT ringkm_cluster(v, 20) FROM t")
    db.rows("ANALYZE t")
    return db


def explain(db, query):
    [plan] = db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")
    return plan["Plan"]


def nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


def pages(db, query):
    plan = explain(db, query)
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


@pytest.mark.parametrize(
    "source",
    ["fit", "(SELECT ringkm_cluster(v, 20) AS model FROM t) fit"],
    ids=["stored", "fresh"],
)
@pytest.mark.parametrize(
    "lateral",
    [
        "ringkm_nearest(v, model, 3)",
        "LATERAL (SELECT * FROM ringkm_nearest(v, model, 9) LIMIT 3) n",
    ],
    ids=["function", "subquery"],
)
def test_memoize_knows_a_model_by_its_digest(fitted, connect, source, lateral):
    # An ordinary user's connection has not loaded the library before its first statement.
    fresh = connect(options="-c role=pg_read_all_data")
    assert fresh.rows("SELECT FROM pg_settings WHERE name = 'ringkm.threads'") == []
    fresh.set({"search_path": "scratch, public"})
    plan = explain(fresh, f"SELECT sum(distance) FROM t, {source}, {lateral}")
    [memoize] = [node for node in nodes(plan) if node["Node Type"] == "Memoize"]
    assert "ringkm_model_digest" in memoize["Cache Key"]
    assert (memoize["Cache Misses"], memoize["Cache Evictions"]) == (20, 0)
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < ROWS


@pytest.mark.parametrize("preloaded", [False, True])
def test_so_it_does_for_a_wrapper_once_the_library_is_loaded(fitted, connect, preloaded):
    fitted.rows("""
        CREATE FUNCTION near(v real[], model ringkm_model) RETURNS SETOF float8 IMMUTABLE
        LANGUAGE plpgsql
        AS 'BEGIN RETURN QUERY SELECT distance FROM ringkm_nearest(v, model, 3); END'""")
    preload = "-c session_preload_libraries=ringkm" if preloaded else ""
    fresh = connect(options=f"{preload} -c role=pg_read_all_data -c search_path=scratch,public")
    if not preloaded:
        fresh.rows("SELECT ringkm_options()")
    plan = explain(fresh, "SELECT sum(near) FROM t, fit, near(v, model)")
    [memoize] = [node for node in nodes(plan) if node["Node Type"] == "Memoize"]
    assert "ringkm_model_digest" in memoize["Cache Key"]


def test_memoize_tells_models_apart(fitted):
    fitted.rows("""
        CREATE DOMAIN checked AS ringkm_model;
        ALTER TABLE fit ALTER model TYPE checked;
        INSERT INTO fit SELECT ringkm_keep(model, '{1,2,3,4,5}') FROM fit;
        ANALYZE fit""")
    query = "SELECT id, cluster, distance FROM t, fit, ringkm_nearest(v, model, 3) ORDER BY 1, 2, 3"
    assert "ringkm_model_digest" in str(explain(fitted, query))
    memoized = fitted.rows(query)
    fitted.set({"enable_memoize": "off"})
    assert memoized == fitted.rows(query)


def test_a_user_who_may_not_call_the_digest_can_still_join(fitted):
    with fitted.connection.transaction(force_rollback=True):
        fitted.rows("REVOKE ALL ON FUNCTION ringkm_model_digest FROM PUBLIC")
        fitted.rows("SET LOCAL ROLE pg_read_all_data")
        assert fitted.value("SELECT count(*) FROM t, fit, ringkm_nearest(v, model, 3)") == 3 * ROWS


@pytest.mark.parametrize(
    "call",
    [
        "ringkm_cluster(v, 2, ringkm_options(dim_names => (SELECT names FROM given)))",
        "ringkm_cluster(v, 2, ringkm_options(dim_names => names))",
        "ringkm_label(v, 2, ringkm_options(dim_names => names)) OVER ()",
        "ringkm_label(v, 2, (SELECT options FROM given) || '{}') OVER ()",
        "ringkm_score(v, ringkm_from_centers((SELECT centers FROM given)))",
        "ringkm_assign(v, ringkm_keep((SELECT model FROM fit), '{1,2}'))",
        "ringkm_assign(v, ringkm_keep(model, ARRAY[1, 2 + id % 3]))",
    ],
)
def test_arguments_that_repeat_are_built_once(fitted, call):
    """They come from the TOAST table, so building them for each row would show as reads."""
    fitted.rows("""
        CREATE TABLE given (names text[], options jsonb, centers float8[]);
        ALTER TABLE given ALTER names SET STORAGE external, ALTER options SET STORAGE external;
        INSERT INTO given
        SELECT array_agg(md5(i::text)), ringkm_options(dim_names => array_agg(md5(i::text))),
               (SELECT array_agg(center) FROM fit, ringkm_centers(model))
        FROM generate_series(1, 100) i""")
    assert pages(fitted, f"SELECT {call} FROM t, fit, given") < ROWS


def test_arguments_that_change_give_their_own_results(db):
    db.set({"work_mem": "64kB"})
    found = db.rows("""
        SELECT ringkm_options(seed => nullif(i % 7, 0), dim_names => array_fill(n, '{200}')),
               ringkm_distance('{0}', ringkm_from_centers(nullif(ARRAY[[i % 5]], '{{0}}')))
        FROM generate_series(0, 999) i, LATERAL (SELECT (i / 30)::text) s (n) ORDER BY i""")
    assert found == [
        ({"dim_names": [str(i // 30)] * 200} | ({"seed": i % 7} if i % 7 else {}), i % 5 or None)
        for i in range(1000)
    ]


def test_a_rescan_gets_its_own_options(fitted):
    fit = "ringkm_cluster(v, 1, ringkm_options(seed => (SELECT s)))"
    seed = f"SELECT (ringkm_info({fit})).options['seed'] FROM t"
    assert fitted.column(f"SELECT ({seed}) FROM generate_series(1, 3) s").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("query", "sorts_models"),
    [
        (f"{FITTED} SELECT {{grouped}} FROM t, f GROUP BY 1 ORDER BY 1", True),
        (f"{FITTED} SELECT {{scalar}} FROM t GROUP BY 1 ORDER BY 1", False),
        ("SELECT {grouped} FROM t, fit GROUP BY 1 ORDER BY 1", False),
        ("SELECT ringkm_extend(v, {types} ORDER BY id) FROM t", True),
        ("SELECT ringkm_extend(v, {types}) FROM (SELECT v FROM t ORDER BY id) ordered", False),
    ],
)
def test_the_manuals_forms_sort_no_copies_of_a_model(fitted, query, sorts_models):
    fitted.set({"enable_hashagg": "off"})
    grouped = "ringkm_assign(v, model), avg(ringkm_distance(v, model))"
    scalar = grouped.replace("model", "(SELECT model FROM f)")
    types = "(SELECT ringkm_incremental(v, 0.01) FROM t)"
    if fitted.connection.info.server_version >= 160000:
        fitted.set({"enable_presorted_aggregate": "off"})
    plan = explain(fitted, query.format(grouped=grouped, scalar=scalar, types=types))
    assert (plan["Temp Written Blocks"] > 0) == sorts_models
