"""A row's fields are matched to dim_names by name, in every function that takes a vector."""

import numpy as np
import pytest
from psycopg import errors

NAMES = "ringkm_options(dim_names => ARRAY['age', 'spend'])"
# Each gives one value for the table people and the row {v}.
CALLS = {
    "assign": "array_agg(ringkm_assign({v}, model) ORDER BY id)",
    "distance": "array_agg(ringkm_distance({v}, model) ORDER BY id)",
    "nearest": "array_agg((SELECT sum(distance) FROM ringkm_nearest({v}, model, 2)) ORDER BY id)",
    "score": "ringkm_score({v}, model)",
    "refine": "ringkm_refine({v}, model)",
    "extend": "ringkm_extend({v}, types)",
    "step": "ringkm_step({v}, model)",
    "vector": "ringkm_step(ringkm_vector({v}), model)",
    "vector as text": "ringkm_step(ringkm_vector({v})::text::ringkm_vector, model)",
    "cluster": f"ringkm_cluster({{v}}, 2, {NAMES})",
    "incremental": f'ringkm_incremental({{v}}, 9, {NAMES} || \'{{{{"metric": "euclidean"}}}}\')',
}


@pytest.fixture
def people(db):
    db.rows(f"""
        CREATE TABLE people (note text, spend numeric, gone int, joined date, id int, age smallint);
        ALTER TABLE people DROP gone;
        INSERT INTO people SELECT NULL, 100 + i * 37 % 90, now(), i, 20 + i
        FROM generate_series(1, 40) i;
        CREATE TYPE swapped AS (spend float8, age float8);
        CREATE TABLE fit AS
        SELECT ringkm_from_centers('{{{{25,110}},{{50,180}},{{150,30}}}}', {NAMES}) AS model,
               ringkm_from_centers('{{{{25,110}}}}', {NAMES} || '{{"metric": "euclidean"}}', 30)
                   AS types""")
    return db


def distance(db, fields, names):
    """From the center (1, 10, 100, ...), of a row with these fields."""
    center = [[10.0**i for i in range(len(names))]]
    model = "ringkm_from_centers(%s::float8[], ringkm_options(dim_names => %s::text[]))"
    return db.value(f"SELECT ringkm_distance(r, {model}) FROM (SELECT {fields}) r", center, names)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("row", ["ROW(spend, age)::swapped", "people"])
def test_fields_are_matched_by_name(people, call, row):
    def result(v):
        return people.value(f"SELECT ({CALLS[call].format(v=v)})::text FROM people, fit")

    assert result(row) == result("ARRAY[age, spend]") != result("ROW(spend, age)")


def test_distances_by_name_are_numpys(people):
    rows = np.array(people.rows("SELECT age, spend::float8 FROM people ORDER BY id"))
    expected = np.linalg.norm(rows[:, None] - people.centers("fit"), axis=2).min(axis=1)
    found = people.column("SELECT ringkm_distance(people, model) FROM people, fit ORDER BY id")
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT r.* FROM fit, ringkm_assign_rows('SELECT id, v FROM rows', model) r",
        f"SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM rows', 3, {NAMES})",
        f"SELECT ringkm_label(v, 3, {NAMES}) OVER (ORDER BY id) FROM rows",
        f"SELECT ringkm_cluster_distributed('rows', 'v', 3, {NAMES})::text",
    ],
    ids=["assign_rows", "cluster_rows", "label", "distributed"],
)
def test_queries_windows_and_shards_match_by_name(people, query):
    people.rows("CREATE TABLE rows AS SELECT id, ARRAY[age, spend] AS v FROM people")
    expected = people.rows(query)
    people.rows("DROP TABLE rows; CREATE TABLE rows AS SELECT id, people AS v FROM people")
    assert people.rows(query) == expected


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ("1 AS x, 10 AS y", ["age", "spend"]),
        ("1 AS age, 10 AS y", ["age", "spend ($)"]),
        ("1 AS age, 10 AS spend", ["Age", "Spend"]),
        ('10 AS "A", 1 AS a', ["a", "A"]),
        ("1 AS kg, 10 AS other", ["kg", "kg"]),
        ("1 AS a, 10 AS a", ["a", "a"]),
        ("1 AS a, 10 AS a", ["a", "b"]),
        ("10 AS b, 5 AS c, 6 AS c, 1 AS a", ["a", "b"]),
    ],
)
def test_names_that_leave_no_doubt(db, fields, names):
    assert distance(db, fields, names) == 0


