"""k-means with default options finds optima that are known by other means."""

import numpy as np
import pytest
from numpy.testing import assert_allclose


def costs_by_seed(db, x, k, seeds, init="auto"):
    db.rows("DROP TABLE IF EXISTS t")
    db.load("t", [x], float8=True)
    fit = f"ringkm_cluster(v, {k}, ringkm_options(seed => seed, init => '{init}'))"
    return db.column(
        f"SELECT (ringkm_info({fit})).cost FROM t, generate_series(1, {seeds}) seed GROUP BY seed"
    )


def cost_of(x, groups):
    return sum(x[groups == g].var(axis=0).sum() * (groups == g).sum() for g in np.unique(groups))


@pytest.mark.parametrize("rows", [8192, 8193, 16_000, 70_000])
@pytest.mark.parametrize("init", ["auto", "kmeans++"])
def test_rare_rows_get_clusters_on_both_sides_of_the_sample_size(db, rows, init):
    """Three rows lie far from two crowds."""
    groups = np.concatenate([[2, 3, 4], np.arange(rows - 3) % 2])
    x = np.random.default_rng(rows).standard_normal((rows, 5))
    x += np.diag([50, 50, 1e4, 1e4, 1e4])[groups]
    assert_allclose(costs_by_seed(db, x, 5, 5, init), cost_of(x, groups), rtol=1e-9)


def test_a_crowd_gives_up_its_second_center(db):
    """Seeding often puts two centers in the crowd, and one between the two blobs that are close."""
    groups = np.repeat(np.arange(7), [750, 190, 140, 115, 90, 80, 75])
    means = np.diag([300.0, 300, 300, 300, 300, 12, 12, 0, 0, 0])
    x = means[groups] + np.random.default_rng(0).standard_normal((len(groups), 10))
    assert_allclose(costs_by_seed(db, x, 7, 100), cost_of(x, groups), rtol=1e-9)


def finds_best_grouping(db, k, number):
    """For each of some seeds, on tight blobs that outnumber the clusters."""
    rng = np.random.default_rng(number)
    blobs = 7
    sizes, means = rng.integers(20, 200, blobs), rng.normal(0, 100, (blobs, 10))
    x = np.repeat(means, sizes, axis=0) + rng.normal(0, 1e-3, (sizes.sum(), 10))

    groupings = np.indices([k] * blobs).reshape(blobs, -1).T
    members = (groupings[:, None] == np.arange(k)[:, None]) * sizes
    explained = ((members @ means) ** 2).sum(axis=2) / np.maximum(members.sum(axis=2), 1)
    best = cost_of(x, np.repeat(groupings[explained.sum(axis=1).argmax()], sizes))
    return costs_by_seed(db, x, k, 40) < 1.001 * best


@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_most_seeds_find_the_best_of_all_groupings(db, k):
    """The way out of a local optimum here is to move part of a cluster."""
    assert np.mean([finds_best_grouping(db, k, number) for number in range(12)]) > 0.9


def best_split(x, k):
    """The lowest cost over every way to put the rows into k groups."""
    groupings = np.indices([k] * len(x)).reshape(len(x), -1).T
    members = groupings[:, None] == np.arange(k)[:, None]
    explained = ((members @ x) ** 2).sum(axis=2) / np.maximum(members.sum(axis=2), 1)
    return (x**2).sum() - explained.sum(axis=1).max()


def best_split_of_a_line(values, k):
    """By dynamic programming, since the best groups on a line are runs."""
    sums, squares = (np.r_[0, np.cumsum(np.sort(values) ** power)] for power in (1, 2))
    i, j = np.indices((len(sums), len(sums)))
    runs = squares[j] - squares[i] - (sums[j] - sums[i]) ** 2 / np.maximum(j - i, 1)
    runs[j <= i] = np.inf
    costs = runs[0]
    for _ in range(k - 1):
        costs = (costs[:, None] + runs).min(axis=0)
    return costs[-1]


def test_an_outlier_does_not_hold_one_of_two_centers(db):
    x = np.array([[2.0], [2], [2], [3], [7], [8], [8], [14]])
    assert best_split(x, 2) == 31.5
    assert_allclose(costs_by_seed(db, x, 2, 100), 31.5)


@pytest.mark.parametrize(("rows", "dims", "k"), [(8, 1, 2), (13, 3, 2), (9, 2, 3), (7, 2, 4)])
def test_every_seed_finds_the_optimum_of_a_few_rows(db, rows, dims, k):
    for x in np.random.default_rng(k).exponential(5, (25, rows, dims)):
        assert_allclose(costs_by_seed(db, x, k, 10), best_split(x, k))


@pytest.mark.parametrize(("rows", "k"), [(90, 2), (200, 3), (100, 5)])
def test_long_tails_are_split_at_the_best_place(db, rows, k):
    tables = np.random.default_rng(k).lognormal(0, 1, (25, rows, 1))
    excess = [costs_by_seed(db, x, k, 10) / best_split_of_a_line(x[:, 0], k) for x in tables]
    assert np.mean(np.array(excess) < 1.001) > 0.98
