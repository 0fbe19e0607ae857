"""The distributed fit matches a composite column's fields to dim_names, as a local fit does."""


def test_fields_are_matched_by_name(db):
    db.rows("""
        CREATE TYPE customer AS (spend int, city text, age int);
        CREATE TABLE t AS
        SELECT (id % 2 * 900, 'Oslo', 30 + id % 2)::customer AS v FROM generate_series(1, 5) id""")
    options = "ringkm_options(dim_names => '{age,spend}')"
    db.store_model("fit", f"SELECT ringkm_cluster_distributed('t', 'v', 2, {options})")
    assert db.centers("fit").tolist() == [[31, 900], [30, 0]]
