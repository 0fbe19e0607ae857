"""Values so small that their squares could underflow, before or after a transform."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from database import literal

# Three groups, whose order and gaps any of the transforms keeps.
X = np.array([0, 1, 100, 101, 104, 400, 401, 402, 407])
SIZES = [2, 3, 4]
TRANSFORMS = {"none": lambda x: x, "sqrt": np.sqrt, "log1p": np.log1p}
UNITS = [5e-324, 1e-310, 1e-250, 1e-202, 1e-200, 1e-170, 1e-104, 1e-101]
each_transform = pytest.mark.parametrize("transform", TRANSFORMS)


def load(db, values):
    db.rows("DROP TABLE IF EXISTS t")
    db.load("t", [np.array(values, float)[:, None]], float8=True)


def sizes(db, fit):
    query = f"SELECT size FROM (SELECT {fit}) f (model), ringkm_centers(model) ORDER BY size"
    return db.column(query).tolist()


@each_transform
def test_all_lie_within_an_ordinary_threshold(db, transform):
    for unit in UNITS:
        load(db, [unit, 2 * unit, 0])
        for method in ("sequential", "rounds"):
            options = literal({"metric": "euclidean", "transform": transform, "method": method})
            assert sizes(db, f"ringkm_incremental(v, 1, {options}) FROM t") == [3]


@each_transform
def test_every_fit_finds_the_groups(db, transform):
    options = literal({"metric": "euclidean", "transform": transform})
    start = "(SELECT model FROM fit)"
    for unit in UNITS:
        load(db, X * unit)
        threshold = TRANSFORMS[transform](20 * unit)
        db.store_model("fit", f"SELECT ringkm_cluster(v, 3, {options}) FROM t")
        for fit in (
            start,
            f"ringkm_refine(v, {start}) FROM t",
            f"ringkm_step(v, {start}) FROM t",
            f"ringkm_cluster_distributed('t', 'v', 3, {options})",
            f"ringkm_incremental(v, {threshold}, {options}) FROM t",
        ):
            assert sizes(db, fit) == SIZES
        low = f"SELECT ringkm_incremental(v, {threshold}, {options}) FROM t WHERE id < 3"
        assert sizes(db, f"ringkm_extend(v, ({low})) FROM t WHERE id >= 3") == SIZES


@each_transform
@pytest.mark.parametrize("others", [[], [1e-120], [1.0]])
def test_a_label_does_not_depend_on_the_other_rows(db, transform, others):
    for unit in UNITS:
        load(db, [*X * unit, *others])
        prepared = TRANSFORMS[transform](np.array([*X * unit, *others]))
        centers = prepared[[0, 2, 5]]
        db.store_centers("fit", centers[:, None], {"transform": transform})
        gaps = np.abs(prepared[:, None] - centers)
        for query in (
            "SELECT ringkm_assign(v, model), ringkm_distance(v, model) FROM t, fit ORDER BY id",
            "SELECT cluster, distance FROM fit, ringkm_assign_rows('TABLE t', model) ORDER BY id",
        ):
            labels, distances = np.array(db.rows(query)).T
            assert_array_equal(labels, gaps.argmin(axis=1) + 1)
            assert_allclose(distances, gaps.min(axis=1), rtol=1e-12)


@each_transform
def test_tiny_rows_and_ordinary_centers(db, transform):
    db.store_centers("fit", np.array([[2.0], [1.0]]), {"transform": transform})
    for unit in UNITS:
        load(db, X * unit)
        assert db.rows("SELECT DISTINCT ringkm_assign(v, model) FROM t, fit") == [(2,)]
        assert db.value("SELECT (ringkm_score(v, model)).cost FROM t, fit") == len(X)


def test_rows_whose_roots_are_not_tiny_and_a_center_that_is(db):
    db.store_centers("fit", np.zeros((1, 1)), {"transform": "sqrt"})
    load(db, [1e-102, 0])
    for fit in ("ringkm_refine", "ringkm_step"):
        centers = f"(SELECT {fit}(v, model) FROM t, fit) f (model), ringkm_centers(model)"
        assert db.value(f"SELECT center[1] FROM {centers}") == np.sqrt(1e-102) / 2
    assert db.value("SELECT max(ringkm_distance(v, model)) FROM t, fit") == np.sqrt(1e-102)
