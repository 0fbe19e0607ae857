"""ringkm_profile against exact fractions, and numeric arrays against PostgreSQL's own cast."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ROWS, DIMS = 40, 37
# The powers of ten that the values span.
FLOAT_SPANS = [(0, 0), (-45, -38), (-45, 37), (30, 37)]
DOUBLE_SPANS = [(99, 100), (-140, 100), (-324, 100), (-165, -150), (-324, -305)]
# What the manual allows a standard deviation to lose to underflow.
UNDERFLOW = 1e-160


def mixed_rows(span, dtype):
    """Dense, sparse and empty rows with negative zeros, some in a narrower form than the others."""
    rng = np.random.default_rng([abs(power) for power in span])
    x = rng.uniform(-1, 1, (ROWS, DIMS)) * 10.0 ** rng.uniform(*span, (ROWS, DIMS))
    x *= rng.random(x.shape) < rng.choice([0, 0.1, 0.5, 1], (ROWS, 1))
    if span[0] <= 0 <= span[1]:
        x[::7] = np.rint(np.clip(x[::7], -30000, 30000))
        x[1::7] = np.clip(x[1::7], -1e38, 1e38).astype(np.float32)
    return x.astype(dtype).astype(float)


def load(db, x):
    db.rows("CREATE TABLE t (id int, v float8[])")
    for number, row in enumerate(x.tolist()):
        db.rows("INSERT INTO t VALUES (%s, %s)", number, row)


def profile(db, argument):
    return db.rows(f"SELECT (ringkm_profile({argument})).* FROM t")[0]


def exact_moments(column):
    values = [Fraction(value) for value in column]
    mean = sum(values) / len(values)
    variance = sum((value - mean) ** 2 for value in values) / len(values)
    return float(mean), float((Decimal(variance.numerator) / variance.denominator).sqrt())


@pytest.mark.parametrize("span", FLOAT_SPANS + DOUBLE_SPANS, ids=str)
def test_profile_is_exact_and_repeats(db, span):
    x = mixed_rows(span, np.float32 if span in FLOAT_SPANS else np.float64)
    load(db, x)
    means, deviations = np.array([exact_moments(column) for column in x.T.tolist()]).T

    found = rows, mean, stddev, nonzero = profile(db, "v")
    assert rows == ROWS
    assert_array_equal(nonzero, np.count_nonzero(x, axis=0))
    assert_allclose(mean, means, rtol=0, atol=1e-320)  # near underflow, the last bit
    assert_allclose(stddev, deviations, rtol=5e-16, atol=UNDERFLOW)

    assert profile(db, "v ORDER BY id DESC") == found
    if span in FLOAT_SPANS:
        assert profile(db, "v::real[]") == found
    db.rows("SET ringkm.simd = 'portable'")
    assert profile(db, "v") == found


@pytest.mark.parametrize("rows", [1, 2, 7, 1000])
def test_equal_rows_have_no_deviation(db, rows):
    row = (np.random.default_rng(0).uniform(0.1, 1, 424) * 10.0 ** np.arange(-323, 101)).tolist()
    db.rows("CREATE TABLE t AS SELECT %s::float8[] AS v FROM generate_series(1, %s)", row, rows)
    _, mean, stddev, _ = profile(db, "v")
    assert_array_equal(mean, row)
    assert_array_equal(stddev, 0)


@pytest.mark.parametrize("storage", ["PLAIN", "MAIN", "EXTERNAL"])
@pytest.mark.parametrize("dims", [1, 3, 9, 150])
def test_numeric_arrays_are_read_as_a_cast_reads_them(db, storage, dims):
    """Elements of any length follow one another, behind short, long and toasted headers."""
    db.rows("CREATE TABLE t (id int, v numeric[])")
    db.rows(f"ALTER TABLE t ALTER v SET STORAGE {storage}")
    db.rows(f"""INSERT INTO t
        SELECT id, array_agg((left(h::text || abs(h)::text, 2 + abs(h % 29)::int)
                              || 'e' || h / 29 % 70)::numeric * sign(i % 5)::int)
        FROM generate_series(1, 60) id, generate_series(1, {dims}) i, hashint8extended(id, i) h
        GROUP BY id""")
    read = db.column("SELECT (ringkm_profile(v)).mean FROM t GROUP BY id ORDER BY id")
    assert_array_equal(read, db.column("SELECT v::float8[] FROM t ORDER BY id"))
