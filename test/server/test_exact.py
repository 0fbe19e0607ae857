"""Promises 1 and 2: fits agree with plain Lloyd iterations, and all ways to label agree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from agreement import assert_labels_agree, assert_scores_agree
from database import literal, row_weights
from reference import lloyd, prepare
from support import each, each_kind, generate

ITERATIONS = 6
SPACES = [
    {},
    {"metric": "cosine"},
    {"metric": "pearson"},
    {"transform": "sqrt"},
    {"transform": "log1p"},
    {"metric": "pearson", "transform": "sqrt"},
    {"metric": "cosine", "transform": "log1p"},
    {"unit_length": True},
    {"unit_length": True, "split_at": 25, "transform": "sqrt"},
    {"unit_length": True, "split_at": 25, "metric": "pearson"},
    {"standardize": True},
    {"standardize": True, "transform": "log1p"},
]
each_space = each("space", SPACES)


def assert_refines_like_lloyd(db, x, k, space, weighted=False, start=None):
    db.load("t", [x], float8=x.dtype == np.float64, weighted=weighted)
    rows, weights = prepare(x, space), row_weights(len(x)) if weighted else np.ones(len(x))
    weight = ", w" if weighted else ""
    if space.get("standardize"):
        # Only a fit gives a model its standard deviations.
        seeding = literal(space | {"init": "kmeans++", "max_iter": 0})
        db.store_model("start", f"SELECT ringkm_cluster(v, {k}, {seeding}{weight}) FROM t")
    else:
        db.store_centers("start", rows[:k] if start is None else start, space)
    expected = lloyd(rows, db.centers("start"), ITERATIONS, space, weights)

    options = literal({"max_iter": ITERATIONS, "tolerance": 0})
    db.store_model("fit", f"SELECT ringkm_refine(v, model, {options}{weight}) FROM t, start")

    labels, distances = db.column(
        "SELECT ARRAY[ringkm_assign(v, model), ringkm_distance(v, model)] FROM t, fit ORDER BY id"
    ).T
    sizes, totals, radii = db.column(
        "SELECT ARRAY[size, weight, radius] FROM fit, ringkm_centers(model) ORDER BY cluster"
    ).T
    rounding = 1e-12 * np.abs(rows).max()
    assert_array_equal(labels, expected.labels)
    assert_allclose(distances, expected.distances, rtol=1e-9, atol=rounding)
    assert_allclose(db.centers("fit"), expected.centers, rtol=0, atol=rounding)
    assert_array_equal(sizes, np.bincount(expected.labels - 1, minlength=k))
    assert_allclose(totals, np.bincount(expected.labels - 1, weights, k), rtol=1e-12)
    assert_array_equal(radii, [distances[labels == n].max(initial=0) for n in range(1, k + 1)])
    assert_allclose(db.value("SELECT cost FROM fit, ringkm_info(model)"), expected.cost, rtol=1e-9)


@each_space
@each_kind
@pytest.mark.parametrize("weighted", [False, True], ids=["unweighted", "weighted"])
def test_refine_in_each_space(db, space, kind, weighted):
    assert_refines_like_lloyd(db, generate(kind, 2500, 60), 20, space, weighted)


@each_kind
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson"])
@pytest.mark.parametrize(
    ("rows", "dims", "k"),
    [(30, 5, 1), (20_000, 3, 2), (6000, 7, 700), (4000, 130, 300), (1000, 1500, 5)],
)
def test_refine_in_each_shape(db, kind, metric, rows, dims, k):
    assert_refines_like_lloyd(db, generate(kind, rows, dims), k, {"metric": metric})


@pytest.mark.parametrize("dims", [4, 100])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e5), (1e-60, 0), (1e60, 0)])
def test_refine_beyond_float32(db, dims, scale, offset):
    x = scale * np.random.default_rng(dims).standard_normal((3000, dims)) + offset
    assert_refines_like_lloyd(db, x, 40, {})


@each_kind
def test_empty_clusters_take_the_farthest_rows(db, kind):
    x = generate(kind, 3000, 40)
    start = x[:10].astype(float)
    start[[2, 7, 8]] += 1e6
    assert_refines_like_lloyd(db, x, 10, {}, start=start)


@each_space
@each_kind
def test_every_way_to_label_agrees(db, space, kind):
    db.load("t", [generate(kind, 1500, 60)])
    db.rows("INSERT INTO t SELECT id + 1500, v FROM t WHERE id % 5 = 0 UNION ALL SELECT 0, NULL")
    arguments = f"9, {literal(space | {'max_iter': 4})}"
    db.store_model("fit", f"SELECT ringkm_cluster(v, {arguments}) FROM t")
    assert_labels_agree(db, "ringkm_label", "ringkm_cluster_rows", arguments)


@each_kind
@pytest.mark.parametrize(("dims", "k"), [(3, 2), (60, 25)])
def test_score_agrees_with_scikit_learn(db, kind, dims, k):
    x = generate(kind, 3000, dims).astype(float)
    db.load("t", [x])
    db.store_centers("fit", x[:k] + 0.01, {})
    assert_scores_agree(db, x)


@pytest.mark.parametrize(
    "call", ["ringkm_cluster(v, 5, {}) FROM t", "ringkm_cluster_distributed('t', 'v', 5, {})"]
)
@pytest.mark.parametrize("directions", [1, 3])
@each("options", [{"metric": "cosine"}, {"metric": "pearson"}, {"unit_length": True}])
def test_rows_that_differ_only_in_scale_share_a_cluster(db, call, directions, options):
    """There are more rows than seeding looks at."""
    db.rows(f"""CREATE TABLE t AS
        SELECT ARRAY[i, 2 * i, (3 + i % {directions}) * i]::real[] AS v
        FROM generate_series(1, 60000) i""")
    db.rows(f"CREATE TABLE fit (model) AS SELECT {call.format(literal(options))}")
    sizes = db.column("SELECT size FROM fit, ringkm_centers(model)")
    assert list(sizes) == [60000 // directions] * directions


@pytest.mark.parametrize("element", ["real", "float8", "numeric"])
@pytest.mark.parametrize(("dims", "k"), [(1, 5), (3, 64), (2, 65), (3, 200), (40, 130)])
def test_one_row_at_a_time_with_ties(db, element, dims, k):
    """Small whole numbers tie often and exactly. Short arrays lie unaligned in their tuples."""
    rng = np.random.default_rng([dims, k])
    x = rng.integers(-3, 4, (150, dims)) * (rng.random((150, dims)) < rng.random((150, 1))) * -1.0
    centers = rng.integers(-3, 4, (k, dims)).astype(float)
    db.load("loaded", [x], float8=True)
    db.rows(f"CREATE TABLE t AS SELECT id, v::{element}[] FROM loaded")
    db.store_centers("fit", centers, {})
    distances = np.sqrt(((x[:, None] - centers) ** 2).sum(axis=2))
    ranking = np.argsort(distances, axis=1, kind="stable") + 1

    def each_row(expression):
        return db.column(f"SELECT {expression} FROM t, fit ORDER BY id")

    assert_array_equal(each_row("ringkm_assign(v, model)"), ranking[:, 0])
    assert_array_equal(each_row("ringkm_distance(v, model)"), distances.min(axis=1))
    for n in (3, k):
        nearest = each_row(f"ARRAY(SELECT cluster FROM ringkm_nearest(v, model, {n}))")
        assert_array_equal(nearest, ranking[:, :n])
