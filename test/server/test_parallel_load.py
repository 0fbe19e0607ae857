"""Parallel workers pack a fit's rows, and nothing but the speed shows it."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from psycopg import errors

from database import MB, literal
from support import assert_holds_nothing, connected, generate, wait_for
from watching import GATE, OPEN_GATE, await_row

ROWS = 12_000
SERIAL = {"max_parallel_workers_per_gather": 0}
QUICK = {"max_iter": 2, "init": "random"}
SKIPPING = literal(QUICK | {"invalid": "skip"})
FIT = f"ringkm_cluster(v, 3, {literal(QUICK)})"
FUNCTIONS = """
    CREATE FUNCTION in_worker() RETURNS bool PARALLEL SAFE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT leader_pid IS NOT NULL FROM pg_stat_get_activity(pg_backend_pid()));
    END $$;
    CREATE FUNCTION gate() RETURNS bool PARALLEL SAFE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(7);
        RETURN true;
    END $$;
    CREATE FUNCTION await_workers() RETURNS bool PARALLEL SAFE LANGUAGE plpgsql AS $$
    BEGIN
        FOR i IN 1..5000 LOOP
            PERFORM pg_stat_clear_snapshot();
            EXIT WHEN public.in_worker() OR NOT EXISTS (
                SELECT FROM pg_stat_activity
                WHERE leader_pid = pg_backend_pid() AND wait_event IS DISTINCT FROM 'Extension'
            ) AND (i > 100 OR EXISTS (
                SELECT FROM pg_stat_activity WHERE leader_pid = pg_backend_pid()));
            PERFORM pg_sleep(0.002);
        END LOOP;
        RETURN true;
    END $$
"""
# The leader stays at row 2 until its workers have filled their chunks, so they have a share however
# busy the machine is.
SHARED = "(id <> 2 OR await_workers())"


@pytest.fixture(scope="module", autouse=True)
def _tables():
    with connected() as db:
        db.rows(FUNCTIONS)
        for kind in ("dense", "sparse", "whole"):
            db.load(kind, [generate(kind, ROWS, 100)], weighted=True)
        db.store_model("means", f"SELECT {FIT} FROM dense")
        db.store_model("types", "SELECT ringkm_incremental(v, 0.7) FROM dense WHERE id < 99")
        yield
        db.rows("DROP TABLE dense, sparse, whole, means, types")
        db.rows("DROP FUNCTION in_worker, gate, await_workers")


@pytest.fixture(autouse=True)
def _parallel(db):
    db.set({"parallel_setup_cost": 0, "min_parallel_table_scan_size": 0})
    db.set({"max_parallel_workers_per_gather": 4, "synchronize_seqscans": "off"})
    db.set({"jit": "off", "statement_timeout": "60s"})


def load_node(db, query, options="ANALYZE, TIMING off"):
    """None if the plan has none. It is given its Gather's counts of workers."""

    def find(node):
        for child in node.get("Plans", []):
            if child.get("Custom Plan Provider") == "ringkm load":
                return node | child
            if found := find(child):
                return found
        return None

    return find(db.value(f"EXPLAIN ({options}, FORMAT JSON) {query}")[0]["Plan"])


def is_planned(db, query):
    return load_node(db, query, "COSTS off") is not None


def outcome(db, query):
    notices = []

    def handler(notice):
        notices.append((notice.message_primary, notice.message_detail))

    db.connection.add_notice_handler(handler)
    rows = db.rows(query)
    db.connection.remove_notice_handler(handler)
    return rows, notices


def assert_as_serial(db, query, workers_pack=True):
    with db.using(SERIAL):
        expected = outcome(db, query)
    assert outcome(db, query) == expected
    assert (load_node(db, query)["Rows Packed by Workers"] > 0) == workers_pack
    return expected