@pytest.mark.parametrize(
    ("fields", "names", "message"),
    [
        ("10 AS spend, 1 AS years", ["age", "spend"], 'no field "age"'),
        ("10 AS spend, 1 AS age", ["Age", "Spend"], 'no field "Age"'),
        ("'x' AS note, 1 AS age, 10 AS spent", ["age", "spend"], 'no field "spend"'),
        ("1 AS age, 2 AS age, 10 AS spend", ["age", "spend"], 'more than one field named "age"'),
        ("100 AS b, 1 AS a, 10 AS c", ["a", "a", "b"], "repeats a name"),
        ("true AS spend, 1 AS age", ["age", "spend"], "field 1 of the vector has type boolean"),
    ],
)
def test_names_that_do_are_refused(db, fields, names, message):
    with pytest.raises(errors.ProgrammingError, match=message):
        distance(db, fields, names)


def test_an_anonymous_row_goes_by_position_whatever_the_names(db):
    model = "ringkm_from_centers('{{1,10}}', ringkm_options(dim_names => '{f2,f1}'))"
    assert db.value(f"SELECT ringkm_distance(ROW(1, 10), {model})") == 0


def test_models_with_other_names_from_row_to_row(db):
    db.rows("""
        CREATE TABLE models AS
        SELECT id, ringkm_from_centers('{{0,0}}', ringkm_options(dim_names => names::text[])) model
        FROM (VALUES (0, '{a,b}'), (1, '{c,a}'), (2, '{b,c}')) n (id, names)""")
    found = db.column("""
        SELECT ringkm_distance(r, (SELECT model FROM models WHERE id = i % 3))
        FROM (SELECT 3 AS a, 4 AS b, 12 AS c) r, generate_series(0, 8) i ORDER BY i""")
    assert found**2 == pytest.approx([25, 153, 160] * 3)


def test_a_renamed_column_is_noticed_within_a_transaction(people):
    people.rows("""
        CREATE FUNCTION far(p swapped, m ringkm_model) RETURNS float8 LANGUAGE plpgsql
        AS 'BEGIN RETURN ringkm_distance(p, m); END'""")
    query = "SELECT far(ROW(110, 25), model) FROM fit"
    with people.connection.transaction():
        assert people.value(query) == 0
        for old, new in (("age", "x"), ("spend", "age"), ("x", "spend")):
            people.rows(f"ALTER TYPE swapped RENAME ATTRIBUTE {old} TO {new}")
        assert people.value(query) == pytest.approx(np.hypot(40, 5))


def test_a_refit_that_renames_the_elements(people):
    def refit(row, names):
        call = f"ringkm_refine({row}, model, ringkm_options(dim_names => '{names}'))"
        return people.value(f"""
            SELECT {call}::text
            FROM people, fit, LATERAL (SELECT spend AS money, age AS years) renamed""")

    expected = refit("ARRAY[age, spend]", "{years,money}")
    assert refit("people", "{years,money}") == refit("renamed", "{years,money}") == expected
    with pytest.raises(errors.AmbiguousColumn, match="other fields than the model's"):
        refit("people", "{spend,age}")


def test_the_text_of_a_named_vector(people):
    query = 'SELECT ringkm_vector(r)::text FROM (SELECT 1.5 AS "a AS b", NULL::int AS c, now()) r'
    text = people.value(query)
    assert text == '{1.5,NULL,NULL} AS {"a AS b",c,NULL}'
    assert people.value("SELECT %s::ringkm_vector::text", text) == text
    unnamed = "ringkm_from_centers('{{1,2,3}}')"
    with pytest.raises(errors.DatatypeMismatch, match="field 3 of the vector is not a number"):
        people.rows(f"SELECT ringkm_step(%s::ringkm_vector, {unnamed})", text)
    for bad in ("{1,2} AS {a}", "{} AS {}", "{{1}} AS {{a}}", "{x} AS {a}", "{1} AS a"):
        with pytest.raises(errors.InvalidTextRepresentation):
            people.rows("SELECT %s::ringkm_vector", bad)
