"""Sizes at which a single allocation or a 32-bit count would fail."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from support import generate


def test_more_than_a_gigabyte_of_rows(db):
    x = generate("dense", 1000, 450)
    db.load("t", [x])
    db.store_centers("start", x[:3], {})
    # Slicing detoasts each array once, not once for each copy.
    rows = "(SELECT v[:] AS v FROM t OFFSET 0) detoasted"
    fit = "SELECT ringkm_refine(v, (SELECT model FROM start), '{\"max_iter\": 2}')"
    columns = (
        "SELECT size::float8 || center FROM ({}) f (model), ringkm_centers(model) ORDER BY cluster"
    )

    once = db.column(columns.format(f"{fit} FROM t"))
    often = db.column(columns.format(f"{fit} FROM {rows}, generate_series(1, 600)"))

    assert_array_equal(often[:, 0], 600 * once[:, 0])
    assert_allclose(often[:, 1:], once[:, 1:], rtol=1e-15)


def test_rows_times_k_beyond_32_bits(db):
    db.load("t", [np.arange(65_537)[:, None]])
    db.store_model("fit", "SELECT ringkm_cluster(v, 65536) FROM t")
    summary = db.rows("SELECT clusters, rows, cost FROM fit, ringkm_info(model)")
    assert summary == [(65_536, 65_537, 0.5)]
