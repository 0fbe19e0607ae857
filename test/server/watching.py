"""Long fits, and ways to wait for them to get somewhere."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from psycopg.rows import dict_row

from database import Database, literal
from support import generate, wait_for

ROWS = 20_000
ENDLESS = literal({"restarts": 1000, "init": "kmeans++"})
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
    database = Database()
    rng = np.random.default_rng(0)
    lonely = rng.random((40_000, 48))
    lonely[::4] = rng.choice(rng.random((20, 48)), 10_000) + 0.001 * rng.random((10_000, 48))
    database.load("watched", [generate("dense", ROWS, 16)])
    database.load("lonely", [lonely])
    database.rows("GRANT SELECT ON watched TO PUBLIC")
    yield
    database.rows("DROP TABLE watched, lonely")
    database.connection.close()


def progress(watcher, db):
    cursor = watcher.connection.cursor(row_factory=dict_row)
    return cursor.execute("SELECT * FROM ringkm_progress WHERE pid = %s", [db.pid]).fetchone()


def await_row(watcher, db, condition=lambda row: True):
    seen = []
    wait_for(lambda: (row := progress(watcher, db)) and condition(row) and not seen.append(row))
    return seen[0]


def await_peek(watcher, db):
    """The model as JSON, after a round trip through its text."""
    seen = []
    query = "SELECT ringkm_peek(%s)::text::ringkm_model::text"
    wait_for(lambda: (text := watcher.value(query, db.pid)) and not seen.append(text))
    return json.loads(seen[0])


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
