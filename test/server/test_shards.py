"""Fits on three servers, joined by postgres_fdw or by Citus."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import psycopg
import pytest

from agreement import assert_sizes_are_counts
from database import literal
from passes import watching_passes
from shards import running_cluster
from support import each, generate, need_extension, wait_for

ROWS, DIMS, K = 60_000, 6, 10
COLUMNS = "id int, part int, v real[]"
FIT = "SELECT ringkm_cluster_distributed(%s, 'v', %s, %s::jsonb)::text"


@pytest.fixture(scope="module", params=["postgres_fdw", "citus"])
def cluster(request):
    """The table spread has the rows of plain. Each part has its own scale, place and size."""
    with running_cluster(request.param) as cluster, cluster.coordinator.connected() as db:
        x = generate("dense", ROWS, DIMS)
        x[50_000:] = 5 * x[50_000:] + 20
        x[59_900:] += 1000
        db.load("loaded", [x])
        db.rows(
            "CREATE TABLE plain AS"
            " SELECT id, (id > 50000)::int + (id > 59900)::int AS part, v FROM loaded"
        )
        cluster.create_table("spread", COLUMNS, parts=4)
        db.rows("INSERT INTO spread TABLE plain")
        yield cluster


@pytest.fixture
def db(cluster, connect):
    database = connect(host=cluster.coordinator.host)
    database.warnings = []
    database.connection.add_notice_handler(
        lambda n: n.severity == "WARNING" and database.warnings.append(n.message_primary)
    )
    return database


@pytest.fixture
def fdw(cluster):
    if cluster.citus:
        pytest.skip("about postgres_fdw alone")
    return cluster


def fit(db, table, k=K, options="{}"):
    return db.value(FIT, table, k, options)


def assert_pushed_down(cluster, db, table, k=K):
    """Returns the model. One row comes from each shard in each of a few passes."""
    # Citus cannot run EXPLAIN ANALYZE on any aggregate that it ships through its wrapper.
    with watching_passes(db, count_rows=not cluster.citus) as passes:
        model = fit(db, table, k)
    assert 2 <= len(passes) <= 10
    for one_pass in passes:
        if cluster.citus:
            [scan] = one_pass.nodes("Custom Scan")
            job = scan["Distributed Query"]["Job"]
            assert job["Task Count"] == 4
            assert re.match(r"SELECT worker_partial_agg\(.* WHERE true$", job["Tasks"][0]["Query"])
        else:
            scans = one_pass.nodes("Foreign Scan")
            assert [(s["Actual Rows"], s["Async Capable"]) for s in scans] == [(1, True)] * 2
            assert all(s["Relations"].startswith("Aggregate on") for s in scans)
    assert db.warnings == []
    return model


def step_over_shards(cluster, model):
    if cluster.citus:
        return f"SELECT ringkm_step(v, {model}) FROM spread"
    steps = [f"SELECT ringkm_step(v, {model}) FROM spread_{i}" for i in range(4)]
    return f"SELECT ringkm_combine(step) FROM ({' UNION ALL '.join(steps)}) steps (step)"


def test_only_totals_cross_the_network(cluster, db):
    assert json.loads(assert_pushed_down(cluster, db, "spread"))["rows"] == ROWS


@each("options", [{}, {"metric": "pearson", "transform": "sqrt"}, {"standardize": True, "seed": 5}])
def test_the_model_is_that_of_one_server(db, options):
    call = f"ringkm_cluster_distributed(%s, 'v', {K}, {literal(options)})"
    db.store_model("fit", f"SELECT {call}", "spread")
    assert db.value(f"SELECT model = {call} FROM fit", "plain")

    assert_sizes_are_counts(db, "plain")
    whole = f"SELECT (ringkm_info(ringkm_cluster(v, {K}, {literal(options)}))).cost FROM plain"
    assert db.value("SELECT cost FROM fit, ringkm_info(model)") <= 1.01 * db.value(whole)


def test_steps_equal_refine(cluster, db):
    """The start leaves a cluster empty, so that far rows must cross too."""
    centers = np.vstack([generate("dense", 5, DIMS), np.full(DIMS, -1e4)])
    db.store_centers("start", centers, {})
    model = db.value("SELECT model::text FROM start")
    for _ in range(3):
        query = step_over_shards(cluster, f"'{model}'::ringkm_model")
        model = db.value(f"SELECT ({query})::text")
    db.store_model("stepped", "SELECT %s::ringkm_model", model)
    refine = f"ringkm_refine(v, model, {literal({'max_iter': 3, 'tolerance': 0})})"
    db.store_model("refined", f"SELECT {refine} FROM plain, start")
    assert np.array_equal(db.centers("stepped"), db.centers("refined"))

    query = step_over_shards(cluster, "(TABLE start)")
    plan = "\n".join(db.column(f"EXPLAIN (VERBOSE, COSTS OFF) {query}"))
    assert cluster.citus or plan.count("Async Foreign Scan") == 2
    shipped = "worker_partial_agg" if cluster.citus else "Remote SQL: SELECT public.ringkm_step("
    assert shipped in plan


@pytest.mark.parametrize(
    ("name", "setup", "cast"),
    [
        ("numeric[]", "", "v::numeric[]"),
        ("smallint[]", "", "v::smallint[]"),
        ("reals", "CREATE DOMAIN reals AS real[]", "v::reals"),
        ("pair", "CREATE TYPE pair AS (a int, b float8)", "ROW(v[1], v[2])::pair"),
        ("vector", "CREATE EXTENSION IF NOT EXISTS vector", "v::vector"),
        ("halfvec", "CREATE EXTENSION IF NOT EXISTS vector", "v::halfvec"),
        ("sparsevec", "CREATE EXTENSION IF NOT EXISTS vector", "v::vector::sparsevec"),
    ],
)
def test_vector_types(cluster, db, name, setup, cast):
    if "EXTENSION" in setup:
        need_extension("vector")
    for server in cluster.for_ddl:
        server.execute(setup)
    if not db.value("SELECT to_regtype(%s)", name):
        pytest.skip(f"this pgvector has no {name}")
    table = "of_" + name.strip("[]")
    cluster.create_table(table, f"part int, v {name}")
    db.rows(f"CREATE TEMP TABLE here AS SELECT id % 2 AS part, {cast} AS v FROM plain LIMIT 300")
    db.rows(f"INSERT INTO {table} TABLE here")
    db.store_model("fitted", "SELECT %s::ringkm_model", assert_pushed_down(cluster, db, table, 3))
    score = "SELECT (ringkm_score(v, model)).cost, (ringkm_info(model)).cost FROM here, fitted"
    [[scored, cost]] = db.rows(f"{score} GROUP BY model")
    assert scored == cost
    assert db.value("SELECT (ringkm_info(ringkm_step(v, model))).cost FROM here, fitted") == cost


def test_threshold_clustering_runs_on_each_shard(cluster, db):
    """The manual's recipe: one fit for each value of the sharding column, then one recount."""
    options = literal({"metric": "euclidean"})
    query = f"SELECT part, ringkm_incremental(v, 30, {options})::text FROM spread GROUP BY part"
    db.set({"enable_partitionwise_aggregate": "on"})
    assert sorted(db.rows(query)) == sorted(db.rows(query.replace("spread", "plain")))
    plan = "\n".join(db.column(f"EXPLAIN (VERBOSE, COSTS OFF) {query}"))
    assert re.search(r"(Remote SQL|Query): SELECT part, .*ringkm_incremental\(", plan)

    db.store_model(
        "types", f"SELECT ringkm_incremental(v, 30, {options}) FROM plain WHERE part = 1"
    )
    db.store_model("counted", step_over_shards(cluster, "(TABLE types)"))
    db.store_model("expected", "SELECT ringkm_refine(v, model) FROM plain, types")
    centers = "SELECT c.* FROM {}, ringkm_centers(model) c"
    assert db.rows(centers.format("counted")) == db.rows(centers.format("expected"))


