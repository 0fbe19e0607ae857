"""ringkm_layout: its stress against scikit-learn's SMACOF, and its steadiness as a fit goes on."""

from itertools import pairwise

import numpy as np
import pytest
from psycopg import errors
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import smacof

import pictures
from database import MB, Database, literal
from pictures import SCIPY_METRICS, store
from support import generate
from workloads import matrix, particles

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn")

SNAPSHOTS = range(6000, 18_001, 3000)  # rows


def layout(db, table="drawn", anchor=None):
    anchor = f"(SELECT model FROM {anchor})" if anchor else "NULL"
    call = f"ringkm_layout(model, anchor => {anchor})"
    points = np.array(db.rows(f"SELECT x, y FROM {table}, {call} ORDER BY cluster"))
    assert np.isfinite(points).all()
    return points


def stress(points, distances):
    return np.sum((pdist(points) - distances) ** 2) / np.sum(distances**2)


def shift(before, after):
    """The mean move, in the map's root-mean-square radius. Unrelated maps give about 1.3."""
    return np.linalg.norm(after - before, axis=1).mean() / np.sqrt(before.var(0).sum())


def shapes(name, count):
    rng = np.random.default_rng(count)
    if name == "spectra":
        return matrix("particles", count).astype(float)
    if name == "roll":
        turn = rng.uniform(1.5 * np.pi, 4.5 * np.pi, count)
        return np.c_[turn * np.cos(turn), rng.uniform(0, 21, count), turn * np.sin(turn)]
    if name == "outliers":
        return rng.standard_cauchy((count, 10))
    return rng.normal(size=(count, 3)) if name == "ball" else generate(name, count, 20)


@pytest.mark.parametrize(
    ("name", "count", "metric"),
    [
        ("spectra", 1000, "pearson"),
        ("spectra", 200, "euclidean"),
        ("sparse", 200, "cosine"),
        ("dense", 200, "euclidean"),
        ("roll", 200, "euclidean"),
        ("outliers", 200, "euclidean"),
        *(("ball", count, "euclidean") for count in (5, 8, 20, 200)),
        *(("dense", count, "pearson") for count in (5, 8, 20)),
    ],
)
def test_stress_beside_smacof(db, name, count, metric):
    centers = shapes(name, count).astype(float)
    db.store_centers("drawn", centers, {"metric": metric})
    distances = pdist(centers, SCIPY_METRICS[metric])
    theirs = smacof(squareform(distances), n_init=1 if count > 200 else 4, random_state=0)[0]
    assert stress(layout(db), distances) < 1.1 * stress(theirs, distances)


@pytest.mark.parametrize("name", ["dense", "roll", "outliers"])
def test_clusters_beyond_the_sample_are_placed_as_well(db, name):
    centers = shapes(name, 1500).astype(float)
    db.store_centers("drawn", centers, {})
    points, distances = layout(db), pdist(centers)
    improved = smacof(squareform(distances), init=points, n_init=1, max_iter=15, eps=0)[0]
    assert stress(points, distances) < 1.1 * stress(improved, distances)


@pytest.mark.parametrize(("count", "rank"), [(2, 1), (3, 2), (40, 1), (40, 2), (1500, 2)])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e98])
def test_flat_centers_keep_their_distances(db, count, rank, scale):
    rng = np.random.default_rng(count)
    centers = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, 5)) + 3
    db.store_centers("drawn", centers * scale, {})
    np.testing.assert_allclose(pdist(layout(db) / scale), pdist(centers), atol=1e-5)


def test_standardized(db):
    x = generate("dense", 500, 2) * [1e3, 1e-3]
    db.load("t", [x], float8=True)
    fit = "ringkm_cluster(v, 20, ringkm_options(standardize => true))"
    db.store_model("drawn", f"SELECT {fit} FROM t")
    np.testing.assert_allclose(pdist(layout(db)), pdist(db.centers("drawn") / x.std(0)), atol=1e-8)


def test_equal_centers_share_a_place_and_others_do_not(db):
    db.store_centers("drawn", np.tile(np.eye(60), (20, 1)), {})
    points = layout(db).reshape(20, 60, 2)
    assert (points == points[0]).all()
    assert pdist(points[0]).min() > 0.01


@pytest.mark.parametrize("count", [2, 30, 1300])
def test_anchor_ignores_cluster_numbers(db, count):
    rng = np.random.default_rng(count)
    centers, order = shapes("dense", count), rng.permutation(count)
    store(db, centers, "pearson", rng.integers(11, 999, count), "earlier")
    store(db, centers[order], "pearson", rng.integers(11, 999, count))
    assert shift(layout(db, "earlier")[order], layout(db, anchor="earlier")) < 0.03


@pytest.mark.parametrize("known", [2, 3, 10])
def test_a_small_anchor_orients_a_flat_map(db, known):
    centers = np.random.default_rng(known).normal(size=(80, 2))
    db.store_centers("earlier", centers[:known], {})
    db.store_centers("drawn", centers, {})
    points = layout(db, anchor="earlier")
    np.testing.assert_allclose(pdist(points), pdist(centers), atol=1e-6)
    assert shift(layout(db, "earlier"), points[:known]) < 0.01


