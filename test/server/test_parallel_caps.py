"""The leader and the workers of a parallel query keep within one connection's caps together."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from psycopg import errors

from database import PARALLEL_SCAN
from support import assert_holds_nothing, wait_for
from watching import ENDLESS

STEP = "SELECT ringkm_step(v, (TABLE scratch.start))::text FROM public.noise"
GROUPED = f"{STEP} GROUP BY id % 3 ORDER BY id % 3"
PASS = (
    "SELECT ringkm_cluster_distributed('public.noise', 'v', 100,"
    " ringkm_options(init => 'random', max_iter => 1))::text"
)
SERIAL = {"max_parallel_workers_per_gather": 0}


@pytest.fixture(autouse=True)
def _start(db, noise):
    db.store_centers("start", np.random.default_rng(1).random((100, 64)), {})
    db.set(PARALLEL_SCAN | {"max_parallel_workers_per_gather": 2, "jit": "off"})


@pytest.fixture
def guest(other, connect):
    """An ordinary user with 2 threads, whose connection has not loaded the library."""
    other.rows("CREATE ROLE guest LOGIN IN ROLE pg_read_all_data")
    other.rows("ALTER ROLE guest SET ringkm.max_threads = 2")
    guest = connect(user="guest")
    guest.set(PARALLEL_SCAN | {"ringkm.threads": 2, "jit": "off"})
    yield guest
    other.rows("DROP ROLE guest")


def threads_of(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return int(re.search(r"Threads:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


def thread_counts(db, other, query):
    """The result, and samples of the threads in each of the query's processes."""
    processes = f"SELECT pid FROM pg_stat_activity WHERE {db.pid} IN (pid, leader_pid)"
    samples = []
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(db.rows, query)
        while not result.done():
            samples.append([threads_of(pid) for pid in other.column(processes)])
    return sorted(result.result()), samples


def peak(counts):
    """A thread that has been joined can still be listed for a moment."""
    return np.quantile(list(counts), 0.98, method="lower")


def workers_launched(db, query):
    plan = "\n".join(db.column(f"EXPLAIN ANALYZE {query}"))
    return int(re.search(r"Workers Launched: (\d+)", plan)[1])


@pytest.mark.parametrize(
    ("query", "cap"), [(STEP, 2), (STEP, 6), (PASS, 2)], ids=["2", "6", "pass"]
)
def test_threads(db, other, query, cap):
    with db.using(SERIAL):
        expected = db.rows(query)
    db.set({"ringkm.max_threads": cap, "ringkm.threads": cap})
    result, samples = thread_counts(db, other, query)
    assert result == expected
    assert 1 < peak(map(sum, samples)) <= cap


@pytest.mark.parametrize("query", [STEP, GROUPED], ids=["Gather", "Gather Merge"])
def test_a_step_gets_only_the_workers_that_the_cap_allows(db, query):
    db.rows(f"PREPARE cached AS {query}")
    expected = db.rows("EXECUTE cached")
    for cap, workers in [(1, 0), (2, 1), (3, 2)]:
        db.set({"ringkm.max_threads": cap})
        assert workers_launched(db, "EXECUTE cached") == workers
    db.set({"ringkm.max_threads": 1})
    assert db.rows("EXECUTE cached") == expected


def test_so_does_the_statement_that_loads_the_library(guest):
    assert workers_launched(guest, STEP) == 1


def test_other_queries_keep_their_workers(db):
    db.set({"ringkm.max_threads": 1})
    assert workers_launched(db, "SELECT count(*) FROM noise") == 2


def assert_spills_only_in_parallel(db, query):
    """The caller has set temp_file_limit to 0, so that a spill is an error."""
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        db.rows(query)
    with db.using(SERIAL):
        expected = db.rows(query)
    db.set({"temp_file_limit": -1})
    assert db.rows(query) == expected


def test_rows_spill_beyond_a_share_of_the_memory(db):
    db.set({"ringkm.memory_limit": "9MB", "ringkm.threads": 1})
    db.set({"max_parallel_workers_per_gather": 5, "temp_file_limit": 0})
    assert_spills_only_in_parallel(db, STEP)