def segments():
    """The files of the dynamic shared memory that this server's processes have mapped."""
    with connected() as db:
        pids = db.column("SELECT pid FROM pg_stat_activity WHERE backend_type ~ 'client|parallel'")
    mapped = set()
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            mapped |= set(re.findall(r"/dev/shm/\S+", Path(f"/proc/{pid}/maps").read_text()))
    return mapped


def lasting_segments(db):
    """A connection keeps some from its first fit, and from the first row types that workers use."""
    db.rows(f"SELECT {FIT} FROM dense WHERE {SHARED}")
    return segments()


# The same results


@pytest.mark.parametrize(
    ("call", "table"),
    [
        (FIT, "dense"),
        (FIT, "sparse"),
        (FIT, "whole"),
        ("ringkm_cluster(v, 3, ringkm_options(standardize => true), w)", "dense"),
        # The largest weight, and the only values that are not tiny, are the workers'.
        ("ringkm_cluster(v, 3, NULL, CASE WHEN id = 900 THEN 1e100 ELSE w END)", "sparse"),
        ("ringkm_cluster(ARRAY[v[1]::float8 * 1e-200], 3)", "dense"),
        ("ringkm_cluster(ARRAY[v[1] * CASE WHEN id = 900 THEN 1 ELSE 1e-200 END], 3)", "dense"),
        ("ringkm_incremental(v, 0.8)", "dense"),
        ("ringkm_incremental(v, 0.9, ringkm_options(method => 'rounds'))", "dense"),
        ("ringkm_refine(v, (TABLE means), '{\"max_iter\": 2}', w)", "dense"),
        ("ringkm_refine(v, CASE WHEN id > 0 THEN (TABLE means) END)", "whole"),
        ("ringkm_refine(v, model, '{\"max_iter\": 2}')", "dense, means"),
        ("ringkm_extend(v, (TABLE types))", "dense"),
        ("ringkm_extend(v, model)", "types, dense"),
        ("ringkm_score(v, (TABLE means))", "whole"),
        (
            "ringkm_cluster(r, 3, ringkm_options(dim_names => '{b,a}'))",
            "(SELECT id, v[1] AS a, v[2] AS b FROM dense) r",
        ),
    ],
)
def test_the_same_bytes(db, call, table):
    assert_as_serial(db, f"SELECT {call}::text FROM {table} WHERE {SHARED}")


@pytest.mark.parametrize(
    ("call", "workers_pack", "notices"),
    [
        ("ringkm_cluster(CASE WHEN id % 3 = 1 THEN v END, 3)", True, 0),
        (f"ringkm_cluster(CASE id % 5 WHEN 0 THEN '{{NaN}}' ELSE v END, 3, {SKIPPING})", True, 0),
        (f"ringkm_cluster(v, 3, {SKIPPING}, id % 4 - 1)", True, 0),
        (f"ringkm_cluster(v, 3, {SKIPPING}, -id)", False, 1),
        ("ringkm_cluster(v, 3, NULL, 0)", True, 1),
        ("ringkm_cluster(ARRAY[id - 900, 0], 2, ringkm_options('cosine'))", True, 1),
        ("ringkm_refine(v, (SELECT model FROM means WHERE false))", False, 0),
    ],
)
def test_rows_that_are_left_out(db, call, workers_pack, notices):
    query = f"SELECT {call}::text FROM dense WHERE {SHARED}"
    assert len(assert_as_serial(db, query, workers_pack)[1]) == notices


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ringkm_cluster(CASE id WHEN 900 THEN '{1,NaN}' ELSE v[1:2] END, 3)", "element 2 of the"),
        ("ringkm_cluster(CASE id WHEN 900 THEN v[1:2] ELSE v END, 3)", "earlier rows have"),
        ("ringkm_cluster(CASE WHEN id = 1 THEN v WHEN id = 900 THEN '{1}' END, 3)", "earlier rows"),
        (
            "ringkm_incremental(CASE WHEN id = 1 THEN v WHEN id = 900 THEN '{0,0,0}' END, 0.5)",
            "earlier rows have",
        ),
        ("ringkm_refine(CASE id WHEN 900 THEN '{1}' ELSE v END, (TABLE means))", "model's centers"),
        ("ringkm_cluster(v, 3, NULL, CASE id WHEN 900 THEN -1 ELSE 1 END)", "the weight of"),
        ("ringkm_cluster(v, CASE WHEN id < 900 THEN 3 ELSE 4 END)", "k must"),
        ("ringkm_cluster(v, 3, ringkm_options(seed => id / 900))", "the options must"),
        ("ringkm_score(v, CASE WHEN id < 900 THEN (TABLE means) ELSE (TABLE types) END)", "model"),
    ],
)
def test_errors(db, call, message):
    query = f"SELECT {call} FROM dense WHERE {SHARED}"
    assert is_planned(db, query)
    with db.using(SERIAL), pytest.raises(errors.DataError, match=r"row|must") as serial:
        db.rows(query)
    with pytest.raises(type(serial.value), match=message):
        db.rows(query)
    assert_holds_nothing(db)


