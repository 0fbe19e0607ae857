"""Long fits, and ways to wait for them to get somewhere."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from psycopg.rows import dict_row

from database import literal
from support import connected, generate, wait_for

ROWS = 20_000
ENDLESS = literal({"restarts": 1000, "init": "kmeans++"})
# Of 40 clusters, from no table. It gives whether it converged.
ENDLESS_FIT = (
    f"SELECT (ringkm_info(ringkm_cluster(ARRAY[sin(i), cos(3 * i)], 40, {ENDLESS}))).converged"
    " FROM generate_series(1, 50000) i"
)
# Under these, a gate holds the rows of a fit after the 100th, until the test opens it.
GATE = "SELECT pg_advisory_lock(7)"
OPEN_GATE = "SELECT pg_advisory_unlock(7)"
GATED = (
    "(SELECT * FROM public.watched"
    " WHERE CASE WHEN id = 101 THEN pg_advisory_xact_lock_shared(7)::text = '' ELSE true END) t"
)


@contextmanager
def tables():
    """watched has clusters. In lonely, a few tight ones lie among rows that match no other."""
    rng = np.random.default_rng(0)
    lonely = rng.random((40_000, 48))
    lonely[::4] = rng.choice(rng.random((20, 48)), 10_000) + 0.001 * rng.random((10_000, 48))
    with connected() as db:
        db.load("watched", [generate("dense", ROWS, 16)])
        db.load("lonely", [lonely])
        db.rows("GRANT SELECT ON watched TO PUBLIC")
        yield
        db.rows("DROP TABLE watched, lonely")


def progress(watcher, db):
    cursor = watcher.connection.cursor(row_factory=dict_row)
    return cursor.execute("SELECT * FROM ringkm_progress WHERE pid = %s", [db.pid]).fetchone()


def await_row(watcher, db, condition=lambda row: True):
    return wait_for(lambda: (row := progress(watcher, db)) and condition(row) and row)


def await_peek(watcher, db):
    """The model as JSON, after a round trip through its text."""
    query = "SELECT ringkm_peek(%s)::text::ringkm_model::text"
    return json.loads(wait_for(lambda: watcher.value(query, db.pid)))


def finish(watcher, db):
    return watcher.value("SELECT ringkm_finish(%s)", db.pid)


@contextmanager
def running(db, query):
    """A fit that is still going at the end is cancelled."""
    db.set({"statement_timeout": "40s", "jit": "off", "max_parallel_workers_per_gather": 0})
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(db.rows, query)
        try:
            yield future
        finally:
            if not future.done():
                db.connection.cancel()