def test_the_extension_in_another_schema(cluster, db):
    expected = fit(db, "plain", 2)
    for server in cluster.for_ddl:
        server.execute('CREATE SCHEMA "Else where"; ALTER EXTENSION ringkm SET SCHEMA "Else where"')
    try:
        assert db.value(FIT.replace("ringkm", '"Else where".ringkm'), "spread", 2, "{}") == expected
        assert db.warnings == []
    finally:
        for server in cluster.for_ddl:
            server.execute("ALTER EXTENSION ringkm SET SCHEMA public")


def test_bad_rows_on_a_shard(cluster, db):
    cluster.create_table("bad", COLUMNS)
    assert fit(db, "bad") is None
    db.rows("INSERT INTO bad VALUES (1, 0, '{1,2}'), (2, 0, NULL), (3, 1, '{1,NaN}')")
    with pytest.raises(psycopg.errors.NumericValueOutOfRange, match="element 2 of row") as error:
        fit(db, "bad")
    assert len(str(error.value)) < 1000
    info = "SELECT rows, skipped, clusters FROM ringkm_info(%s)"
    assert db.rows(info, fit(db, "bad", K, '{"invalid": "skip"}')) == [(1, 2, 1)]
    db.rows("UPDATE bad SET v = '{1,2,3}' WHERE part = 1")
    with pytest.raises(psycopg.errors.ArraySubscriptError):
        fit(db, "bad")