def test_the_widest_rows(db):
    rows = "SELECT id, array_fill(id + 0.1::float8, '{65535}') AS v FROM dense WHERE id % 300 = 2"
    call = f"ringkm_cluster(v, 1, {literal(QUICK)}, id)"
    assert_as_serial(db, f"SELECT md5({call}::text) FROM ({rows}) t WHERE {SHARED}")


@pytest.mark.parametrize("condition", ["false", "id < 0", "id = 9000", "id > 11990"])
def test_few_rows_or_none(db, condition):
    query = f"SELECT {FIT}::text FROM dense WHERE {condition}"
    with db.using(SERIAL):
        expected = db.rows(query)
    assert db.rows(query) == expected


def test_a_leader_that_finds_no_row(db):
    """A worker finds the only rows, and waits with the first in hand until the leader is done."""
    page = "(ctid::text::point)[0] = 5"
    with db.using(SERIAL):
        expected = db.rows(f"SELECT {FIT}::text FROM dense WHERE {page}")
    db.set({"max_parallel_workers_per_gather": 1})
    query = f"SELECT {FIT}::text FROM dense WHERE CASE WHEN {SHARED} THEN {page} END"
    assert load_node(db, query)["Rows Packed by Workers"] == 0
    assert db.rows(query) == expected


@pytest.mark.parametrize(
    "call",
    [
        "ringkm_incremental(v, 0.8, ringkm_options(row_order => 'input'))",
        "ringkm_incremental(v, 0.8, (SELECT ringkm_options(row_order => 'input')))",
        "ringkm_extend(v, (TABLE ordered))",
    ],
)
def test_a_fit_in_input_order_gets_that_order(db, call):
    options = "ringkm_options(row_order => 'input')"
    db.store_model("ordered", f"SELECT ringkm_incremental(v, 0.8, {options}) FROM dense")
    query = f"SELECT {call}::text FROM dense WHERE {SHARED}"
    with db.using(SERIAL):
        expected = db.rows(query)
    assert db.rows(query) == expected
    assert not is_planned(db, f"SELECT {call} FROM (TABLE dense UNION ALL TABLE whole) t")


def test_partitions_and_joins(db):
    db.rows("""
        CREATE TABLE t (LIKE dense) PARTITION BY HASH (id);
        CREATE TABLE a PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE b PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t TABLE dense;
        ANALYZE t""")
    db.set({"enable_partitionwise_aggregate": "on", "work_mem": "256kB"})
    joined = "SELECT ringkm_cluster(d.v, 3, NULL, s.w)::text FROM dense d JOIN sparse s USING (id)"
    for query in (f"SELECT {FIT}::text FROM t", joined, joined.replace("JOIN", "LEFT JOIN")):
        with db.using(SERIAL):
            expected = db.rows(query)
        assert db.rows(query) == expected
    assert is_planned(db, f"SELECT {FIT} FROM t")
    assert is_planned(db, joined)


