"""Promise 4 under load: many fits at once under random cancels, and the death of the postmaster.

STRESS_SECONDS lengthens the first.
"""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg import errors

from database import MB
from servers import own_server
from support import (
    FITS,
    PROMPTLY,
    assert_holds_nothing,
    generate,
    has_ended,
    temporary_files,
    wait_for,
)
from watching import running

CONNECTIONS = 8


def fit_until(deadline, db, expected, seed):
    """Returns how many fits ended and how many were cancelled."""
    choose = random.Random(seed).choice
    ended = cancelled = 0
    while time.monotonic() < deadline:
        query = choose(FITS)
        threads, memory = choose([1, 2, 5]), choose(["256kB", "1GB"])
        try:
            db.set({"ringkm.max_threads": 5, "ringkm.threads": threads})
            db.set({"ringkm.memory_limit": memory})
            assert db.rows(query) == expected[query]
            ended += 1
        except errors.QueryCanceled:
            cancelled += 1
    return ended, cancelled


def test_fits_at_once_under_random_cancels(db, connect):
    db.load("t", [generate("dense", 3000, 40)])
    expected = {query: db.rows(query) for query in FITS}
    fitters = [connect() for _ in range(CONNECTIONS)]
    deadline = time.monotonic() + float(os.environ.get("STRESS_SECONDS", 5))
    rng = random.Random(0)

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        runs = [pool.submit(fit_until, deadline, f, expected, n) for n, f in enumerate(fitters)]
        while time.monotonic() < deadline:
            db.rows("SELECT pg_cancel_backend(%s)", rng.choice(fitters).pid)
            time.sleep(rng.expovariate(20))
        ended, cancelled = map(sum, zip(*(run.result() for run in runs), strict=True))

    print(f"{ended} fits ended and {cancelled} were cancelled")
    assert ended > 0
    assert cancelled > 0
    for fitter in fitters:
        assert_holds_nothing(fitter)
        assert fitter.private_memory() < 48 * MB


@pytest.mark.parametrize(
    "fit",
    ["ringkm_cluster(v, 300, '{\"restarts\": 1000}')", "ringkm_incremental(v, 1e-6)"],
    ids=["k-means", "threshold"],
)
def test_postmaster_death(fit):
    with own_server() as server, server.connected() as db:
        db.rows("CREATE EXTENSION ringkm")
        db.load("t", [generate("dense", 150_000, 30)])
        db.set({"ringkm.max_threads": 3, "ringkm.threads": 3, "ringkm.memory_limit": "12MB"})
        db.set({"ringkm.simd": "portable"})
        postmaster = int((server.data / "postmaster.pid").read_text().split()[0])

        with running(db, f"SELECT {fit} FROM t") as statement:
            wait_for(lambda: db.process_status("Threads") > 1 and temporary_files(server.data))
            os.kill(postmaster, signal.SIGKILL)
            assert isinstance(statement.exception(timeout=PROMPTLY), errors.OperationalError)
        wait_for(lambda: has_ended(db.pid), PROMPTLY)
        assert temporary_files(server.data) == []
