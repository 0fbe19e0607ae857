"""Threshold clustering equals its oracle, is repeatable, and labels alike in every form."""

import numpy as np
import pytest

from agreement import assert_labels_agree, assert_scores_agree
from database import MB, conditions_that_change, literal
from reference import nearest, transformed
from support import each, each_kind, generate
from threshold_checks import broken_promises, faults_by_threads, in_input_order
from threshold_reference import extend, incremental
from workloads import matrix

THREADS = (3, 1, 7)
SPACES = [
    {"metric": "pearson"},
    {"metric": "cosine"},
    {"metric": "euclidean"},
    {"metric": "pearson", "transform": "sqrt"},
    {"metric": "euclidean", "standardize": True},
    {"metric": "cosine", "transform": "sqrt", "unit_length": True, "split_at": 10},
]
METHODS = [{"method": "sequential"}, {"method": "rounds", "round_size": 24}]


def telling_threshold(x, space):
    """One that gives clusters of many sizes, which drift: some rows have a neighbour within it."""
    measure = incremental(x[:400], np.inf, space).space
    points = measure.points(transformed(x[:400], space))
    _, squares = nearest(points[:200], points[200:])
    return float(f"{np.quantile(measure.distances(squares), 0.4):.5g}")


def assert_equals_the_oracle(db, x, threshold, options):
    db.load("t", [x], float8=x.dtype == np.float64)
    expected = incremental(x, threshold, options)
    assert 1 < len(expected.centers) < len(x)
    query = in_input_order("t", threshold, options)
    assert faults_by_threads(db, "t", query, expected, THREADS) == []
    assert broken_promises(db, "t", "fitted") == []
    return expected


@each("method", METHODS)
@each("space", SPACES)
@each_kind
def test_each_space(db, kind, space, method):
    x = generate(kind, 800, 30)
    assert_equals_the_oracle(db, x, telling_threshold(x, space), space | method)


@each("method", METHODS)
@pytest.mark.parametrize("absorb_below", [1, 2, 3, 4])
def test_absorbing(db, absorb_below, method):
    x, space = generate("dense", 1500, 8), {"metric": "euclidean"}
    options = space | method | {"absorb_below": absorb_below}
    expected = assert_equals_the_oracle(db, x, 2.2, options)
    unabsorbed = incremental(x, 2.2, options | {"absorb_below": 1})
    assert absorb_below == 1 or len(expected.centers) < len(unabsorbed.centers)


@each(
    "rounds",
    [
        {"round_size": 1, "max_iter": 2},
        {"round_size": 5000},
        {"max_iter": 0},
        {"max_iter": 1},
        {"max_iter": 30},
        {"sub_threshold": 0},
        {"sub_threshold": 0.1},
    ],
)
def test_options_of_rounds(db, rounds):
    options = {"method": "rounds", "round_size": 10} | rounds
    assert_equals_the_oracle(db, generate("dense", 800, 8), 0.1, options)


@each("method", [{"method": "sequential"}, {"method": "rounds"}])
@each("space", [{"transform": "none"}, {"transform": "sqrt"}])
def test_spectra_with_empty_rows_and_copies(db, space, method):
    x = matrix("particles", 700)
    x[::100], x[1::50] = 0, x[2::50]
    assert_equals_the_oracle(db, x, 0.3, space | method)


@each("method", METHODS)
def test_rows_beyond_float32(db, method):
    x = np.random.default_rng(0).standard_normal((1500, 4)) + 1e5
    assert_equals_the_oracle(db, x, 0.8, {"metric": "euclidean"} | method)


@each("method", METHODS)
@each("space", SPACES)
def test_extend(db, space, method):
    old, new = np.split(generate("sparse", 1000, 30), [400])
    threshold, options = telling_threshold(old, space), space | method | {"absorb_below": 3}
    db.load("old_rows", [old])
    db.load("t", [new])
    db.store_model("start", in_input_order("old_rows", threshold, options))
    start = incremental(old, threshold, options)
    expected = extend(new, start)

    in_order = literal({"row_order": "input"})
    query = f"SELECT ringkm_extend(v, (TABLE start), {in_order} ORDER BY id) FROM t"

    assert len(expected.centers) > len(start.centers)
    assert faults_by_threads(db, "t", query, expected, THREADS) == []
    assert np.array_equal(db.centers("fitted")[: len(start.centers)], db.centers("start"))


SHUFFLED = {
    "dense": (lambda: generate("dense", 4000, 30), 0.35, {}),
    "standardize": (
        lambda: generate("whole", 8000, 16),
        3.5,
        {"metric": "euclidean", "standardize": True},
    ),
    "particles": (lambda: matrix("particles", 1500), 0.3, {"transform": "sqrt"}),
    # Copies of a few points of a grid: ties everywhere, and distances of exactly the threshold.
    "grid": (
        lambda: np.random.default_rng(0).integers(1, 6, (20_000, 4)),
        2,
        {"metric": "euclidean"},
    ),
}


@pytest.mark.parametrize("method", ["sequential", "rounds"])
@pytest.mark.parametrize("table", SHUFFLED)
def test_shuffled_order(db, table, method):
    rows, threshold, space = SHUFFLED[table]
    db.load("t", [rows()])
    fit = f"ringkm_incremental(v, {threshold}, {literal(space | {'method': method})})"
    assert conditions_that_change(db, "t", fit, MB // 4) == []
    db.store_model("fitted", f"SELECT {fit} FROM t")
    assert broken_promises(db, "t", "fitted") == []


def test_extend_in_shuffled_order(db):
    db.load("t", [generate("dense", 4000, 30)])
    db.store_model("start", "SELECT ringkm_incremental(v, 0.35) FROM t WHERE id <= 200")
    assert conditions_that_change(db, "t", "ringkm_extend(v, (TABLE start))", MB // 4) == []


@each("method", METHODS)
@each("space", SPACES[::2])
@pytest.mark.parametrize("row_order", ["shuffled", "input"])
def test_every_way_to_label_agrees(db, row_order, space, method):
    x = generate("sparse", 1000, 30)
    db.load("t", [x])
    db.rows("INSERT INTO t SELECT id + 1000, v FROM t WHERE id % 5 = 0 UNION ALL SELECT 0, NULL")
    options = literal(space | method | {"row_order": row_order})
    arguments = f"{telling_threshold(x, space)}, {options}"
    db.store_model("fit", f"SELECT ringkm_incremental(v, {arguments} ORDER BY id) FROM t")
    assert_labels_agree(db, "ringkm_incremental_label", "ringkm_incremental_rows", arguments)


@each_kind
def test_score(db, kind):
    x, space = generate(kind, 2500, 12).astype(float), {"metric": "euclidean"}
    threshold = telling_threshold(x, space)
    db.load("t", [x])
    db.store_model("fit", in_input_order("t WHERE id <= 1200", threshold, space))
    assert db.value("SELECT (ringkm_score(v, model)).unassigned FROM t, fit") > 0
    assert_scores_agree(db, x, threshold)