@pytest.mark.parametrize(
    "source",
    [
        "dense, (TABLE means UNION ALL TABLE means) m",
        "dense, twice",
        "dense JOIN twice ON id % 2 = n",
        "dense JOIN twice ON id > 100 * n",
        "dense LEFT JOIN twice ON n = 1",
        "dense, twice WHERE n = 0",
        "dense, twice WHERE (SELECT false)",
        "dense, twice, generate_series(1, 2)",
        "dense JOIN twice ON id = n",
        "dense JOIN twice ON id = n WHERE n = 1",
        "dense JOIN twice ON id = n::bigint AND id = 1::int2",
        "dense, twice WHERE n = 0 AND n = 1",
        "dense, twice WHERE id < 100 OR n = 1",
        "dense, twice WHERE id % 2 = id % 3 AND n = n * n",
        "dense FULL JOIN twice ON id = n + 1 WHERE model IS NOT NULL",
        "twice LEFT JOIN dense ON id % 2 = n + 1",
        "dense, twice WHERE id IN (SELECT id FROM sparse WHERE w > 5)",
        "dense, LATERAL (SELECT model FROM twice WHERE n = id % 2) m",
        "twice, (SELECT v FROM dense UNION ALL SELECT v FROM whole) t",
        "twice, (SELECT v FROM dense ORDER BY id LIMIT 5000) t",
        "dense, (SELECT model FROM twice LIMIT 1) m",
    ],
)
def test_joins_with_a_table_of_models(db, source):
    db.rows("CREATE TABLE twice AS SELECT model, n FROM means, generate_series(0, 1) n")
    query = f"SELECT ringkm_score(v, model)::text FROM {source}"
    with db.using(SERIAL):
        expected = db.rows(query)
    assert db.rows(query) == expected


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT {FIT}::text FROM dense HAVING (ringkm_info({FIT})).cost > 0",
        f"SELECT 1 FROM dense HAVING (ringkm_info({FIT})).cost < 0",
        f"SELECT DISTINCT {FIT}::text, {FIT}::text, rank() OVER () FROM dense ORDER BY 1",
        f"SELECT (ringkm_centers({FIT})).size FROM dense",
        "SELECT ringkm_cluster('{1,2}'::real[], 1)::text FROM dense",
        "SELECT ringkm_cluster(v, 3, NULL, w * (SELECT max(w) FROM sparse))::text FROM dense",
        "SELECT ringkm_cluster(v, 3, NULL, length(gen_random_uuid()::text))::text FROM dense",
        f"SELECT {FIT}::text FROM dense WHERE id NOT IN (SELECT id FROM sparse WHERE w > 5)",
        "SELECT ringkm_cluster(v, 3, NULL, coalesce(one, 2))::text"
        " FROM dense LEFT JOIN (SELECT id, 1 AS one FROM sparse WHERE w > 5) s USING (id)",
        f"SELECT {FIT}::text FROM dense UNION ALL SELECT {FIT}::text FROM whole",
        f"WITH f AS MATERIALIZED (SELECT {FIT} m FROM dense)"
        " SELECT ringkm_score(v, (TABLE f))::text FROM whole",
        f"SELECT m::text FROM generate_series(1, 3) k,"
        f" LATERAL (SELECT ringkm_cluster(v, k, {literal(QUICK)}) m FROM dense) f",
    ],
)
def test_statements_around_a_fit(db, query):
    with db.using(SERIAL):
        expected = db.rows(query)
    assert load_node(db, query, "VERBOSE") is not None
    assert db.rows(query) == expected


@pytest.mark.parametrize("source", ["guarded", "barrier", "guarded, means", "barrier, means"])
def test_hidden_rows_stay_hidden(db, source):
    """The vector of each would be an error."""
    db.rows("""
        CREATE TABLE guarded AS TABLE dense;
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY odd ON guarded USING (id % 2 = 1);
        CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM dense WHERE id % 2 = 1""")
    fit = "SELECT ringkm_cluster(ARRAY[v[1] / (id % 2), v[2]], 3)::text"
    with db.using(SERIAL):
        expected = db.rows(f"{fit} FROM dense WHERE id % 2 = 1")
    db.rows("SET ROLE pg_read_all_data")
    assert is_planned(db, f"{fit} FROM {source}")
    assert db.rows(f"{fit} FROM {source}") == expected