def wide_rows_and_centers(db, centers, limit):
    vectors = "SELECT array_fill(i::float8, '{3000}') AS v FROM generate_series(1, %s) i"
    db.rows(f"CREATE TABLE wide WITH (parallel_workers = 2) AS {vectors % 1000}")
    db.store_model(
        "start", f"SELECT ringkm_from_centers(array_agg(v)) FROM ({vectors % centers}) c"
    )
    db.set({"ringkm.memory_limit": limit, "ringkm.threads": 1})


def test_a_steps_centers_must_fit_a_share_of_the_memory(db):
    wide_rows_and_centers(db, 1000, "50MB")
    query = "SELECT ringkm_step(v, (TABLE start)) IS NOT NULL FROM wide"
    with pytest.raises(errors.ConfigurationLimitExceeded, match="parallel query share"):
        db.rows(query)
    with db.using(SERIAL):
        assert db.value(query)


def test_a_model_that_fits_the_limit_labels_rows_in_any_plan(db):
    wide_rows_and_centers(db, 2500, "45MB")
    query = "SELECT sum(ringkm_assign(v, (TABLE start))) FROM wide"
    assert "Partial Aggregate" in "".join(db.column(f"EXPLAIN {query}"))
    assert db.value(query) == sum(range(1001))
    db.set({"ringkm.memory_limit": "1MB"})
    with pytest.raises(errors.ConfigurationLimitExceeded):
        db.rows(query)


# Fits in a function that is marked PARALLEL SAFE

ROWS = "(SELECT id, v FROM public.noise WHERE id <= 20000) t"
OPTIONS = "ringkm_options(init => 'random', max_iter => 20, tolerance => 0, seed => s)"
FIT = f"SELECT (ringkm_info(ringkm_cluster(v, 100, {OPTIONS}))).cost FROM {ROWS}"
WRAPPED = {
    "aggregate": FIT,
    "window": f"SELECT ringkm_label(v, 100, {OPTIONS}) OVER () FROM {ROWS} ORDER BY id LIMIT 1",
    "query": f"SELECT sum(cluster) FROM ringkm_cluster_rows('SELECT * FROM {ROWS}', 100,"
    f" {OPTIONS})",
    "score": f"SELECT (ringkm_score(v, (TABLE scratch.start))).cost FROM {ROWS}",
    "minimize": "SELECT min(value) FROM"
    " ringkm_minimize('scratch.bowl(float8[])', '{-1,-1}', '{1,1}', 20000, 1, 100, s)",
    "picture": "SELECT count(*) FROM scratch.many, ringkm_layout(model, 0)",
}
JOBS = "SELECT i, scratch.wrapper(i) FROM scratch.jobs"


def wrap(db, query, safety="SAFE"):
    """The table jobs has six rows on six pages."""
    db.rows(f"""
        CREATE TABLE jobs WITH (fillfactor = 10, parallel_workers = 2) AS
            SELECT i, repeat('x', 900) FROM generate_series(1, 6) i;
        CREATE FUNCTION bowl(x float8[]) RETURNS float8 RETURN x[1] * x[1] + x[2] * x[2];
        CREATE FUNCTION wrapper(s int) RETURNS float8 STABLE PARALLEL {safety} COST 1e6
            LANGUAGE plpgsql AS $$ BEGIN RETURN ({query}); END $$;
        ANALYZE jobs""")


@pytest.mark.parametrize("kind", WRAPPED)
def test_wrapped_fits_share_the_threads(db, other, kind):
    db.store_centers("many", np.random.default_rng(2).random((1000, 64)), {})
    wrap(db, WRAPPED[kind])
    with db.using(SERIAL):
        expected = db.rows(JOBS)
    db.set({"ringkm.max_threads": 6, "ringkm.threads": 6})
    result, samples = thread_counts(db, other, JOBS)
    assert result == expected
    assert max(map(len, samples)) >= 3
    assert peak(map(max, samples)) <= 2


def test_so_do_those_of_a_connections_first_statement(db, other, guest):
    wrap(db, FIT)
    for _ in ("first", "second"):
        samples = thread_counts(guest, other, JOBS)[1]
        assert max(map(len, samples)) >= 3
        assert peak(map(max, samples)) == 1


