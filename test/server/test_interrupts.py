"""Promise 4: a fit stops promptly in every phase, and leaves nothing behind."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from psycopg import errors

from database import MB, literal
from reference import unit
from support import assert_holds_nothing, temporary_files, wait_for

PROMPTLY = 2.0  # seconds; ten times what is promised, for busy machines
SETTLING = 0.4  # from the first spilled row until a fit is well past loading

SEED_FOREVER = literal({"init": "kmeans++", "restarts": 1000, "max_iter": 0})
ITERATE_FOREVER = literal({"max_iter": 100_000, "tolerance": 0})
# At 0.1, every row of noise founds a cluster.
GATHER = literal({"metric": "euclidean"})
IN_ROUNDS = literal({"metric": "euclidean", "method": "rounds"})
# At 4, all of it joins one cluster. The rows of outliers then found many, just outside that one,
# and only settling has to compare the noise with those.
SETTLE = literal({"metric": "euclidean", "row_order": "input", "absorb_below": 1})
ENDLESS = {
    # The filter keeps the temporary file small.
    "loading": "SELECT ringkm_cluster(v, 3) FROM (SELECT v, generate_series(1, 1000000) AS n"
    " FROM (SELECT v FROM {noise} LIMIT 1000) few) copies WHERE n < 100000 OR n % 100 = 0",
    "seeding": "SELECT ringkm_cluster(v, 1000, {seed}) FROM {noise}",
    "searching": "SELECT ringkm_cluster(v, 300, '{{\"restarts\": 1000}}') FROM {noise}",
    "iterating": "SELECT ringkm_refine(v, model, {iterate}) FROM {noise}, start",
    "window": "SELECT ringkm_label(v, 1000, {seed}) OVER () FROM {noise}",
    "rows": "SELECT count(*) FROM ringkm_cluster_rows('SELECT id, v FROM {noise}', 1000, {seed})",
    "gathering": "SELECT ringkm_incremental(v, 0.1, {gather}) FROM {noise}",
    "rounds": "SELECT ringkm_incremental(v, 0.1, {rounds}) FROM {noise}",
    "settling": "SELECT ringkm_incremental(v, 4, {settle})"
    " FROM (TABLE {noise} UNION ALL TABLE outliers) t",
}


@pytest.fixture(params=ENDLESS)
def endless(request, db, noise):
    """A threaded statement that spills, and that would run for a long time."""
    db.store_centers("start", np.random.default_rng(1).random((2000, 64)), {})
    db.load("outliers", [0.5 + 4.1 * unit(np.random.default_rng(2).standard_normal((4000, 64)))])
    db.set({"max_parallel_workers_per_gather": 0} if request.param == "settling" else {})
    db.set({"ringkm.threads": 3, "ringkm.memory_limit": "24MB", "ringkm.simd": "portable"})
    db.set({"jit": "off", "statement_timeout": "30s"})
    options = {"gather": GATHER, "rounds": IN_ROUNDS, "settle": SETTLE}
    return ENDLESS[request.param].format(
        noise=noise, seed=SEED_FOREVER, iterate=ITERATE_FOREVER, **options
    )


def interrupt(db, query, stop, error):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(db.rows, query)
        wait_for(lambda: temporary_files() or running.done())
        time.sleep(SETTLING)
        stop()
        with pytest.raises(error):
            running.result(timeout=PROMPTLY)


def mapped_kilobytes(db):
    """Without the heap, which malloc trims or not by where the cancel happened to land."""
    lines = Path(f"/proc/{db.pid}/maps").read_text().splitlines()
    heaps = [line.split()[0].split("-") for line in lines if line.endswith("[heap]")]
    heap = sum(int(end, 16) - int(start, 16) for start, end in heaps)
    return db.process_status("VmData") - heap // 1024


def test_cancel(db, other, endless):
    def cancel():
        other.rows("SELECT pg_cancel_backend(%s)", db.pid)

    before = db.private_memory()
    interrupt(db, endless, cancel, errors.QueryCanceled)
    assert_holds_nothing(db)
    assert db.private_memory() < before + 16 * MB

    # The C library keeps thread stacks for reuse, so only a second round shows a lost mapping.
    # On a busy machine the first round may end before it starts any thread.
    db.rows("SELECT ringkm_cluster(v, 3) FROM outliers")
    mapped = mapped_kilobytes(db)
    interrupt(db, endless, cancel, errors.QueryCanceled)
    assert_holds_nothing(db)
    assert mapped_kilobytes(db) < mapped + 2048


def test_statement_timeout(db, endless):
    db.set({"statement_timeout": "600ms"})
    began = time.monotonic()
    with pytest.raises(errors.QueryCanceled):
        db.rows(endless)
    assert time.monotonic() - began < 0.6 + PROMPTLY
    assert_holds_nothing(db)


def test_terminate(db, other, endless):
    def terminate():
        other.rows("SELECT pg_terminate_backend(%s)", db.pid)

    interrupt(db, endless, terminate, errors.OperationalError)
    wait_for(lambda: not Path(f"/proc/{db.pid}").exists(), PROMPTLY)
    log = Path(os.environ["RINGKM_SERVER_LOG"]).read_text()
    assert f"[{db.pid}] FATAL:  terminating connection due to administrator command" in log
    assert_holds_nothing(other)  # a crash would have ended this connection too


def test_a_caught_cancel_frees_the_fit_within_its_transaction(db, endless):
    db.rows("BEGIN")
    db.set({"statement_timeout": "600ms"})
    db.rows(f"DO $$ BEGIN EXECUTE $q${endless}$q$; EXCEPTION WHEN query_canceled THEN END $$")
    assert_holds_nothing(db)
