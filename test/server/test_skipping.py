"""What invalid => 'skip' leaves out, and what it says when that is every row."""

import pytest
from psycopg import errors

SKIP = "ringkm_options(invalid => 'skip', transform => 'sqrt', metric => 'euclidean')"
MODEL = f"ringkm_from_centers('{{{{1,1}},{{3,3}}}}', {SKIP})"
TYPES = f"ringkm_from_centers('{{{{1,1}}}}', {SKIP}, 1)"
MODEL_FITS = {
    "cluster": f"SELECT ringkm_cluster(v, 2, {SKIP}) FROM t",
    "incremental": f"SELECT ringkm_incremental(v, 1, {SKIP}) FROM t",
    "refine": f"SELECT ringkm_refine(v, {MODEL}) FROM t",
    "extend": f"SELECT ringkm_extend(v, {TYPES}) FROM t",
    "step": f"SELECT ringkm_step(v, {MODEL}) FROM t",
    "distributed": f"SELECT ringkm_cluster_distributed('t', 'v', 2, {SKIP})",
}
FITS = MODEL_FITS | {
    "groups": f"SELECT ringkm_cluster(v, 1, {SKIP}) FROM t GROUP BY id % 2",
    "score": f"SELECT ringkm_score(v, {MODEL}) FROM t",
    "label": f"SELECT ringkm_label(v, 2, {SKIP}) OVER () FROM t",
    "incremental_label": f"SELECT ringkm_incremental_label(v, 1, {SKIP}) OVER () FROM t",
    "cluster_rows": f"SELECT * FROM ringkm_cluster_rows('TABLE t', 2, {SKIP})",
    "incremental_rows": f"SELECT * FROM ringkm_incremental_rows('TABLE t', 1, {SKIP})",
}
GOOD = ["{1,1}", "{1,4}", "{9,9}", "{16,9}"]
BAD = ["{NULL}", "{NaN}", "{}", "{1,2,Infinity}", "{1e200}", "{-1}", "{1,NULL,3}"]


def fill(db, vectors):
    db.rows("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v float8[])")
    numbered = "unnest(%s::text[]) WITH ORDINALITY u (v, id)"
    db.rows(f"INSERT INTO t SELECT id, v::float8[] FROM {numbered}", vectors)


@pytest.mark.parametrize("fit", MODEL_FITS)
def test_an_invalid_row_of_any_length_is_skipped_in_any_place(db, fit):
    fill(db, [*GOOD, None])
    expected = db.value(MODEL_FITS[fit])
    for bad in BAD:
        for place in (0, 2, len(GOOD)):
            fill(db, [*GOOD[:place], bad, *GOOD[place:]])
            assert db.value(MODEL_FITS[fit]) == expected, (bad, place)


def test_a_model_gives_it_no_label(db):
    fill(db, [*BAD, "{9,9}"])
    expected = [None] * len(BAD) + [2]
    for query in (
        f"SELECT ringkm_assign(v, {MODEL}) FROM t",
        f"SELECT cluster FROM t LEFT JOIN ringkm_nearest(v, {MODEL}, 1) ON true",
        f"SELECT cluster FROM ringkm_assign_rows('TABLE t', {MODEL})",
    ):
        assert db.column(f"{query} ORDER BY id").tolist() == expected


def test_a_row_with_a_bad_weight_may_have_any_length(db):
    for vectors in (["{1}", *GOOD], [*GOOD, "{1}"]):
        fill(db, vectors)
        fit = f"ringkm_cluster(v, 2, {SKIP}, cardinality(v) - 1.5)"
        assert db.rows(f"SELECT rows, skipped FROM ringkm_info((SELECT {fit} FROM t))") == [(4, 1)]


@pytest.mark.parametrize("fit", MODEL_FITS)
def test_a_valid_row_of_another_length_is_still_an_error(db, fit):
    for vectors in (["{1}", *GOOD], [*GOOD, "{1}"]):
        fill(db, vectors)
        with pytest.raises(errors.ArraySubscriptError):
            db.rows(MODEL_FITS[fit])


@pytest.mark.parametrize("fit", FITS)
def test_one_notice_if_every_row_is_skipped(db, fit):
    notices = []
    db.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    for vectors, count in ((["{1,NaN}", "{NULL,1}"] * 2, 1), (["{1,NaN}", *GOOD], 0), ([], 0)):
        fill(db, vectors)
        notices.clear()
        db.rows(FITS[fit])
        assert notices == ["every row was skipped"] * count
