"""Choosing max_k itself gets a notice, since a better size may lie beyond it."""

import pytest

FITS = {
    "aggregate": "SELECT ringkm_cluster(v, {}) FROM t",
    "groups": "SELECT ringkm_cluster(v, {}) FROM t GROUP BY id % 2",
    "window": "SELECT ringkm_label(v, {}) OVER () FROM t",
    "rows": "SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM t', {})",
    "distributed": "SELECT ringkm_cluster_distributed('t', 'v', {})",
}


@pytest.mark.parametrize("fit", FITS)
def test_the_notice(db, fit):
    db.rows("""CREATE TABLE t AS SELECT id, ARRAY[100 * (id / 20) + id % 20 / 10.0] AS v
        FROM generate_series(0, 79) id""")
    hints = []
    db.connection.add_notice_handler(lambda notice: hints.append(notice.message_hint))
    # The table has four groups.
    for k, max_k, notices in [(2, 4, 1), (2, 6, 0), (4, 4, 0)]:
        hints.clear()
        db.rows(FITS[fit].format(f"{k}, ringkm_options(max_k => {max_k})"))
        assert ["Raise max_k" in hint for hint in hints] == [True] * notices
