"""ringkm_from_centers refuses centers that no mean of prepared rows could be, and only those."""

import json

import numpy as np
import psycopg
import pytest

import reference
from support import each, generate

SQRT, LOG1P, UNIT = {"transform": "sqrt"}, {"transform": "log1p"}, {"unit_length": True}
SPLIT = UNIT | {"split_at": 2}
COSINE, PEARSON = {"metric": "cosine"}, {"metric": "pearson"}


def build(db, centers, options, threshold=None):
    query = "SELECT ringkm_from_centers(%s::float8[], %s::jsonb, %s::float8)"
    db.store_model("fit", query, np.array(centers, float).tolist(), json.dumps(options), threshold)


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize(
    ("centers", "options", "message"),
    [
        ([[900, 100], [1, 9]], SQRT | UNIT, "center 1 has length 905.5"),
        ([[0.6, 0.8], [1, 1]], UNIT, "center 2 has length 1.414"),
        ([[1.01, 0]], UNIT, "center 1 has length 1.01"),
        ([[900, 100]], SQRT | UNIT | COSINE, "center 1 has length"),
        ([[9, 1, 4]], LOG1P | UNIT | PEARSON, "center 1 has length"),
        ([[0.8, 0.8, 0, 0]], SPLIT, "the first part of center 1 has length 1.13"),
        ([[0.6, 0.8, 3, 4]], SPLIT | COSINE, "the second part of center 1 has length 5"),
        ([[1, 2], [3, -0.5]], SQRT, "element 2 of center 2 is -0.5"),
        ([[-0.6, 0.8]], SQRT | UNIT, "element 1 of center 1 is -0.6"),
        ([[-3, 4]], SQRT | COSINE, "element 1 of center 1 is -3"),
        ([[1, 1e60]], SQRT, "element 2 of center 1 is 1e.60"),
        ([[900, 100]], LOG1P, "element 1 of center 1 is 900"),
        ([[1, -40]], LOG1P, "element 2 of center 1 is -40"),
        ([[900, 100, 1]], LOG1P | PEARSON, "element 1 of center 1 is 900"),
    ],
)
def test_impossible_centers(db, centers, options, message, threshold):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message) as error:
        build(db, centers, {"metric": "euclidean"} | options, threshold)
    assert "To use rows as centers, first" in error.value.diag.message_hint


@pytest.mark.parametrize(
    ("centers", "options"),
    [
        ([[0.71, 0.71], [1, 0.3], [0, 0]], UNIT),
        ([[0.6, 0.6, 0.6]], SQRT | UNIT),
        ([[0.6, 0.8, -0.8, 0.6]], SPLIT),
        ([[-1e-17, 4], [9, 0]], SQRT),
        ([[-36.7, 230.3]], LOG1P),
        ([[900, 100], [1, 9]], UNIT | COSINE),
        ([[-1, 0, 1]], SQRT | PEARSON),
    ],
)
def test_possible_centers(db, centers, options):
    build(db, centers, options)
    assert db.centers("fit") == pytest.approx(reference.oriented(np.array(centers), options))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson"])
@each("space", [SQRT, LOG1P, SQRT | UNIT, LOG1P | SPLIT])
def test_fitted_centers_can_be_rounded_and_given_back(db, space, metric):
    """With a cluster for each row, the centers are as long as centers can be."""
    options = space | {"metric": metric}
    db.load("t", [generate("sparse", 40, 30)])
    for fit in ("ringkm_cluster(v, 40, %s::jsonb)", "ringkm_incremental(v, 1e-6, %s::jsonb)"):
        db.store_model("fitted", f"SELECT {fit} FROM t", json.dumps(options))
        centers = db.centers("fitted")
        for rounded in (centers.astype(np.float32), centers.astype(np.float16), centers.round(2)):
            build(db, rounded, options)
            assert db.centers("fit").shape == centers.shape


def test_a_stored_model_opens_whatever_its_centers(db):
    build(db, [[900, 100], [1, 9]], {})
    model = db.value("SELECT model::json FROM fit")
    model["options"] |= SQRT | UNIT
    db.store_model("fit", "SELECT ringkm_keep(%s::ringkm_model, '{1,2}')", json.dumps(model))
    assert db.centers("fit").tolist() == [[900, 100], [1, 9]]
    assert db.value("SELECT ringkm_assign('{1,9}', model) FROM fit") == 2
