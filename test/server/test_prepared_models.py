"""A connection keeps prepared models, within the memory limit and never out of date."""

import pytest
from psycopg import errors

from database import MB

DIMS = 500
ORIGIN = f"array_fill(0::real, '{{{DIMS}}}')"
# Reading a model of 400 centers takes 200 pages, and reading its digest under 10.
PAGES_OF_A_MODEL = 200


def model(value, centers=400):
    """Its distance from the origin is the value."""
    return f"ringkm_from_centers(array_fill({value} / sqrt({DIMS}), '{{{centers},{DIMS}}}'))"


def create_models(db, count):
    db.set({"jit": "off", "max_parallel_workers_per_gather": 0})
    db.rows(f"""
        CREATE UNLOGGED TABLE models AS
        SELECT id, {model("id")} AS model FROM generate_series(1, {count}) id""")


def models_read(db, query):
    [plan] = db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")
    pages = plan["Plan"]["Shared Hit Blocks"] + plan["Plan"]["Shared Read Blocks"]
    return pages // PAGES_OF_A_MODEL


def use(number):
    return f"SELECT ringkm_distance({ORIGIN}, model) FROM models WHERE id = {number}"


def in_turn(count, rounds):
    """Each row needs another model than the last."""
    chosen = f"(SELECT model FROM models WHERE id = 1 + i % {count})"
    rows = f"generate_series(0, {count * rounds - 1}) i"
    return f"SELECT ringkm_distance({ORIGIN}, {chosen}) FROM {rows}"


def held(db):
    """How many models are prepared, and their bytes."""
    [both] = db.rows("""
        SELECT count(*), coalesce(sum(total_bytes), 0)
        FROM pg_backend_memory_contexts WHERE name = 'ringkm labeler'""")
    return both


def test_a_model_is_prepared_once_in_a_connection(db):
    create_models(db, 1)
    assert [models_read(db, use(1)) for _ in range(3)] == [1, 0, 0]


def test_it_outlasts_errors_and_rollbacks(db):
    create_models(db, 1)
    with db.connection.transaction(force_rollback=True), db.connection.transaction():
        db.rows(use(1))
    with pytest.raises(errors.ArraySubscriptError):
        db.rows("SELECT ringkm_assign('{1}', model) FROM models")
    db.rows(f"""
        DO $$BEGIN PERFORM ringkm_assign({ORIGIN}, model) / 0 FROM models;
             EXCEPTION WHEN division_by_zero THEN END$$""")
    assert models_read(db, use(1)) == 0
    assert db.value(use(1)) == pytest.approx(1)


def test_one_that_failed_in_a_search_is_dropped(db):
    db.rows("""
        CREATE TABLE narrow AS
        SELECT ringkm_cluster(ARRAY[x], 1, '{"standardize": true}') AS model
        FROM unnest('{-1e-100,1e-100}'::float8[]) x""")
    query = "SELECT distance FROM narrow, ringkm_nearest(ARRAY[%s::float8], model, 1)"
    assert (db.value(query, 3e-100), held(db)[0]) == (pytest.approx(3), 1)
    with pytest.raises(errors.NumericValueOutOfRange):
        db.rows(query, 1e100)
    assert held(db)[0] == 0
    assert db.value(query, 3e-100) == pytest.approx(3)


def test_a_changed_model_is_used_at_once(db, other):
    create_models(db, 1)
    other.set({"search_path": "scratch, public"})
    changes = [
        "UPDATE models SET model = {}",
        "TRUNCATE models; INSERT INTO models VALUES (1, {})",
        "ALTER TABLE models ALTER model TYPE ringkm_model USING {}",
        "DROP TABLE models; CREATE TABLE models AS SELECT 1 AS id, {} AS model",
    ]
    for value, change in enumerate(changes, 2):
        assert db.value(use(1)) == pytest.approx(value - 1)
        other.rows(change.format(model(value)))
        assert db.value(use(1)) == pytest.approx(value)
        other.rows("VACUUM FULL models")
    with db.connection.transaction(force_rollback=True):
        db.rows(changes[0].format(model(9)))
        assert db.value(use(1)) == pytest.approx(9)
    assert db.value(use(1)) == pytest.approx(5)


def test_each_transaction_reads_the_digest_since_a_toast_id_can_be_given_out_again(db):
    create_models(db, 1)
    db.rows(use(1))
    explain = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {use(1)}"
    cursor = db.connection.execute(f"BEGIN; {explain}; {explain}; COMMIT; {explain}")
    pages = []
    while cursor.nextset():
        if cursor.description:
            pages.append(cursor.fetchone()[0][0]["Plan"]["Shared Hit Blocks"])
    assert pages[0] == pages[2] > pages[1]


def test_another_instruction_set_prepares_it_again(db):
    create_models(db, 1)
    db.rows(use(1))
    with db.connection.transaction():
        db.set({"ringkm.simd": "portable"})
        assert models_read(db, use(1)) == 1
    assert (models_read(db, use(1)), held(db)[0]) == (0, 1)


def test_lowering_the_limit_frees_models(db):
    create_models(db, 10)
    db.rows(in_turn(10, 1))
    assert held(db)[0] == 10
    db.set({"ringkm.memory_limit": "8MB"})
    assert 4 * MB < held(db)[1] <= 8 * MB
    db.set({"ringkm.memory_limit": "64kB"})
    assert (db.value(use(3)), held(db)[0]) == (pytest.approx(3), 0)


def test_models_that_are_used_once_do_not_fill_the_limit(db):
    create_models(db, 40)
    db.rows(in_turn(40, 1))
    assert 16 * MB < held(db)[1] < 40 * MB


def test_models_that_are_used_in_turn_are_all_kept(db):
    create_models(db, 40)
    assert models_read(db, in_turn(40, 12)) < 2 * 40 + 10
    assert models_read(db, in_turn(40, 12)) < 10


def test_just_beyond_the_limit_most_rows_still_find_their_model(db):
    create_models(db, 40)
    db.set({"ringkm.memory_limit": "32MB"})
    with db.connection.transaction():
        assert db.column(in_turn(40, 10)) == pytest.approx(list(range(1, 41)) * 10)
        assert 40 > held(db)[0] > 30
        assert held(db)[1] < (32 + 64) * MB
        assert models_read(db, in_turn(40, 10)) < 400 / 2
    assert held(db)[1] <= 32 * MB
