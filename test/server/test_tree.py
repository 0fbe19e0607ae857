"""ringkm_tree and ringkm_cut, against SciPy and against their definitions."""

from itertools import combinations

import numpy as np
import pytest
from psycopg import errors
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import pictures
from pictures import SCIPY_METRICS, store
from reference import oriented
from support import generate

each_linkage = pytest.mark.parametrize("linkage", ["centroid", "average", "ward"])
each_metric = pytest.mark.parametrize("metric", SCIPY_METRICS)


def tree(db, linkage):
    """As SciPy's matrix, for a model whose clusters are numbered without gaps."""
    call = f"ringkm_tree(model, 0, '{linkage}')"
    z = np.array(db.rows(f"SELECT left_node, right_node, height, size FROM drawn, {call}"))
    z[:, :2] = np.sort(np.where(z[:, :2] > 0, z[:, :2] - 1, len(z) - z[:, :2]))
    return z


def assert_same_tree(ours, expected):
    assert ours[:, :2].tolist() == expected[:, :2].tolist()
    np.testing.assert_allclose(ours[:, 2], expected[:, 2], rtol=1e-9)


def tree_by_definition(centers, sizes, metric, linkage):
    weights = np.maximum(sizes, 1).astype(float)
    between = squareform(pdist(centers, SCIPY_METRICS[metric]))
    points = oriented(centers, {"metric": metric}) if linkage == "ward" else centers

    def height(a, b):
        if linkage == "average":
            return np.average(between[np.ix_(a, b)], weights=np.outer(weights[a], weights[b]))
        means = [np.average(points[part], 0, weights[part]) for part in (a, b)]
        if linkage == "centroid":
            return pdist(means, SCIPY_METRICS[metric])[0]
        rise = np.sum((means[0] - means[1]) ** 2) / (1 / weights[a].sum() + 1 / weights[b].sum())
        return np.sqrt(2 * rise) if metric == "euclidean" else rise

    nodes = {leaf: [leaf] for leaf in range(len(centers))}
    merges = []
    while len(nodes) > 1:
        least, a, b = min((height(nodes[a], nodes[b]), a, b) for a, b in combinations(nodes, 2))
        merged = nodes[len(centers) + len(merges)] = nodes.pop(a) + nodes.pop(b)
        merges.append([a, b, least, sizes[merged].sum()])
    return np.array(merges)


@each_linkage
@pytest.mark.parametrize(("kind", "dims"), [("dense", 2), ("dense", 37), ("sparse", 200)])
def test_agrees_with_scipy(db, linkage, kind, dims):
    centers = generate(kind, 400, dims).astype(float)
    db.store_centers("drawn", centers, {})
    assert_same_tree(tree(db, linkage), hierarchy.linkage(centers, linkage))


@pytest.mark.parametrize("metric", ["cosine", "pearson"])
def test_angles_agree_with_scipy(db, metric):
    centers = generate("dense", 300, 21).astype(float)
    db.store_centers("drawn", centers, {"metric": metric})
    expected = hierarchy.linkage(centers, "average", SCIPY_METRICS[metric])
    assert_same_tree(tree(db, "average"), expected)

    expected = hierarchy.linkage(oriented(centers, {"metric": metric}), "ward")
    expected[:, 2] **= 2
    expected[:, 2] /= 2
    assert_same_tree(tree(db, "ward"), expected)


@each_linkage
def test_a_cluster_weighs_as_that_many_copies(db, linkage):
    centers = generate("dense", 60, 5).astype(float)
    sizes = np.random.default_rng(0).integers(1, 9, 60)
    store(db, centers, sizes=sizes)
    expected = hierarchy.linkage(np.repeat(centers, sizes, 0), linkage)[-59:]
    np.testing.assert_allclose(tree(db, linkage)[:, 2:], expected[:, 2:], rtol=1e-9)


@each_linkage
@each_metric
def test_definitions(db, linkage, metric):
    rng = np.random.default_rng(1)
    centers = rng.normal(0.3, 1, (24, 6)) * rng.lognormal(0, 2, (24, 1))
    sizes = rng.choice([0, 1, 7, 300, 10**9], 24)
    store(db, centers, metric, sizes)
    ours, expected = tree(db, linkage), tree_by_definition(centers, sizes, metric, linkage)
    assert_same_tree(ours, expected)
    assert ours[:, 3].tolist() == expected[:, 3].tolist()