@pytest.mark.parametrize("ours", [1e-300, 1, 1e98])
@pytest.mark.parametrize("theirs", [0, 1e-300, 1e-5, 1e98])
def test_an_unrelated_anchor_does_no_harm(db, ours, theirs):
    rng = np.random.default_rng(3)
    centers = rng.normal(size=(30, 2))
    db.store_centers("earlier", rng.normal(size=(9, 2)) * theirs, {})
    db.store_centers("drawn", centers * ours, {})
    points = layout(db, anchor="earlier")
    np.testing.assert_allclose(pdist(points / ours), pdist(centers), atol=1e-4)


@pytest.fixture(scope="module")
def snapshots():
    """Tables of a growing threshold model, each with its significant centers."""
    db = Database()
    db.rows("CREATE SCHEMA growing")
    db.load("growing.rows", particles(SNAPSHOTS[-1], 0))
    centers = {}
    for rows in SNAPSHOTS:
        fit = f"ringkm_incremental(v, 0.3, {literal({'row_order': 'input'})} ORDER BY id)"
        table = f"growing.after_{rows}"
        db.store_model(table, f"SELECT {fit} FROM growing.rows WHERE id <= {rows}")
        centers[table] = db.column(f"SELECT center FROM {table}, ringkm_centers(model, 11)")
    yield centers
    db.rows("DROP SCHEMA growing CASCADE")
    db.connection.close()


@pytest.mark.parametrize(("anchor", "most"), [("none", 0.3), ("previous", 0.3), ("first", 0.15)])
def test_steady_as_a_model_grows(db, snapshots, anchor, most):
    tables = list(snapshots)
    maps = {tables[0]: layout(db, tables[0])}
    for before, after in pairwise(tables):
        maps[after] = layout(db, after, {"previous": before, "first": tables[0]}.get(anchor))
        same = cdist(snapshots[before], snapshots[after], "correlation").argmin(1)
        assert len(snapshots[after]) > 1.1 * len(snapshots[before])
        assert shift(maps[before], maps[after][same]) < most

    distances = pdist(snapshots[tables[-1]], "correlation")
    assert stress(maps[tables[-1]], distances) < 1.05 * stress(layout(db, tables[-1]), distances)


def test_repeatable(db):
    centers = shapes("sparse", 1100)
    db.store_centers("earlier", centers[:150], {"metric": "cosine"})
    db.store_centers("drawn", centers, {"metric": "cosine"})
    call = "ringkm_layout(drawn.model, NULL, earlier.model)"
    pictures.assert_repeatable(db, f"SELECT l.* FROM drawn, earlier, {call} l")


def test_only_selected_centers_are_expanded(db):
    """Dense, these would take 2 GB."""
    db.rows(
        """CREATE TABLE drawn AS SELECT (ringkm_from_centers('{{1,0,0}}', NULL, 0.3)::jsonb
           || jsonb_build_object('dims', 60000, 'clusters', count(*), 'rows', sum(size), 'centers',
                jsonb_agg(jsonb_build_object('cluster', i, 'size', size, 'weight', size, 'cost', 0,
                  'radius', 0, 'center',
                  jsonb_build_object('indices', ARRAY[i], 'values', '{1}'::int[]))
                ORDER BY i)))::ringkm_model AS model
           FROM (SELECT i, CASE i % 1000 WHEN 0 THEN 11 ELSE 10 END AS size
                 FROM generate_series(1, 4000) i) clusters"""
    )
    db.set({"ringkm.memory_limit": "1MB"})
    assert len(layout(db, anchor="drawn")) == 4
    assert db.value("SELECT max(size) FROM drawn, ringkm_tree(model)") == 44
    query = "SELECT count(*) FROM drawn, ringkm_layout(model, 1)"
    pictures.assert_suggests_min_size(db, query, errors.ConfigurationLimitExceeded)


def test_limit(db):
    pictures.store_random(db, 50_001, 1)
    query = "SELECT count(*) FROM drawn, ringkm_layout(model)"
    pictures.assert_suggests_min_size(db, query, errors.ProgramLimitExceeded)


def test_cancel(db):
    pictures.store_random(db, 50_000, 3)
    pictures.assert_cancellable(db, "SELECT count(*) FROM drawn, ringkm_layout(model, 0, model)")


def test_many_calls_take_no_more_memory(db):
    calls = "ringkm_layout(model, i % 1, model), ringkm_cut(model, 2, i % 1)"
    query = f"SELECT count(*) FROM drawn, generate_series(1, {{}}) i, {calls}"
    pictures.store_random(db, 2, 500)
    db.set({"jit": "off"})
    few = db.peak_private_memory(query.format(10))
    assert db.peak_private_memory(query.format(3000)) < few + 8 * MB
