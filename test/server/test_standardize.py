"""Under standardize, a column that varies only by rounding is constant, and no other is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from database import literal

X = np.array([0, 1, 10, 11, 20, 21])
TRANSFORMS = {"none": lambda x: x, "sqrt": np.sqrt, "log1p": np.log1p}
FITS = {
    "local": "ringkm_cluster(v, 3, {options}) FROM t",
    "weighted": "ringkm_cluster(v, 3, {options}, 0.1) FROM t",
    "threshold": """ringkm_incremental(v, 0.5, {options} || '{{"row_order": "input"}}') FROM t""",
    "distributed": "ringkm_cluster_distributed('t', 'v', 3, {options})",
}


def fit(db, rows, name="local", transform="none"):
    """Returns the sizes, the deviations and each row's distance."""
    options = literal({"standardize": True, "metric": "euclidean", "transform": transform})
    db.rows("DROP TABLE IF EXISTS t")
    db.load("t", [rows], float8=rows.dtype != np.float32)
    db.store_model("fit", "SELECT " + FITS[name].format(options=options))
    model = db.value("SELECT model::json FROM fit")
    distances = db.column("SELECT ringkm_distance(v, model) FROM t, fit ORDER BY id")
    return sorted(c["size"] for c in model["centers"]), model["deviations"], distances


def with_rounding(value, kind):
    """The value and its neighbour in turn, beside X."""
    value = kind(value)
    return np.column_stack([X, [value, np.nextafter(value, kind(np.inf))] * 3]).astype(kind)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("name", FITS)
def test_rounding_counts_for_nothing(db, name, transform):
    doubles = [with_rounding(x, np.float64) for x in (0.3, 1, 1e-200, 1e9, 1e15, 1e20, 1e99, 0)]
    floats = [with_rounding(x, np.float32) for x in (0.3, 1 - 2**-24, 1e-30, 1 / 3, 1e3, 1e20)]
    sizes, deviations, distances = fit(db, np.column_stack([X, 0 * X]), name, transform)
    for rows in doubles + floats:
        found = fit(db, rows, name, transform)
        assert found[0] == sizes
        assert found[1][0] == deviations[0]
        assert found[1][1] == 1 or rows[0, 1] > 1
        assert_allclose(found[2], distances, atol=1e-6)
    assert transform != "none" or sizes == [2, 2, 2]


@pytest.mark.parametrize("name", ["local", "weighted", "distributed"])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_rounding_makes_no_rows_distinct(db, name, kind):
    for value in (0.3, 1e20):
        rows = with_rounding(value, kind)
        rows[:, 0] = [0, 0, 0, 0, 7, 7]
        assert fit(db, rows, name)[0] == [2, 4]


def test_shares_that_add_up_to_one(db):
    shares = np.random.default_rng(0).dirichlet(np.ones(100), 600)
    totals = np.cumsum(shares, axis=1)[:, -1]
    assert len(set(totals)) > 4
    assert fit(db, np.column_stack([np.tile(X, 100), -totals]))[0] == [200, 200, 200]


def labels_beside(db, column, name):
    """The groups of X, as they are found beside a column that cuts across them."""
    fit(db, np.column_stack([np.resize(X, len(column)), column]), name)
    return db.column("SELECT ringkm_assign(v, model) FROM t, fit ORDER BY id").tolist()


def real_totals():
    shares = np.random.default_rng(0).dirichlet(np.ones(450), 600).astype(np.float32)
    return np.cumsum(shares, axis=1)[:, -1]


SPEND = np.round(np.geomspace(1, 280_000, 600), 2)
ROUNDED = {
    "difference": [100.3 - 100, 0.3] * 3,
    "real and double": [float(np.float32(0.1)), 0.1] * 3,
    "negative real and double": [float(np.float32(-48.8566)), -48.8566] * 3,
    "sum of shares": [np.cumsum([1 / 450] * 450)[-1], 1] * 3,
    "sum of tenths": [np.cumsum([0.1] * 1000)[-1], 100] * 3,
    "fee": (SPEND + 4.95) - SPEND,
    "sum of real shares": real_totals(),
    "sum of real percentages": real_totals() * np.float32(-100),
}
VARYING = {
    "seconds": [1700000000, 1700000384],
    "milliseconds": [1700000000, 1700000000.001],
    "days": [2460000.5, 2460000.5 + 1e-8],
    "northings": [5000000.5, 5000002.5],
    "northings that round to one real": [5000000.5, 5000000.6],
    "sixteenths": [1e6, 1e6 + 1 / 16],
    "degrees": [48.5, 48.5000001],
    "real degrees": [np.float32(48.8566), np.float32(48.85662)],
    "real degrees from a round number": [np.float32(-122), np.float32(-122.001)],
    "ids": [1e9, 1e9 + 64],
    "ids with a prefix": [(2**23 + 1) * 2.0**38, (2**23 + 2) * 2.0**38],
    "nine digits": [1, 1.000000001],
    "small": [2.0**-20, 2.0**-20 * 1.0000001],
}


