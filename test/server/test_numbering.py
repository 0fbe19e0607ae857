"""A cluster that loses its rows is refilled under a new number."""

import json

import numpy as np
import pytest
from psycopg import errors

from agreement import assert_sizes_are_counts
from database import literal

CENTERS = "SELECT cluster, center FROM {}, ringkm_centers(model)"


@pytest.fixture
def vanished(db):
    """The model start has a third cluster, at 100, that the rows of t lack."""
    db.load("old", [np.array([[0.0], [0], [1], [1], [10], [10], [10], [100]])])
    db.store_model("start", "SELECT ringkm_cluster(v, 3) FROM old")
    assert db.rows(CENTERS.format("start")) == [(1, [0.5]), (2, [10]), (3, [100])]
    db.load("t", [np.repeat([[0.0], [1], [10]], 3, axis=0)])


@pytest.mark.usefixtures("vanished")
@pytest.mark.parametrize(
    "fit",
    [
        "ringkm_refine(v, model) FROM t, start",
        "ringkm_step(v, model) FROM t, start",
        "ringkm_combine(m) FROM (SELECT ringkm_step(v, model) FROM t, start GROUP BY id % 2) s (m)",
    ],
)
def test_its_number_goes_to_no_other_rows(db, fit):
    db.store_model("fit", f"SELECT {fit}")
    centers = dict(db.rows(CENTERS.format("fit")))
    assert list(centers) == [1, 2, 4]
    assert centers[2] == [10]
    assert centers[4] in ([0], [1])


@pytest.mark.usefixtures("vanished")
def test_a_cluster_that_cannot_be_filled_keeps_its_number_until_it_is(db):
    db.store_model("fit", "SELECT ringkm_refine(v, model) FROM t, start WHERE id > 6")
    assert db.rows(CENTERS.format("fit")) == [(1, [0.5]), (2, [10]), (3, [100])]
    db.rows("UPDATE fit SET model = (SELECT ringkm_refine(v, model) FROM t)")
    assert db.column("SELECT cluster FROM fit, ringkm_centers(model)").tolist() == [1, 2, 4]


@pytest.mark.usefixtures("vanished")
def test_given_centers_keep_their_numbers_for_their_first_rows(db):
    given = "ringkm_from_centers('{{100},{0.5},{10}}')"
    db.store_model("fit", f"SELECT ringkm_refine(v, {given}) FROM t")
    sizes = db.rows("SELECT cluster, size FROM fit, ringkm_centers(model)")
    assert sizes == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.usefixtures("vanished")
def test_numbers_can_run_out(db):
    model = db.value("SELECT model::json FROM start")
    model["centers"][-1]["cluster"] = 2**31 - 1
    with pytest.raises(errors.ProgramLimitExceeded, match="needs a new number"):
        db.rows("SELECT ringkm_refine(v, %s::ringkm_model) FROM t", json.dumps(model))


@pytest.mark.parametrize("seed", range(20))
def test_steps_number_as_refining_does(db, seed):
    """Whole numbers make ties, which go to the lower of the new numbers."""
    rng = np.random.default_rng(seed)
    db.load("old", [rng.integers(-20, 30, (40, 2))])
    db.load("t", [rng.integers(0, 6, (60, 2))])
    db.store_model("stepped", "SELECT ringkm_cluster(v, 12) FROM old")
    options = literal({"max_iter": 4, "tolerance": 0})
    db.store_model("fit", f"SELECT ringkm_refine(v, model, {options}) FROM t, stepped")
    for _ in range(4):
        db.rows("UPDATE stepped SET model = (SELECT ringkm_step(v, model) FROM t)")
    assert db.rows(CENTERS.format("fit")) == db.rows(CENTERS.format("stepped"))
    assert db.value("SELECT max(cluster) FROM fit, ringkm_centers(model)") > 12
    assert_sizes_are_counts(db)