def test_a_parallel_hash_join_in_batches(db, noise):
    """Its processes wait for each other, as the node's do."""
    db.set({"work_mem": "64kB", "enable_mergejoin": "off", "enable_nestloop": "off"})
    source = f"{noise} a JOIN {noise} b USING (id) WHERE a.id < 50000 AND b.id < 50000"
    query = f"SELECT ringkm_cluster(a.v, 1, NULL, b.v[1])::text FROM {source}"
    [join] = load_node(db, query)["Plans"]
    assert (join["Node Type"], join["Parallel Aware"]) == ("Hash Join", True)
    with db.using(SERIAL | {"work_mem": "100MB"}):
        expected = db.rows(query)
    assert db.rows(query) == expected


@pytest.mark.parametrize("mode", ["force_generic_plan", "force_custom_plan"])
def test_parameters(db, mode):
    query = "SELECT ringkm_cluster(v[1:{}], {}, NULL, w + {})::text FROM dense WHERE " + SHARED
    db.set({"plan_cache_mode": mode})
    db.rows(f"PREPARE cached(int, int, float8) AS {query.format('$1', '$2', '$3')}")
    db.rows(f"""
        CREATE FUNCTION fit(a int, b int, c float8) RETURNS text LANGUAGE plpgsql
        AS $$ BEGIN RETURN ({query.format("a", "b", "c")}); END $$""")
    for values in [(5, 2, 0), (9, 3, 1)]:
        expected = assert_as_serial(db, query.format(*values))[0]
        assert db.rows(f"EXECUTE cached{values}") == db.rows(f"SELECT fit{values}") == expected
        assert load_node(db, f"EXECUTE cached{values}")["Rows Packed by Workers"] > 0


def test_a_large_parameter_stays_out_of_shared_memory(db):
    db.rows("PREPARE cached(ringkm_model) AS SELECT ringkm_score(v, $1) FROM dense WHERE id < 9")
    db.rows("""
        CREATE FUNCTION model(k int) RETURNS ringkm_model RETURN ringkm_from_centers((
            SELECT array_agg(array_fill(i + 0.1::float8, '{100}')) FROM generate_series(1, k) i
        ))""")
    assert load_node(db, "EXECUTE cached(model(100))")["Workers Launched"] > 0
    assert load_node(db, "EXECUTE cached(model(20000))")["Workers Launched"] == 0


def test_a_limit_on_rows_runs_the_plan_without_parallelism(db):
    query = f"SELECT {FIT}::text FROM dense"
    db.rows(f"""
        CREATE FUNCTION first() RETURNS text LANGUAGE plpgsql
        AS $$ DECLARE m text; BEGIN {query} INTO m; RETURN m; END $$""")
    assert db.rows("SELECT first()") == db.rows(query)


def test_the_catalog_of_version_1_0(empty_database):
    """It has no support functions, so nothing plans the node until the update."""
    query = f"SELECT {FIT}::text FROM t"
    join = f"SELECT sum(distance) FROM t, ({query}) f (m), ringkm_nearest(v, m::ringkm_model, 2)"
    with connected(dbname=empty_database) as old:
        old.rows("CREATE EXTENSION ringkm VERSION '1.0'")
        old.load("t", [generate("dense", 1000, 10)])
        old.set({"parallel_setup_cost": 0, "min_parallel_table_scan_size": 0})
        old.set({"ringkm.max_threads": 4})
        expected = old.rows(query), old.value(join)
        assert not is_planned(old, query)
        old.rows("ALTER EXTENSION ringkm UPDATE")
        assert is_planned(old, query)
        assert (old.rows(query), old.value(join)) == expected