def test_the_callers_rights_and_policies(cluster, db):
    """Grants and policies are the parent's, as in any query on it."""
    cluster.create_table("private", COLUMNS, parts=3)
    db.rows(
        "INSERT INTO private SELECT id, id % 3, v FROM plain WHERE id <= 900;"
        "CREATE TEMP TABLE visible AS SELECT v FROM private WHERE id <= 500"
    )
    expected = fit(db, "visible")
    db.rows("CREATE ROLE guest LOGIN")
    db.rows("ALTER TABLE private ENABLE ROW LEVEL SECURITY")
    limit = "500" if cluster.citus else "current_setting('app.last')::int"
    db.rows(f"CREATE POLICY few ON private USING (id <= {limit})")
    db.rows("SET app.last = 500")

    for grant in ("", "GRANT SELECT (id) ON private TO guest"):
        db.rows(grant)
        db.rows("SET ROLE guest")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            fit(db, "private")
        db.rows("RESET ROLE")
    db.rows("GRANT SELECT ON private TO guest")
    with db.using({"role": "guest"}):
        assert fit(db, "private") == expected
    assert db.warnings == []

    if not cluster.citus:
        db.rows("ALTER TABLE private_2 ENABLE ROW LEVEL SECURITY")
        with db.using({"role": "guest"}):
            assert fit(db, "private") == expected
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="private_0"):
                fit(db, "private_0")
        db.rows("GRANT SELECT ON private_2 TO guest")
        with db.using({"role": "guest"}):
            assert fit(db, "private_2") is None

        db.rows(
            "CREATE TABLE allowed AS SELECT generate_series(1, 500) AS id;"
            "ALTER POLICY few ON private"
            " USING (EXISTS (SELECT FROM allowed WHERE id = private.id));"
            "SET ROLE guest"
        )
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="allowed"):
            fit(db, "private")
        db.rows("RESET ROLE; GRANT SELECT ON allowed TO guest; SET ROLE guest")
        assert fit(db, "private") == expected
        assert "are fetched in every pass" in db.warnings[-1]


def test_nested_partitions_with_odd_names_and_stale_statistics(fdw, db):
    for shard in fdw.shards:
        shard.execute('CREATE TABLE "far; away" (v real[], id int, part int)')
    db.rows(
        """CREATE SCHEMA "Odd one";
        CREATE TABLE "Odd one"."a'b" (gone int, id int, part int, v real[])
            PARTITION BY LIST (part);
        ALTER TABLE "Odd one"."a'b" DROP gone;
        CREATE TABLE middle PARTITION OF "Odd one"."a'b" FOR VALUES IN (0, 1)
            PARTITION BY LIST (part);
        CREATE FOREIGN TABLE "x""0" PARTITION OF middle FOR VALUES IN (0)
            SERVER shard0 OPTIONS (table_name 'far; away');
        CREATE TABLE turned (v real[], part int, id int);
        ALTER TABLE middle ATTACH PARTITION turned FOR VALUES IN (1);
        CREATE FOREIGN TABLE rest PARTITION OF "Odd one"."a'b" DEFAULT
            SERVER shard1 OPTIONS (table_name 'far; away');
        ANALYZE "x""0", rest;
        INSERT INTO "Odd one"."a'b" SELECT id, id % 3, v FROM plain WHERE id <= 3000;
        CREATE TEMP VIEW same AS SELECT v FROM plain WHERE id <= 3000"""
    )
    assert assert_pushed_down(fdw, db, '"Odd one"."a\'b"') == fit(db, "same")
    assert db.value("SELECT rows FROM ringkm_info(%s)", fit(db, "rest")) == 1000


