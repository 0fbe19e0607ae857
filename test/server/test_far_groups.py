"""Small, far groups get centers of their own, though the sample for seeding may miss them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from agreement import assert_labels_agree, assert_sizes_are_counts
from database import literal
from support import each

FITS = {
    "local": "(SELECT ringkm_cluster(v, {k}, {options}) FROM t)",
    "distributed": "ringkm_cluster_distributed('t', 'v', {k}, {options})",
}
each_fit = pytest.mark.parametrize("fit", FITS)


def costs(db, fit, k, seeds, options=None):
    """Of the fit under each seed. Each must say that it has converged."""
    call = FITS[fit].format(k=k, options=f"{literal(options or {})} || ringkm_options(seed => s)")
    found = db.rows(
        f"SELECT cost, converged FROM generate_series(0, {seeds - 1}) s, ringkm_info({call})"
    )
    assert all(converged for _, converged in found)
    return np.array([cost for cost, _ in found])


def plant(rng, centers, sizes):
    """Returns Gaussian groups of unit spread, and their cost."""
    groups = [c + rng.standard_normal((n, len(c))) for c, n in zip(centers, sizes, strict=True)]
    return np.vstack(groups), sum(len(group) * group.var(axis=0).sum() for group in groups)


def random_groups(number):
    """From 1 to 50,000 rows each, and from barely worth a center to a million times as far."""
    rng = np.random.default_rng(number)
    dims, k = rng.choice([1, 2, 3, 8]), rng.integers(3, 14)
    crowds = rng.integers(1, 1 + k // 2)
    sizes = np.r_[rng.uniform(40e3, 50e3, crowds) / crowds, 10 ** rng.uniform(0, 3, k - crowds)]
    sizes = sizes.astype(int)
    # Splitting a crowd gains under one for each of its rows, so merging any two groups costs more.
    gaps = np.maximum(30, np.sqrt(4 * sizes.max() / np.minimum.outer(sizes, sizes)))
    centers = np.zeros((1, dims))
    while (n := len(centers)) < k:
        step = rng.standard_normal(dims)
        step *= gaps[n].max() * 10 ** (6 * rng.random() ** 3) / np.linalg.norm(step)
        center = rng.choice(centers) + step
        if (np.linalg.norm(centers - center, axis=1) >= gaps[n, :n]).all():
            centers = np.vstack([centers, center])
    return *plant(rng, centers, sizes), k


@each_fit
@pytest.mark.parametrize("number", range(12))
def test_planted_groups_of_any_size_and_distance_are_found(db, fit, number):
    x, planted, k = random_groups(number)
    db.load("t", [x], float8=True)
    assert_allclose(costs(db, fit, k, 2), planted, rtol=1e-6)


@each_fit
@each("options", [{"init": "kmeans++"}, {"init": "random"}, {"restarts": 2}])
def test_whatever_the_start(db, fit, options):
    x, planted, k = random_groups(100)
    db.load("t", [x], float8=True)
    assert_allclose(costs(db, fit, k, 2, options), planted, rtol=1e-6)


@each_fit
def test_an_outlier_does_not_hide_a_lesser_one(db, fit):
    i = np.arange(1, 30_001)
    db.load("t", [np.r_[10 * (i % 3) + i % 101 / 100, 5000, 999_999][:, None]], float8=True)
    planted = sum(10_000 * np.var(i[i % 3 == group] % 101 / 100) for group in range(3))
    assert round(planted, 2) == 2550.44
    assert_allclose(costs(db, fit, 5, 10), planted)


@pytest.mark.parametrize(
    ("centers", "sizes"),
    [
        ([[0, 0], [300, 0], [0, 3000], [-1e5, 0]], [300_000, 20, 20, 20]),
        ([[0, 0], [0, 1e3], [1e3, 0], [1e3, 1e3], [500, 500]], [75_000] * 4 + [5]),
    ],
)
def test_a_few_rows_beside_300_000(db, centers, sizes):
    x, planted = plant(np.random.default_rng(0), np.array(centers), sizes)
    db.load("t", [x], float8=True)
    assert_allclose(costs(db, "local", len(sizes), 10), planted, rtol=1e-6)
    assert_allclose(costs(db, "distributed", len(sizes), 1), planted, rtol=1e-6)


@each_fit
@each("options", [{"metric": "cosine"}, {"metric": "pearson"}, {"standardize": True}])
def test_in_other_spaces(db, fit, options):
    """Eight groups at right angles hide two that lie near the crowd."""
    centers = 1e6 * np.vstack([np.eye(12)[:9], np.eye(12)[[0, 0]]])
    centers[9:, 1:3] = 2000 * np.eye(2)
    sizes = [50_000, *range(30, 38), 4, 3]
    db.load("t", [plant(np.random.default_rng(0), centers, sizes)[0][:, :9]], float8=True)
    for seed in range(3):
        call = FITS[fit].format(k=len(sizes), options=literal(options | {"seed": seed}))
        db.store_model("fit", f"SELECT {call}")
        found = db.column("SELECT size FROM fit, ringkm_centers(model)").tolist()
        assert found == sorted(sizes, reverse=True)


@each_fit
def test_a_group_of_copies(db, fit):
    x, planted = plant(np.random.default_rng(0), np.zeros((1, 2)), [60_000])
    copies = np.repeat([[100, 0], [0, 1e4], [1e7, 0]], [25, 3, 20], axis=0)
    db.load("t", [x, copies], float8=True)
    assert_allclose(costs(db, fit, 4, 4), planted, rtol=1e-6)


def test_light_rows_that_are_far_enough(db):
    x, _ = plant(np.random.default_rng(0), np.zeros((1, 2)), [30_000])
    db.load("t", [x, np.array([[1e6, 0], [0, 1e12]])], float8=True)
    fit = (
        "ringkm_cluster(v, 3, ringkm_options(seed => s), CASE WHEN id > 30000 THEN 1e-6 ELSE 1 END)"
    )
    query = f"SELECT (ringkm_info({fit})).cost FROM t, generate_series(0, 5) s GROUP BY s"
    assert_allclose(db.column(query), len(x) * x.var(axis=0).sum())


def test_labels_and_sizes_are_those_of_the_relocated_centers(db):
    x, planted, k = random_groups(101)
    db.load("t", [x], float8=True)
    arguments = f"{k}, {literal({'init': 'random'})}"
    db.store_model("fit", f"SELECT ringkm_cluster(v, {arguments}) FROM t")
    assert_allclose(db.value("SELECT cost FROM fit, ringkm_info(model)"), planted)
    assert_labels_agree(db, "ringkm_label", "ringkm_cluster_rows", arguments)


@each_fit
@pytest.mark.parametrize("most", [0, 1, 3])
def test_relocations_need_no_iterations(db, fit, most):
    x, planted, k = random_groups(3)
    db.load("t", [x], float8=True)
    db.store_model("fit", f"SELECT {FITS[fit].format(k=k, options=literal({'max_iter': most}))}")
    [(cost, iterations)] = db.rows("SELECT cost, iterations FROM fit, ringkm_info(model)")
    assert cost < 1.5 * planted
    assert iterations <= most
    assert_sizes_are_counts(db)
