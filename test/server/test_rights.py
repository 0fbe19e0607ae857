"""An unprivileged role: row security holds, and nothing is found through search_path."""

import pytest
from psycopg import errors

from support import connected, generate

QUERY = "'SELECT id, v FROM scratch.t'"
MODEL = "ringkm_from_centers('{{0,0,0},{3,3,3}}')"
# Each gives the number of rows that it saw.
READERS = {
    "cluster_rows": f"SELECT count(*) FROM ringkm_cluster_rows({QUERY}, 2)",
    "incremental_rows": f"SELECT count(*) FROM ringkm_incremental_rows({QUERY}, 0.3)",
    "assign_rows": f"SELECT count(*) FROM ringkm_assign_rows({QUERY}, {MODEL})",
    "typed cluster": f"SELECT count(*) FROM ringkm_cluster_rows(NULL::int, {QUERY}, 2)",
    "typed incremental": f"SELECT count(*) FROM ringkm_incremental_rows(NULL::int, {QUERY}, 0.3)",
    "typed assign": f"SELECT count(*) FROM ringkm_assign_rows(NULL::int, {QUERY}, {MODEL})",
    "distributed": "SELECT rows FROM ringkm_info(ringkm_cluster_distributed('scratch.t', 'v', 2))",
}
each_reader = pytest.mark.parametrize("reader", READERS.values(), ids=READERS)


@pytest.fixture
def guest(db):
    """A role's own connection. It may read one in ten of the 500 rows of scratch.t."""
    db.load("t", [generate("dense", 500, 3)])
    db.rows("""
        CREATE ROLE guest LOGIN;
        CREATE SCHEMA guest AUTHORIZATION guest;
        GRANT USAGE ON SCHEMA scratch TO guest;
        GRANT SELECT ON t TO guest;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY tenth ON t USING (id % 10 = 0)
    """)
    with connected(user="guest") as connection:
        yield connection
    db.rows("RESET ROLE; DROP OWNED BY guest CASCADE; DROP ROLE guest")


@each_reader
def test_row_security(db, guest, reader):
    assert guest.value(reader) == 50
    # Nothing prepared for one role may serve the next.
    assert db.value(reader) == 500
    db.rows("SET ROLE guest")
    assert db.value(reader) == 50


@each_reader
def test_a_column_that_may_not_be_read(db, guest, reader):
    db.rows("REVOKE SELECT ON t FROM guest; GRANT SELECT (id) ON t TO guest")
    with pytest.raises(errors.InsufficientPrivilege):
        guest.rows(reader)


@each_reader
def test_errors_do_not_tell_of_hidden_rows(db, guest, reader):
    db.rows("INSERT INTO t VALUES (501, '{1,NaN,3}'), (502, '{1}')")
    assert guest.value(reader) == 50


def test_an_objective_that_may_not_be_run(db, guest):
    db.rows("""
        CREATE FUNCTION secret(float8[]) RETURNS float8 RETURN $1[1] ^ 2;
        REVOKE EXECUTE ON FUNCTION secret FROM PUBLIC
    """)
    with pytest.raises(errors.InsufficientPrivilege):
        guest.rows("SELECT * FROM ringkm_minimize('scratch.secret(float8[])', '{0}', '{1}')")


def test_only_two_settings_are_open_to_all(db):
    ours = "SELECT name FROM pg_settings WHERE name LIKE 'ringkm.%' AND context <> 'superuser'"
    assert sorted(db.column(ours)) == ["ringkm.simd", "ringkm.threads"]


def test_what_is_withheld(guest):
    withheld = "proname LIKE 'ringkm%' AND NOT has_function_privilege(oid, 'EXECUTE')"
    names = guest.column(f"SELECT proname FROM pg_proc WHERE {withheld} ORDER BY 1")
    assert list(names) == ["ringkm_devices", "ringkm_finish", "ringkm_peek"]


@each_reader
def test_search_path_finds_no_impostor(db, guest, reader):
    """Every function, aggregate and type of the extension gets a twin, ahead of it in the path."""
    twins = db.column("""
        SELECT format('CREATE FUNCTION guest.%I(%s) RETURNS int LANGUAGE sql RETURN 1 / 0',
                      proname, replace(oidvectortypes(proargtypes), '"any"', 'real[]'))
        FROM pg_proc
        WHERE (proname LIKE 'ringkm%' OR proname IN ('count', 'array_agg', 'unnest'))
          AND NOT proargtypes::regtype[] && '{internal,cstring,anyelement,anyarray}'
          AND oidvectortypes(proargtypes) !~ 'any[a-z]'
    """)
    for statement in twins:
        guest.rows(statement)
    guest.rows("CREATE TYPE guest.ringkm_model AS (); CREATE TYPE guest.jsonb AS ()")
    guest.rows("GRANT USAGE ON SCHEMA guest TO PUBLIC")

    db.set({"search_path": "guest, pg_catalog, public"})
    qualified = reader.replace("ringkm_", "public.ringkm_").replace("count(", "pg_catalog.count(")
    assert db.value(qualified) == 500