def test_standardized(db):
    x = generate("dense", 500, 3) * [1, 1e3, 1e-3]
    db.load("t", [x], float8=True)
    fit = "ringkm_cluster(v, 20, ringkm_options(standardize => true))"
    db.store_model("drawn", f"SELECT {fit} FROM t")
    sizes = db.column("SELECT size FROM drawn, ringkm_centers(model)")
    expected = tree_by_definition(db.centers("drawn") / x.std(0), sizes, "euclidean", "centroid")
    assert_same_tree(tree(db, "centroid"), expected)


@each_linkage
@each_metric
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**320])
def test_any_scale(db, linkage, metric, scale):
    centers = generate("dense", 30, 4).astype(float)
    sizes = 2 ** np.arange(15, 45)
    store(db, centers, metric, sizes)
    expected = tree(db, linkage)
    expected[:, 2] *= scale if metric == "euclidean" else 1
    store(db, centers * scale, metric, sizes)
    assert_same_tree(tree(db, linkage), expected)


@each_linkage
@pytest.mark.parametrize("layout", ["grid", "simplex", "copies"])
def test_ties_merge_a_closest_pair(db, linkage, layout):
    centers = {
        "grid": np.indices((6, 6)).reshape(2, -1).T,
        "simplex": np.eye(30),
        "copies": np.tile([[0, 1], [2, 5], [9, 9]], (9, 1)),
    }[layout].astype(float)
    db.store_centers("drawn", centers, {})
    z = tree(db, linkage)
    nodes = {leaf: [leaf] for leaf in range(len(centers))}
    between = squareform(pdist(centers))

    def height(a, b):
        if linkage == "average":
            return between[np.ix_(a, b)].mean()
        apart = np.linalg.norm(centers[a].mean(0) - centers[b].mean(0))
        return apart * (np.sqrt(2 / (1 / len(a) + 1 / len(b))) if linkage == "ward" else 1)

    for node, (left, right, ours, _) in enumerate(z, len(centers)):
        least = min(height(a, b) for a, b in combinations(nodes.values(), 2))
        assert [ours, height(nodes[left], nodes[right])] == pytest.approx([least, least])
        nodes[node] = nodes.pop(left) + nodes.pop(right)
    assert linkage == "centroid" or np.all(np.diff(z[:, 2]) >= 0)


@each_linkage
def test_cut_undoes_the_last_merges(db, linkage):
    count = 50
    sizes = np.random.default_rng(2).integers(11, 14, count)
    store(db, generate("dense", count, 30), sizes=sizes)
    z = tree(db, linkage)
    assert linkage != "centroid" or np.any(np.diff(z[:, 2]) < 0)

    nodes = {leaf: [leaf] for leaf in range(count)}
    for groups in range(count, 0, -1):
        call = f"ringkm_cut(model, {groups}, linkage => '{linkage}')"
        query = "SELECT array_agg(cluster - 1 ORDER BY cluster)"
        ours = db.rows(f"{query} FROM drawn, {call} GROUP BY group_id ORDER BY group_id")
        expected = sorted(nodes.values(), key=lambda group: (-sizes[group].sum(), group[0]))
        assert [group for [group] in ours] == expected
        if groups > 1:
            left, right = z[count - groups, :2]
            nodes[2 * count - groups] = sorted(nodes.pop(left) + nodes.pop(right))


@each_linkage
def test_repeatable(db, linkage):
    db.store_centers("drawn", generate("sparse", 500, 50).round(), {})
    pictures.assert_repeatable(db, f"SELECT t.* FROM drawn, ringkm_tree(model, 0, '{linkage}') t")


def test_limits(db):
    query = "SELECT count(*) FROM drawn, ringkm_tree(model)"
    pictures.store_random(db, 15_001, 1)
    pictures.assert_suggests_min_size(db, query, errors.ProgramLimitExceeded)
    pictures.store_random(db, 5000, 1)
    db.set({"ringkm.memory_limit": "16MB"})
    pictures.assert_suggests_min_size(db, query, errors.ConfigurationLimitExceeded)


@pytest.mark.parametrize("dims", [1, 60])
def test_cancel(db, dims):
    pictures.store_random(db, 15_000, dims)
    pictures.assert_cancellable(db, "SELECT count(*) FROM drawn, ringkm_tree(model)")
