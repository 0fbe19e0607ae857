"""ringkm_cluster_distributed on one server: quality, repeatability and its passes."""

import numpy as np
import pytest

from agreement import assert_sizes_are_counts
from database import PARALLEL_SCAN, literal
from support import assert_holds_nothing, each, generate


def awkward_rows(name):
    rng = np.random.default_rng(0)
    crowd = rng.random((100_000, 4))
    if name == "far few":
        return np.vstack([crowd, np.repeat(rng.normal(0, 300, (5, 4)), 3, axis=0) + crowd[:15]])
    if name == "common rows":
        return np.vstack([crowd, np.repeat(rng.random((12, 4)), 15_000, axis=0)])
    return np.rint(crowd * 12) if name == "grid" else crowd


@pytest.mark.parametrize("name", ["uniform", "far few", "common rows", "grid"])
def test_the_cost_is_that_of_a_whole_fit(db, name):
    db.load("t", [awkward_rows(name)])
    db.store_model("fit", "SELECT ringkm_cluster_distributed('t', 'v', 12)")
    whole = db.value("SELECT (ringkm_info(ringkm_cluster(v, 12))).cost FROM t")
    assert db.value("SELECT cost FROM fit, ringkm_info(model)") <= 1.01 * whole

    assert_sizes_are_counts(db)
    sizes = db.column("SELECT size FROM fit, ringkm_centers(model)").tolist()
    assert name == "grid" or sizes == sorted(sizes, reverse=True)


def test_a_distributed_fit_is_repeatable(db):
    db.load("t", [generate("sparse", 40_000, 20)])
    db.rows("CREATE TABLE shuffled AS SELECT * FROM t ORDER BY md5(id::text)")
    fit = "SELECT ringkm_cluster_distributed(%s, 'v', 5, %s)::text"
    expected = db.value(fit, "t", "{}")
    with db.using(PARALLEL_SCAN | {"ringkm.simd": "portable", "ringkm.threads": 3}):
        assert db.value(fit, "shuffled", "{}") == expected
    assert_holds_nothing(db)


def test_tolerance_and_max_iter_govern_the_passes(db):
    db.load("t", [generate("dense", 40_000, 3)])
    fit = "SELECT ringkm_cluster_distributed('t', 'v', 3, {})"
    info = "SELECT iterations, converged FROM fit, ringkm_info(model)"
    for most in (0, 1):
        db.store_model("fit", fit.format(literal({"max_iter": most, "tolerance": 0})))
        assert db.rows(info) == [(most, False)]
    db.store_model("fit", fit.format(literal({"tolerance": 0})))
    assert db.value("SELECT (ringkm_info(ringkm_step(v, model))).converged FROM t, fit")


def test_a_few_other_directions_among_many_multiples(db):
    """There are too many for the sample to hold, so only the steps can tell how few differ."""
    x = np.vstack([np.outer(np.arange(1, 50_001), [1, 2]), np.eye(2)])
    db.load("t", [x])
    fit = f"ringkm_cluster_distributed('t', 'v', 5, {literal({'metric': 'cosine'})})"
    db.store_model("fit", f"SELECT {fit}")
    sizes = db.column("SELECT size FROM fit, ringkm_centers(model)").tolist()
    assert sizes == [50_000, 1, 1]
    assert db.value("SELECT iterations FROM fit, ringkm_info(model)") <= 3


@each("options", [{}, {"standardize": True}])
@pytest.mark.parametrize(
    "change",
    [
        "v FROM t, pass WHERE id <= 3000 / n ^ 3 + 1",
        "v FROM t, pass WHERE id <= 1100 * n",
        "ARRAY[v[1] * 1e9 ^ n, n] AS v FROM t, pass",
    ],
)
def test_rows_that_change_between_passes_are_counted_as_last_seen(db, change, options):
    """Citus takes a new snapshot for each pass. Here a sequence tells which pass it is."""
    db.load("t", [generate("dense", 3000, 2)])
    view = "CREATE VIEW {} AS WITH pass AS MATERIALIZED (SELECT {}('passes') AS n) SELECT {}"
    db.rows("CREATE SEQUENCE passes")
    db.rows(view.format("changing", "nextval", change))
    db.rows(view.format("last_seen", "currval", change))
    fit = f"ringkm_cluster_distributed('changing', 'v', 4, {literal(options)})"
    db.store_model("fit", f"SELECT {fit}")
    assert_sizes_are_counts(db, "last_seen")
