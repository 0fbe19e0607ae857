"""Promise 4: a fit stops promptly in every phase, and leaves nothing behind."""

import time
from pathlib import Path

import numpy as np
import pytest
from psycopg import errors

from database import MB, literal
from reference import unit
from support import PROMPTLY, assert_holds_nothing, has_ended, server_log, temporary_files, wait_for
from watching import await_row, running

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
# The others are named for their phase.
PHASES = {"window": "seeding", "rows": "seeding", "rounds": "gathering"}
each_fit = pytest.mark.parametrize("name", ENDLESS)


@pytest.fixture
def endless(db, noise, name):
    """A threaded statement that spills, and that would run for a long time."""
    db.store_centers("start", np.random.default_rng(1).random((2000, 64)), {})
    db.load("outliers", [0.5 + 4.1 * unit(np.random.default_rng(2).standard_normal((4000, 64)))])
    db.set({"ringkm.threads": 3, "ringkm.memory_limit": "24MB", "ringkm.simd": "portable"})
    options = {"gather": GATHER, "rounds": IN_ROUNDS, "settle": SETTLE}
    return ENDLESS[name].format(noise=noise, seed=SEED_FOREVER, iterate=ITERATE_FOREVER, **options)


@pytest.fixture
def interrupt(db, other, name):
    """Cancels or terminates a query in its phase, and returns its error."""

    def run(query, how):
        with running(db, query) as fit:
            wait_for(temporary_files)
            await_row(other, db, lambda row: row["phase"] == PHASES.get(name, name))
            other.rows(f"SELECT pg_{how}_backend(%s)", db.pid)
            return fit.exception(timeout=PROMPTLY)

    return run


def mapped_kilobytes(db):
    """Without the heap, which malloc trims or not by where the cancel happened to land."""
    lines = Path(f"/proc/{db.pid}/maps").read_text().splitlines()
    heaps = [line.split()[0].split("-") for line in lines if line.endswith("[heap]")]
    heap = sum(int(end, 16) - int(start, 16) for start, end in heaps)
    return db.process_status("VmData") - heap // 1024


@each_fit
def test_cancel(db, endless, interrupt):
    before = db.private_memory()
    assert isinstance(interrupt(endless, "cancel"), errors.QueryCanceled)
    assert_holds_nothing(db)
    assert db.private_memory() < before + 16 * MB

    # The C library keeps thread stacks for reuse, so only a second round shows a lost mapping.
    # The first may have ended before it started any thread.
    db.rows("SELECT ringkm_cluster(v, 3) FROM outliers")
    mapped = mapped_kilobytes(db)
    assert isinstance(interrupt(endless, "cancel"), errors.QueryCanceled)
    assert_holds_nothing(db)
    assert mapped_kilobytes(db) < mapped + 2048


@each_fit
def test_terminate(db, other, endless, interrupt):
    assert isinstance(interrupt(endless, "terminate"), errors.OperationalError)
    wait_for(lambda: has_ended(db.pid), PROMPTLY)
    assert f"[{db.pid}] FATAL:  terminating connection due to administrator command" in server_log()
    assert_holds_nothing(other)  # a crash would have ended this connection too


@each_fit
def test_a_caught_cancel_frees_the_fit_within_its_transaction(db, endless, interrupt):
    db.rows("BEGIN")
    block = f"""DO $$ BEGIN EXECUTE $q${endless}$q$; RAISE 'it was not cancelled';
                EXCEPTION WHEN query_canceled THEN END $$"""
    assert interrupt(block, "cancel") is None
    assert_holds_nothing(db)


@pytest.mark.parametrize("name", ["iterating", "gathering"])
def test_statement_timeout(db, endless):
    db.set({"statement_timeout": "600ms", "jit": "off"})
    began = time.monotonic()
    with pytest.raises(errors.QueryCanceled):
        db.rows(endless)
    assert time.monotonic() - began < 0.6 + PROMPTLY
    assert_holds_nothing(db)