def test_rescans(db):
    fit = f"SELECT ringkm_cluster(v, k, {literal(QUICK)})::text FROM dense WHERE {SHARED}"
    assert_as_serial(db, f"SELECT ({fit}) FROM generate_series(1, 3) k")


def test_without_workers(db):
    query = f"SELECT {FIT}::text FROM dense"
    db.rows(f"PREPARE cached AS {query}")
    expected = db.rows("EXECUTE cached")
    for name, value in [
        ("max_parallel_workers", 0),
        ("parallel_leader_participation", "off"),
        ("ringkm.max_threads", 1),
    ]:
        with db.using({name: value}):
            assert load_node(db, "EXECUTE cached")["Workers Launched"] == 0
            assert db.rows("EXECUTE cached") == expected


# Plans


def test_toast_counts_under_default_settings(db, connect):
    db.load("wide", [np.random.default_rng(0).random((10_000, 800))])
    db.rows("CREATE TABLE other AS SELECT v[1:4], v AS rest FROM wide; ANALYZE wide, other")
    assert db.value("SELECT pg_relation_size('wide')") < MB
    db.rows("CREATE TABLE fit AS TABLE means")
    # An ordinary user's connection has not loaded the library before its first statement.
    fresh = connect(options="-c ringkm.max_threads=8 -c role=pg_read_all_data")
    assert is_planned(fresh, f"SELECT {FIT} FROM scratch.wide")
    both = "(TABLE scratch.wide UNION ALL TABLE scratch.wide) t"
    assert is_planned(fresh, f"SELECT {FIT} FROM {both}")
    assert is_planned(fresh, "SELECT ringkm_score(v, model) FROM scratch.wide, scratch.fit")
    assert not is_planned(fresh, "SELECT ringkm_score(v, model) FROM dense, scratch.fit")
    assert not is_planned(fresh, f"SELECT {FIT} FROM scratch.other")
    assert not is_planned(fresh, f"SELECT {FIT} FROM scratch.wide WHERE id = 5")
    assert not is_planned(fresh, f"SELECT {FIT} FROM dense")


@pytest.mark.parametrize(
    ("settings", "workers"),
    [
        ({"max_parallel_workers_per_gather": 3}, 3),
        ({"max_parallel_workers_per_gather": 99, "ringkm.max_threads": 16}, 12),
        ({"ringkm.max_threads": 2}, 1),
    ],
)
def test_the_number_of_workers(db, settings, workers):
    db.set(settings)
    assert load_node(db, f"SELECT {FIT} FROM dense", "COSTS off")["Workers Planned"] == workers


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT {FIT} FROM dense GROUP BY id % 1000",
        f"SELECT {FIT}, count(*) FROM dense",
        f"SELECT {FIT} FILTER (WHERE id > 5) FROM dense",
        "SELECT ringkm_cluster(v, 3 ORDER BY id) FROM dense",
        "SELECT ringkm_cluster(DISTINCT v, 3) FROM dense",
        f"SELECT {FIT} FROM dense GROUP BY GROUPING SETS ((), ())",
        "SELECT ringkm_cluster(v, 3, NULL, random()) FROM dense",
        "SELECT ringkm_cluster(v, 3, NULL, txid_current()) FROM dense",
        "SELECT ringkm_cluster(v, 3, NULL, (SELECT w + 1)) FROM dense",
        "SELECT (SELECT ringkm_cluster(v[1:k], 3) FROM dense) FROM generate_series(2, 3) k",
        f"SELECT {FIT} FROM temporary",
        f"SELECT {FIT} FROM serial",
    ],
)
def test_what_is_read_by_one_process(db, query):
    db.rows("CREATE TEMP TABLE temporary AS TABLE dense")
    db.rows("CREATE TABLE serial WITH (parallel_workers = 0) AS TABLE dense")
    assert not is_planned(db, query)


# Limits