@pytest.mark.parametrize(
    ("option", "warning"), [("extensions", "are fetched"), ("async_capable", "one after another")]
)
def test_a_missing_server_option_gives_a_warning(fdw, db, option, warning):
    expected = fit(db, "plain", 2)
    with db.connection.transaction(force_rollback=True):
        db.rows(f"ALTER SERVER shard0 OPTIONS (DROP {option})" * (option == "async_capable"))
        db.rows(f"ALTER SERVER shard1 OPTIONS (DROP {option})")
        assert fit(db, "spread", 2) == expected
    assert [warning in text for text in db.warnings] == [True]


@contextmanager
def held_in_a_pass(cluster, db):
    """Starts a fit, and yields once every shard server is reading rows for it at the same time."""
    gate = "WHERE pg_advisory_xact_lock_shared(id / 1000000) IS NOT NULL"
    if cluster.citus:
        db.rows(f"CREATE OR REPLACE VIEW gated AS SELECT * FROM spread {gate}")
    elif not db.value("SELECT to_regclass('gated')"):
        cluster.create_table("gated", COLUMNS)
        for i, shard in enumerate(cluster.shards):
            shard.execute(
                f"DROP TABLE gated_{i}; CREATE VIEW gated_{i} AS SELECT * FROM spread_{i} {gate}"
            )
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        keepers = [stack.enter_context(shard.connected()) for shard in cluster.shards]
        for keeper in keepers:
            keeper.rows("SELECT pg_advisory_lock(0)")
        running = pool.submit(fit, db, "gated")
        waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        wait_for(lambda: running.done() or all(keeper.value(waiting) for keeper in keepers))
        assert not running.done(), running.result()
        yield running


def test_shards_run_at_the_same_time(cluster, db):
    with held_in_a_pass(cluster, db) as running:
        pass
    assert running.result() == fit(db, "gated")


@each("options", [{}, {"standardize": True}])
def test_a_fit_can_be_watched_and_finished(cluster, db, options):
    """Without the finish, so many restarts would take hours."""
    progress = f"SELECT rows_loaded, clusters FROM ringkm_progress WHERE pid = {db.pid}"
    with cluster.coordinator.connected() as watcher, ThreadPoolExecutor(1) as pool:
        running = pool.submit(fit, db, "spread", K, json.dumps(options | {"restarts": 10**6}))
        try:
            wait_for(lambda: watcher.rows(progress) == [(ROWS, K)])
            if not options:
                peek = "SELECT clusters FROM ringkm_info(ringkm_peek(%s))"
                assert watcher.value(peek, db.pid) == K
        finally:
            watcher.rows("SELECT ringkm_finish(%s)", db.pid)
        info = "SELECT rows, clusters, converged FROM ringkm_info(%s)"
        assert watcher.rows(info, running.result()) == [(ROWS, K, False)]
        assert watcher.rows(progress) == []


def test_a_cancel_ends_a_pass(cluster, db):
    with held_in_a_pass(cluster, db) as running:
        db.connection.cancel()
        assert isinstance(running.exception(timeout=20), psycopg.errors.QueryCanceled)
    assert fit(db, "spread", 2) == fit(db, "plain", 2)


def test_a_shard_that_stops_gives_a_clean_error(cluster, db):
    with held_in_a_pass(cluster, db) as running:
        cluster.shards[1].stop()
    cluster.shards[1].start()
    assert isinstance(running.exception(), psycopg.OperationalError)
    assert db.value("SELECT pg_backend_pid()") == db.pid
    assert fit(db, "spread", 2) == fit(db, "plain", 2)
