"""Models with given centers and sizes, for the tests of maps and trees."""

import json
import time

import numpy as np
import pytest
from psycopg import errors

from support import PROMPTLY, assert_holds_nothing

SCIPY_METRICS = {"euclidean": "euclidean", "cosine": "cosine", "pearson": "correlation"}
SETTINGS = [
    {"ringkm.threads": 1, "ringkm.simd": "portable"},
    {"ringkm.threads": 3, "ringkm.simd": "avx2"},
    {"ringkm.threads": 7, "ringkm.memory_limit": "64kB"},
]


def store(db, centers, metric="euclidean", sizes=None, table="drawn"):
    """A threshold model, whose centers keep their lengths. Sizes are 20 unless given."""
    sizes = [20] * len(centers) if sizes is None else np.asarray(sizes).tolist()
    empty = "SELECT ringkm_from_centers(%s::float8[], %s::jsonb, 0.1)::json"
    model = db.value(empty, np.asarray(centers, float).tolist(), json.dumps({"metric": metric}))
    for cluster, size in zip(model["centers"], sizes, strict=True):
        cluster.update(size=size, weight=size)
    model["rows"] = sum(sizes)
    db.store_model(table, "SELECT %s::ringkm_model", json.dumps(model))


def store_random(db, count, dims):
    """Made in the server, which is quicker for very many."""
    center = f"ARRAY(SELECT random() + 0 * i FROM generate_series(1, {dims}))"
    centers = f"SELECT array_agg({center}) FROM generate_series(1, {count}) i"
    db.store_model("drawn", f"SELECT ringkm_from_centers(({centers}))")


def assert_repeatable(db, query):
    expected = db.rows(query)
    for settings in SETTINGS:
        with db.using(settings):
            assert db.rows(query) == expected, settings


def assert_cancellable(db, query):
    db.set({"ringkm.threads": 3, "ringkm.simd": "portable"})
    for milliseconds in (30, 150, 400):
        began = time.monotonic()
        with db.using({"statement_timeout": milliseconds}), pytest.raises(errors.QueryCanceled):
            db.rows(query)
        assert time.monotonic() - began < milliseconds / 1000 + PROMPTLY
        assert_holds_nothing(db)


def assert_suggests_min_size(db, query, error):
    with pytest.raises(error) as raised:
        db.rows(query)
    assert "min_size" in raised.value.diag.message_hint
