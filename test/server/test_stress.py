"""Promise 4 under load: many fits at once under random cancels, and the death of the postmaster.

STRESS_SECONDS lengthens the first.
"""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from psycopg import errors

from database import MB, Database
from support import assert_holds_nothing, generate, own_server, temporary_files, wait_for

CONNECTIONS = 8
FITS = [
    "SELECT ringkm_cluster(v, 12)::text FROM scratch.t",
    "SELECT ringkm_cluster(v, 3)::text FROM scratch.t GROUP BY id % 7 ORDER BY id % 7",
    "SELECT ringkm_label(v, 5) OVER () FROM scratch.t ORDER BY id",
    "SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM scratch.t', 5) ORDER BY id",
    "SELECT ringkm_incremental(v, 0.6)::text FROM scratch.t",
    'SELECT ringkm_incremental(v, 0.7, \'{"method": "rounds"}\')::text FROM scratch.t',
]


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


def test_fits_at_once_under_random_cancels(db):
    db.load("t", [generate("dense", 3000, 40)])
    expected = {query: db.rows(query) for query in FITS}
    fitters = [Database() for _ in range(CONNECTIONS)]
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
        fitter.connection.close()


def has_ended(pid):
    """With the postmaster gone, nobody may be there to reap it."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    return True


@pytest.mark.parametrize(
    "fit",
    ["ringkm_cluster(v, 300, '{\"restarts\": 1000}')", "ringkm_incremental(v, 1e-6)"],
    ids=["k-means", "threshold"],
)
def test_postmaster_death(server_directory, fit):
    with own_server(server_directory) as host:
        db = Database(host=host)
        db.rows("CREATE EXTENSION ringkm")
        db.load("t", [generate("dense", 150_000, 30)])
        db.set({"ringkm.max_threads": 3, "ringkm.threads": 3, "ringkm.memory_limit": "12MB"})
        db.set({"ringkm.simd": "portable", "max_parallel_workers_per_gather": 0})
        data = server_directory / "data"
        postmaster = int((data / "postmaster.pid").read_text().split()[0])

        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(db.rows, f"SELECT {fit} FROM t")
            wait_for(lambda: db.process_status("Threads") > 1)
            assert temporary_files(data)
            os.kill(postmaster, signal.SIGKILL)
            with pytest.raises(errors.OperationalError):
                running.result(timeout=2)
        wait_for(lambda: has_ended(db.pid), 2)
        assert temporary_files(data) == []
