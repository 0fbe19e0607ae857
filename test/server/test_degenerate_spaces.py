"""A fit is refused if its metric or threshold would make unlike rows alike, whatever the rows."""

import json
import re

import numpy as np
import pytest
from psycopg.errors import InvalidParameterValue

from database import literal

BY_THRESHOLD = [
    "SELECT ringkm_incremental(v, {threshold}, {options}) FROM t",
    "SELECT ringkm_incremental_label(v, {threshold}, {options}) OVER () FROM t",
    "SELECT * FROM ringkm_incremental_rows('SELECT id, v FROM t', {threshold}, {options})",
    "SELECT ringkm_from_centers(array_agg(v), {options}, {threshold}) FROM t",
]
BY_K = [
    "SELECT ringkm_cluster(v, 2, {options}) FROM t",
    "SELECT ringkm_label(v, 2, {options}) OVER () FROM t",
    "SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM t', 2, {options})",
    "SELECT ringkm_cluster_distributed('t', 'v', 2, {options})",
    "SELECT ringkm_from_centers(array_agg(v), {options}) FROM t",
]
UNIT = {"metric": "euclidean", "unit_length": True}


def load(db, dims):
    db.rows("DROP TABLE IF EXISTS t")
    db.load("t", [np.random.default_rng(0).uniform(-0.5, 0.5, (9, dims))])


def test_paris_is_not_new_york(db):
    cities = "(VALUES (48.86, 2.35), (40.71, -74.01)) cities (lat, lon)"
    with pytest.raises(InvalidParameterValue, match="always 1 or -1") as error:
        db.rows(f"SELECT ringkm_incremental(ROW(lat, lon), 0.5) FROM {cities}")
    assert re.findall(r"'(\w+)'", error.value.diag.message_hint) == ["euclidean", "cosine"]


@pytest.mark.parametrize(
    ("options", "too_few", "enough"),
    [
        ({"metric": "pearson"}, 2, 3),
        ({"metric": "pearson"}, 1, 3),
        ({"metric": "cosine"}, 1, 2),
        (UNIT, 1, 2),
        (UNIT | {"split_at": 1}, 2, 3),
        (UNIT | {"split_at": 1, "metric": "cosine"}, 2, 3),
    ],
)
def test_too_few_elements(db, options, too_few, enough):
    calls = [call.format(threshold=0.5, options=literal(options)) for call in BY_THRESHOLD + BY_K]
    load(db, too_few)
    for call in calls:
        with pytest.raises(InvalidParameterValue, match=f"least {enough} elements, not {too_few}"):
            db.rows(call)
    load(db, enough)
    assert all(
        db.value(f"SELECT count(*) FROM ({call}) c (x) WHERE x IS NOT NULL") for call in calls
    )


@pytest.mark.parametrize(
    ("options", "largest"),
    [
        ({}, 2),
        ({"metric": "cosine"}, 2),
        ({"method": "rounds"}, 2),
        (UNIT, 2),
        (UNIT | {"split_at": 2}, 8**0.5),
    ],
)
def test_threshold_beyond_every_distance(db, options, largest):
    load(db, 4)
    for call in BY_THRESHOLD:
        assert db.rows(call.format(threshold=largest, options=literal(options)))
        with pytest.raises(InvalidParameterValue, match="threshold must be at most 2"):
            db.rows(call.format(threshold=largest + 0.001, options=literal(options)))


@pytest.mark.parametrize(
    ("center", "threshold", "refits"),
    [
        ([1, 0], 0.5, ["ringkm_extend"]),
        ([1, 0, 0], 50, ["ringkm_extend"]),
        ([0.5**0.5, -(0.5**0.5)], None, ["ringkm_refine", "ringkm_step"]),
    ],
)
def test_a_stored_model_labels_rows_but_is_not_refitted(db, center, threshold, refits):
    db.store_centers("fit", np.array([center], float), {})
    model = db.value("SELECT model::json FROM fit") | {
        "method": "sequential" if threshold else "kmeans",
        "metric": "pearson",
        "options": {"metric": "pearson"},
        "threshold": threshold,
    }
    db.store_model("fit", "SELECT %s::ringkm_model", json.dumps(model))
    db.load("t", [np.array([center]) * 3 + 7])

    assert db.rows("SELECT ringkm_assign(v, ringkm_keep(model, '{1}')) FROM t, fit") == [(1,)]
    assert db.value("SELECT cluster FROM fit, ringkm_assign_rows('TABLE t', model)") == 1
    assert db.value("SELECT (ringkm_score(v, model)).rows FROM t, fit") == 1
    if threshold:
        assert db.value("SELECT (ringkm_info(ringkm_refine(v, model))).rows FROM t, fit") == 1
    for refit in refits:
        with pytest.raises(InvalidParameterValue, match='metric "pearson"'):
            db.rows(f"SELECT {refit}(v, model) FROM t, fit")