@pytest.mark.parametrize("limit", ["64kB", "5MB", "16MB"])
def test_rows_beyond_the_memory_limit(db, noise, limit):
    query = f"SELECT {FIT}::text FROM {noise} WHERE {SHARED}"
    db.set({"ringkm.memory_limit": limit})
    assert_as_serial(db, query)
    db.set({"temp_file_limit": "8MB"})
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        db.rows(query)
    assert_holds_nothing(db)


def test_more_than_a_gigabyte_of_rows(db):
    fit = f"ringkm_cluster(array_fill(id + 0.1::float8, '{{12000}}'), 1, {literal(QUICK)})"
    query = f"CREATE TABLE fit AS SELECT {fit} AS model FROM dense"
    assert load_node(db, query)["Rows Packed by Workers"] > 0
    [(size, center)] = db.rows("SELECT size, center FROM fit, ringkm_centers(model)")
    assert (size, set(center)) == (ROWS, {center[0]})
    assert center[0] == pytest.approx((ROWS + 1) / 2 + 0.1, rel=1e-14)


def test_rows_within_the_memory_limit_need_no_file(db, noise):
    db.set({"ringkm.memory_limit": "120MB", "temp_file_limit": 0})
    assert_as_serial(db, f"SELECT ringkm_cluster(v, 1)::text FROM {noise} WHERE {SHARED}")


@contextmanager
def held_up(db, other, table, where):
    """A fit that stays unfinished until the gate opens, and the workers' process ids."""
    other.rows(GATE)
    query = f"SELECT {FIT}::text FROM {table} WHERE {SHARED} AND ({where})"
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(db.rows, query)
        try:
            waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            wait_for(lambda: other.value(waiting))
            workers = f"SELECT pid FROM pg_stat_activity WHERE leader_pid = {db.pid}"
            yield fit, other.column(workers).tolist()
        finally:
            other.rows(OPEN_GATE)


IN_A_WORKER = "id % 100 <> 0 OR id < 100000 OR NOT in_worker() OR gate()"
IN_THE_LEADER = "id <> 3 OR gate()"


def test_progress_and_memory(db, other, noise):
    """When the leader has read all else, it lacks only what workers hold or have read ahead."""
    db.set({"ringkm.memory_limit": "16MB"})
    before = lasting_segments(db)
    with held_up(db, other, noise, IN_A_WORKER) as (fit, workers):
        await_row(other, db, lambda row: row["rows_loaded"] > 150_000)
        assert other.rows("SELECT pid, phase FROM ringkm_progress") == [(db.pid, "loading")]
        assert 0 < sum(os.path.getsize(path) for path in segments() - before) < 6 * MB
        for pid in [db.pid, *workers]:
            status = Path(f"/proc/{pid}/status").read_text()
            kilobytes = int(status.split("RssAnon:")[1].split()[0])
            assert kilobytes < 1024 * (40 if pid == db.pid else 10)
    assert json.loads(fit.result()[0][0])["rows"] == 200_000


@pytest.mark.parametrize("where", [IN_A_WORKER, IN_THE_LEADER], ids=["worker", "leader"])
@pytest.mark.parametrize("how", ["cancel", "terminate", "kill a worker"])
def test_an_interrupt_leaves_nothing(db, other, noise, where, how):
    db.set({"ringkm.memory_limit": "16MB"})
    before = lasting_segments(db)
    with held_up(db, other, noise, where) as (fit, workers):
        during = segments() - before
        if how == "kill a worker":
            other.rows("SELECT pg_terminate_backend(pid) FROM unnest(%s::int[]) pid", workers)
        else:
            other.rows(f"SELECT pg_{how}_backend(%s)", db.pid)
        assert ("canceling" if how == "cancel" else "terminating") in str(fit.exception(timeout=20))
    assert len(during) > 2
    wait_for(lambda: not any(map(os.path.exists, during)))
    assert_holds_nothing(other if how == "terminate" else db)
    assert other.rows("SELECT FROM ringkm_progress") == []