@pytest.mark.parametrize("name", ["local", "distributed"])
@pytest.mark.parametrize("case", ROUNDED)
def test_rounding_that_has_built_up(db, case, name):
    labels = labels_beside(db, ROUNDED[case], name)
    assert len(set(labels)) == 3
    assert labels == np.resize(np.repeat(labels[:6:2], 2), len(labels)).tolist()


@pytest.mark.parametrize("name", ["local", "distributed"])
@pytest.mark.parametrize("case", VARYING)
def test_a_close_pair_of_true_values_divides_the_rows(db, case, name):
    _, deviations, _ = fit(db, np.column_stack([0 * X, VARYING[case] * 3]), name)
    labels = db.column("SELECT ringkm_assign(v, model) FROM t, fit ORDER BY id").tolist()
    assert labels in ([1, 2] * 3, [2, 1] * 3)
    assert_allclose(deviations[1], np.ptp(VARYING[case]) / 2, rtol=2e-3)


def test_a_later_row_may_round_a_huge_constant_otherwise(db):
    *_, distances = fit(db, np.column_stack([X, [1e20] * 6]))
    found = db.value("SELECT ringkm_distance(ARRAY[0, 1e20::float8 + 16384], model) FROM fit")
    assert found == pytest.approx(distances[0])


@pytest.mark.parametrize("name", ["local", "distributed"])
def test_a_small_true_spread_is_kept(db, name):
    columns = [offset + X for offset in (1e9, 1.7e15, 2.0**53 - 21, -1.7e15)]
    columns += [1.7e15 + X % 2, 1.7e9 + X / 1000, 1.7e18 + 1024 * X, 1e6 + X % 2 / 4, 1e-300 * X]
    # The extremes of these are floats, and close as floats go.
    columns += [1e9 + np.array([0, 1, 2, 30, 63, 64]), 20240102 + X % 2 * 2, 16777215 + X % 2]
    rows = np.column_stack(columns)
    spans = np.ptp(rows, axis=0)
    expected = np.std((rows - rows[0]) / spans, axis=0) * spans
    assert_allclose(fit(db, rows, name)[1], expected, rtol=2e-3)


def test_a_row_without_weight_does_not_hide_rounding(db):
    db.load("t", [np.vstack([with_rounding(0.3, np.float64), [[5, 0.7]]])], float8=True)
    model = "ringkm_cluster(v, 3, '{\"standardize\": true}', (id < 7)::int)"
    assert db.value(f"SELECT {model}::json FROM t")["deviations"][1] == 1


@pytest.mark.parametrize("name", ["cluster(v, 1, %s) FROM t", "cluster_distributed('t','v',1,%s)"])
def test_a_subnormal_spread_counts_in_full_or_not_at_all(db, name):
    db.rows("CREATE TABLE t (v float8[])")
    for exponent in (-1074, -1073, -1050, -1030, -1024, -1023, -1022, -1021, -1020, -1000):
        db.rows("TRUNCATE t")
        db.rows("INSERT INTO t VALUES ('{0,0}'), (%s)", [2.0**exponent, 1.0])
        db.store_model("fit", f"SELECT ringkm_{name}", '{"standardize": true}')
        distances = db.column("SELECT ringkm_distance(v, model) FROM t, fit")
        assert_allclose(distances, 2**0.5 if exponent > -1022 else 1, rtol=1e-15)


def test_a_stored_subnormal_deviation_keeps_its_distances(db):
    model = """jsonb_set(ringkm_cluster('{0}', 1, '{"standardize": true}')::jsonb,
                         '{deviations}', '[5e-311]')::ringkm_model"""
    assert db.value(f"SELECT ringkm_distance('{{1e-310}}', {model})") == 1e-310 * 2.0**1022
