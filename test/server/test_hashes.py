"""Rows that a weak hash would take for copies of each other are still told apart."""

import pytest

# As a double, the first word of XXH3's secret. It cancels the word that follows it.
CANCELLING = "'-1.2871419303333068e-08'::float8"


@pytest.fixture(params=["i * 1000, 1, 1", "i * 1000, 1, 1, 2, 3, 4, 5, 6, 7"])
def colliding_rows(db, request):
    db.rows(f"""CREATE TABLE t AS SELECT i AS id, ARRAY[{CANCELLING}, {request.param}] AS v
                FROM generate_series(1, 100) i""")


@pytest.mark.usefixtures("colliding_rows")
def test_a_distributed_fit_sees_every_row(db):
    db.store_model("fit", "SELECT ringkm_cluster_distributed('t', 'v', 4)")
    sizes = db.column("SELECT size FROM fit, ringkm_centers(model)")
    assert len(sizes) == 4
    assert sizes.max() <= 27


@pytest.mark.usefixtures("colliding_rows")
@pytest.mark.parametrize(
    "fit",
    [
        """ringkm_cluster(v, 7, '{"init": "random", "max_iter": 0}' ORDER BY id %s)""",
        """ringkm_incremental(v, 9000, '{"metric": "euclidean"}' ORDER BY id %s)""",
    ],
)
def test_their_order_has_no_effect(db, fit):
    assert db.value(f"SELECT {fit % 'ASC'} = {fit % 'DESC'} FROM t")
