"""The leader and the workers of a parallel query keep within one connection's caps together."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from psycopg import errors

from database import PARALLEL_SCAN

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


def threads_of(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return int(re.search(r"Threads:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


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
    processes = f"SELECT pid FROM pg_stat_activity WHERE {db.pid} IN (pid, leader_pid)"
    counts = []
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(db.rows, query)
        while not result.done():
            counts.append(sum(map(threads_of, other.column(processes))))
    assert result.result() == expected
    # A thread that has been joined can still be listed for a moment.
    assert 1 < np.quantile(counts, 0.98, method="lower") <= cap


@pytest.mark.parametrize("query", [STEP, GROUPED], ids=["Gather", "Gather Merge"])
def test_a_step_gets_only_the_workers_that_the_cap_allows(db, query):
    db.rows(f"PREPARE cached AS {query}")
    expected = db.rows("EXECUTE cached")
    for cap, workers in [(1, 0), (2, 1), (3, 2)]:
        db.set({"ringkm.max_threads": cap})
        assert workers_launched(db, "EXECUTE cached") == workers
    db.set({"ringkm.max_threads": 1})
    assert db.rows("EXECUTE cached") == expected


def test_so_does_the_statement_that_loads_the_library(other, connect):
    other.rows("CREATE ROLE guest LOGIN IN ROLE pg_read_all_data")
    other.rows("ALTER ROLE guest SET ringkm.max_threads = 2")
    try:
        guest = connect(user="guest")
        guest.set(PARALLEL_SCAN)
        assert workers_launched(guest, STEP) == 1
    finally:
        other.rows("DROP ROLE guest")


def test_other_queries_keep_their_workers(db):
    db.set({"ringkm.max_threads": 1})
    assert workers_launched(db, "SELECT count(*) FROM noise") == 2


def test_rows_spill_beyond_a_share_of_the_memory(db):
    db.set({"ringkm.memory_limit": "9MB", "ringkm.threads": 1})
    db.set({"max_parallel_workers_per_gather": 5, "temp_file_limit": 0})
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        db.rows(STEP)
    with db.using(SERIAL):
        expected = db.rows(STEP)
    db.set({"temp_file_limit": -1})
    assert db.rows(STEP) == expected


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