@pytest.mark.parametrize("cap", [1, 2])
def test_more_processes_than_threads_take_turns(db, other, cap):
    wrap(db, f"SELECT (ringkm_info(ringkm_cluster(v, 100, {ENDLESS}))).cost FROM {ROWS}")
    db.set({"ringkm.max_threads": cap, "ringkm.threads": cap, "statement_timeout": "40s"})
    fits = "SELECT count(*) FILTER (WHERE phase <> 'loading'), sum(threads) FROM ringkm_progress"
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'Extension'"
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(db.rows, JOBS)
        try:
            wait_for(lambda: other.rows(fits) == [(3, cap)] and other.value(waiting) == 3 - cap)
        finally:
            db.connection.cancel()
        assert isinstance(result.exception(), errors.QueryCanceled)
    assert other.rows("SELECT FROM pg_locks WHERE locktype = 'userlock'") == []
    assert_holds_nothing(db)


def test_every_process_gets_its_turn(db):
    fit = "SELECT ringkm_cluster(ARRAY[sin(s * i)], 2) m FROM generate_series(1, 2000) i"
    wrap(db, f"SELECT sum((ringkm_info(m)).cost) FROM ({fit} GROUP BY i % 200 ORDER BY i % 200) f")
    with db.using(SERIAL):
        expected = db.rows(JOBS)
    db.set({"ringkm.max_threads": 1, "statement_timeout": "40s"})
    assert sorted(db.rows(JOBS)) == expected


@pytest.mark.parametrize("leader", ["on", "off"])
def test_wrapped_fits_share_the_memory(db, leader):
    wrap(db, "SELECT (ringkm_info(ringkm_cluster(v, 1))).cost FROM public.noise")
    db.rows("DELETE FROM jobs WHERE i > 1")
    db.set({"ringkm.memory_limit": "100MB", "temp_file_limit": 0})
    db.set({"parallel_leader_participation": leader})
    assert_spills_only_in_parallel(db, JOBS)


LONG_FIT = "ringkm_cluster({}, 100, ringkm_options(init => 'random', max_iter => 10))"


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT {LONG_FIT.format('v')} IS NULL FROM noise",
        f"SELECT {LONG_FIT.format('CASE WHEN id > 9 THEN v END')} IS NULL FROM noise",
        f"SELECT {LONG_FIT.format('v')} IS NULL, count(*) FROM noise WHERE sqrt(sqrt(id)) > 0",
        "SELECT wrapper(count(*)::int) FROM noise",
        "SELECT wrapper(i) FROM (SELECT i FROM jobs WHERE sqrt(i) = 1 ORDER BY 1 LIMIT 1) j",
    ],
    ids=["load", "late store", "Gather", "wrapped", "wrapped beside workers"],
)
def test_a_fit_above_a_gather_has_all_the_threads_and_memory(db, other, query):
    fit = LONG_FIT.format("v")
    wrap(db, f"SELECT (ringkm_info({fit})).cost FROM public.noise", "RESTRICTED")
    db.set({"ringkm.max_threads": 5, "ringkm.threads": 5})
    db.set({"ringkm.memory_limit": "140MB", "temp_file_limit": 0})
    assert "Gather" in "".join(db.column(f"EXPLAIN {query}"))
    assert peak(map(max, thread_counts(db, other, query)[1])) == 5


def test_a_fit_has_the_whole_limit_again_after_one_below_its_gather(db, other):
    """The scan must begin with the rows that call the wrapper, wherever the last one stopped."""
    db.set({"synchronize_seqscans": "off"})
    wrap(db, "SELECT (ringkm_info(ringkm_cluster(ARRAY[s], 1))).cost")
    db.set({"ringkm.max_threads": 5, "ringkm.threads": 5})
    db.set({"ringkm.memory_limit": "140MB", "temp_file_limit": 0})
    rows = "noise WHERE CASE WHEN id < 5 THEN wrapper(id) = 0 ELSE true END"
    query = f"SELECT {LONG_FIT.format('v')} IS NULL FROM {rows}"
    assert peak(map(max, thread_counts(db, other, query)[1])) == 5
