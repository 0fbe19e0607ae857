"""What max_k chooses, and what it reports of the other sizes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from database import literal

THREE_GROUPS = [10 * g + j / 10 for g in range(3) for j in range(1, 20)]


def choose(db, x, k, max_k, weights=None, distributed=False):
    """Returns the sizes of the chosen clusters, and the trials."""
    db.rows("DROP TABLE IF EXISTS t")
    db.load("t", [np.array(x, float).reshape(len(x), -1)], float8=True)
    arguments = f"{k}, {literal({'max_k': max_k})}"
    if weights is not None:
        arguments += f", (ARRAY{list(weights)})[id]"
    fit = f"ringkm_cluster(v, {arguments}) FROM t"
    if distributed:
        fit = f"ringkm_cluster_distributed('t', 'v', {arguments})"
    db.store_model("fit", f"SELECT {fit}")
    sizes = db.column("SELECT size FROM fit, ringkm_centers(model)").tolist()
    return sizes, db.value("SELECT trials FROM fit, ringkm_info(model)")


def silhouettes(trials):
    return [trial["silhouette"] for trial in trials]


@pytest.mark.parametrize("weights", [[100, 100, 100], [2, 1, 3], [1, 1, 1], [1, 7, 1]])
def test_weights_count_as_repeated_rows(db, weights):
    sizes, weighted = choose(db, [0, 10, 25], 2, 3, weights)
    for distributed in (False, True):
        more, repeated = choose(db, np.repeat([0, 10, 25], weights), 2, 3, None, distributed)
        assert len(sizes) == len(more)
        assert_allclose(silhouettes(weighted), silhouettes(repeated))


def test_heavy_rows_are_clusters(db):
    assert choose(db, [0, 10, 20], 2, 3, [100] * 3)[0] == [1, 1, 1]


def test_a_row_of_weight_0_is_no_company(db):
    _, trials = choose(db, [0, 1, 10, 30, 31], 3, 3, [1, 1, 1, 1, 0])
    assert_allclose(silhouettes(trials), silhouettes(choose(db, [0, 1, 10, 30], 3, 3)[1]))


def test_a_score_and_a_trial_have_one_silhouette(db):
    _, trials = choose(db, [0, 1, 10, 30], 3, 3)
    scored = db.value("SELECT (ringkm_score(v, model)).silhouette FROM t, fit")
    assert_allclose([scored, *silhouettes(trials)], (1 - 0.5 / 10 + 1 - 0.5 / 9) / 4)


@pytest.mark.parametrize("distributed", [False, True])
@pytest.mark.parametrize(
    ("outliers", "sizes"),
    [([200], [1]), ([200, 201, 202], [3]), ([-1e6, 200], [1, 1]), ([1e4, 1e4, 500], [2, 1])],
)
def test_outliers_do_not_hide_the_groups(db, outliers, sizes, distributed):
    chosen, trials = choose(db, THREE_GROUPS + outliers, 2, 6, distributed=distributed)
    assert chosen == [19, 19, 19, *sizes]
    assert trials[len(sizes) - 1]["sizes"] == [57, *sizes]
    assert trials[len(sizes) + 1]["sizes"] == chosen


def test_a_small_far_group_does_not_hide_them_either(db):
    x = np.random.default_rng(0).standard_normal((3040, 2))
    x[:, 0] += np.repeat([0, 15, 30, 2000], [1000, 1000, 1000, 40])
    assert choose(db, x, 2, 6)[0] == [1000, 1000, 1000, 40]


@pytest.mark.parametrize("dims", [1, 2, 10])
def test_one_crowd_and_a_small_far_group_are_two(db, dims):
    x = np.random.default_rng(0).standard_normal((1020, dims))
    x[1000:] += 50
    assert choose(db, x, 2, 6)[0] == [1000, 20]


def finds(db, groups, max_k, distributed):
    """Whether max_k gives each of the groups a cluster of its own."""
    choose(db, np.concatenate(groups), 2, max_k, distributed=distributed)
    labels = db.column("SELECT ringkm_assign(v, model) FROM t, fit ORDER BY id")
    truth = np.repeat(range(len(groups)), [len(group) for group in groups])
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(groups)


@pytest.mark.parametrize("distributed", [False, True])
def test_far_rows_hide_no_groups_whatever_their_share(db, distributed):
    assert finds(db, [[0, 0.1, 0.2, 0.3], [10, 10.1, 10.2, 10.3], [5000]], 5, distributed)
    for far in (2, 6, 7, 10, 11, 20, 57, 150):
        groups = [*np.split(np.array(THREE_GROUPS), 3), 200 + np.arange(far) / far]
        assert finds(db, groups, 8, distributed), far


@pytest.mark.parametrize("distributed", [False, True])
@pytest.mark.parametrize("far", [8, 9, 15, 30])
def test_far_rows_hide_no_groups_that_stand_closer(db, far, distributed):
    random = np.random.default_rng(0)
    places = [(23, (0, 0)), (20, (0, 8)), (17, (8, 0)), (15, (8, 8)), (far, (3000, 3000))]
    assert finds(db, [random.normal(at, size=(size, 2)) for size, at in places], 8, distributed)


@pytest.mark.parametrize("dims", [1, 2, 10])
@pytest.mark.parametrize("gap", [10, 1000])
@pytest.mark.parametrize("shape", ["normal", "uniform"])
def test_unequal_groups_are_not_split(db, dims, gap, shape):
    x = getattr(np.random.default_rng(0), shape)(size=(1000, dims))
    for small in (50, 100, 200, 500):
        assert finds(db, [x[small:], x[:small] + gap], 12, False), small


def test_a_few_stray_rows_yield_to_groups_that_barely_stand_apart(db):
    x = np.random.default_rng(0).standard_normal((605, 10))
    x[:, 0] += np.repeat([0, 10, 3000], [300, 300, 5])
    assert finds(db, np.split(x, [300, 600]), 6, False)


def test_a_sample_estimates_the_sizes_for_all_rows(db):
    sizes = [30_000, 15_000, 5000]
    x = np.repeat([0, 20, 40], sizes) + np.random.default_rng(0).standard_normal(sum(sizes))
    chosen, trials = choose(db, x, 2, 4, distributed=True)
    assert chosen == sizes
    assert_allclose(trials[1]["sizes"], sizes, rtol=0.05)
