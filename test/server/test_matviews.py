"""A materialized view that gives ringkm a query either restores, or is refused when it is made."""

import psycopg
import pytest

from backups import contents, each_restore, new_database, restored
from support import connected, generate

UNQUALIFIED = "SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM t', 3)"
MODEL = "ringkm_from_centers('{{0,0},{5,5}}')"
CALLS = [
    "ringkm_cluster_rows({}, 3)",
    "ringkm_cluster_rows(NULL::int, {}, 3)",
    "ringkm_cluster_rows(k => 3, query => {})",
    "ringkm_incremental_rows({}, 2, ringkm_options('euclidean'))",
    "ringkm_incremental_rows(NULL::int, {}, 2, ringkm_options('euclidean'))",
    f"ringkm_assign_rows({{}}, {MODEL})",
    f"ringkm_assign_rows(NULL::int, {{}}, {MODEL})",
]
OBJECTS = f"""
    CREATE FUNCTION same(v real[]) RETURNS real[] RETURN v;
    CREATE FUNCTION looked_up(key int) RETURNS real[] STABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT v FROM t WHERE id = key); END';
    CREATE OPERATOR ! (RIGHTARG = real[], FUNCTION = same);
    CREATE DOMAIN spectrum AS real[];
    CREATE VIEW unqualified AS {UNQUALIFIED};
    CREATE VIEW unqualified_vectors AS SELECT ARRAY[distance] AS v FROM unqualified;
    CREATE MATERIALIZED VIEW z_source AS TABLE t;
    CREATE MATERIALIZED VIEW z_later AS TABLE z_source;
    CREATE VIEW over_source AS TABLE z_source;
    CREATE FUNCTION read_source() RETURNS SETOF t STABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN QUERY TABLE public.over_source; END';
    CREATE FUNCTION atomic_source() RETURNS SETOF t BEGIN ATOMIC TABLE z_source; END;
    CREATE FUNCTION inlined_source() RETURNS SETOF t STABLE LANGUAGE sql AS 'TABLE public.z_source';
    CREATE FUNCTION wrapped() RETURNS SETOF int LANGUAGE plpgsql AS $$ BEGIN
        RETURN QUERY SELECT cluster FROM public.ringkm_cluster_rows('TABLE t', 3); END $$;
    CREATE FUNCTION with_path() RETURNS SETOF int LANGUAGE sql SET search_path FROM CURRENT
        AS 'SELECT wrapped()';
"""
TEMPORARY = """
    CREATE TEMP TABLE passing AS TABLE t;
    CREATE TEMP VIEW passing_view AS TABLE t;
    CREATE FUNCTION public.read_passing() RETURNS SETOF t LANGUAGE sql AS 'TABLE passing';
    CREATE DOMAIN pg_temp.passing_type AS real[];
    CREATE FUNCTION pg_temp.passing(v real[]) RETURNS real[] RETURN v;
"""
QUALIFY, PERMANENT, NAME_IT = "Qualify each", "Make it permanent", "Name it in the view's own"


def rows_of(query):
    return f"SELECT * FROM ringkm_cluster_rows($q${query}$q$, 3)"


def computed(query):
    """Its text is known only once the view runs."""
    return f"SELECT r.* FROM (VALUES ($q${query}$q$)) v (q), ringkm_cluster_rows(q, 3) r"


def distributed(source):
    return f"SELECT ringkm_cluster_distributed({source}, 'v', 3)"


REFUSED = [
    *((f"SELECT * FROM {call}".replace("{}", "'TABLE t'"), QUALIFY) for call in CALLS),
    (rows_of("SELECT id, same(v) FROM public.t"), QUALIFY),
    (rows_of("SELECT id, !v FROM public.t"), QUALIFY),
    (rows_of("SELECT id, v::spectrum FROM public.t"), QUALIFY),
    (rows_of("SELECT id, ARRAY[cluster] FROM public.ringkm_cluster_rows('TABLE t', 3)"), QUALIFY),
    (rows_of("SELECT id, ARRAY[cluster] FROM public.unqualified"), QUALIFY),
    ("TABLE unqualified", QUALIFY),
    (f"WITH w AS ({UNQUALIFIED}) SELECT count(*) FROM w", QUALIFY),
    (f"SELECT false AND EXISTS ({UNQUALIFIED}) AS never_run", QUALIFY),
    ("SELECT (ringkm_cluster_rows(format('TABLE %I', 't'), 3)).id", QUALIFY),
    # From version 17 this cast fails before ringkm is called.
    (distributed("'t'::text"), 'relation "t" does not exist'),
    (distributed("'unqualified_vectors'"), QUALIFY),
    (rows_of("TABLE passing"), PERMANENT),
    (rows_of("TABLE pg_temp.passing_view"), PERMANENT),
    (rows_of("SELECT id, pg_temp.passing(v) FROM public.t"), PERMANENT),
    (rows_of("SELECT id, v::passing_type FROM public.t"), PERMANENT),
    (distributed("'passing'"), PERMANENT),
    (rows_of("TABLE public.z_source"), NAME_IT),
    (rows_of("TABLE public.over_source"), NAME_IT),
    (rows_of("SELECT id, (SELECT v FROM public.z_source LIMIT 1) FROM public.t"), NAME_IT),
    (distributed("'public.z_source'::text"), NAME_IT),
]
REFUSED_WHEN_RUN = [
    (computed("TABLE t"), QUALIFY),
    (computed("TABLE passing"), PERMANENT),
    (rows_of("SELECT id, public.looked_up(id) FROM public.t"), QUALIFY),
    ("SELECT wrapped()", QUALIFY),
    (rows_of("SELECT * FROM public.read_passing()"), PERMANENT),
    (distributed("(SELECT 'pg_temp.passing'::text)"), PERMANENT),
]
OUT_OF_ORDER = [
    computed("TABLE public.z_source"),
    *(rows_of(f"SELECT * FROM public.{kind}_source()") for kind in ("read", "atomic", "inlined")),
]
ACCEPTED = [
    *(query + " WHERE EXISTS (TABLE z_source)" for query in OUT_OF_ORDER),
    *(f"SELECT * FROM {call}".replace("{}", "'TABLE public.t'") for call in CALLS),
    rows_of("SELECT id, OPERATOR(public.!) public.same(v)::public.spectrum FROM public.t"),
    rows_of("WITH t AS (SELECT i, ARRAY[abs(i)] FROM generate_series(1, 9) i) TABLE t"),
    rows_of("TABLE public.z_source") + " WHERE EXISTS (TABLE z_source)",
    rows_of("TABLE public.over_source") + " WHERE EXISTS (TABLE z_later)",
    computed("TABLE public.t"),
    distributed("'t'"),
    distributed("'z_source'"),
    distributed("'over_source'"),
    "SELECT with_path()",
    "SELECT id, ringkm_label(same(v), 3) OVER () FROM z_source",
]


def fill(db):
    db.load("t", [generate("dense", 50, 2)])
    db.rows(OBJECTS)


@pytest.fixture(scope="module")
def database():
    with new_database() as name:
        with connected(dbname=name) as db:
            db.rows("CREATE EXTENSION ringkm")
            fill(db)
        yield name


@pytest.fixture
def db(database):
    """Not the usual kind of connection, which has loaded the library already."""
    with psycopg.connect(dbname=database) as connection:
        connection.execute(TEMPORARY)
        yield connection
        connection.rollback()


def assert_refused(db, statement, hint):
    with pytest.raises(psycopg.Error) as error, db.transaction():
        db.execute(statement)
    assert hint in str(error.value)


@pytest.mark.parametrize(("query", "hint"), REFUSED)
def test_refused(db, query, hint):
    assert_refused(db, f"CREATE MATERIALIZED VIEW m AS {query} WITH NO DATA", hint)
    assert_refused(db, f"CREATE MATERIALIZED VIEW m AS {query}", hint)
    assert db.execute(f"CREATE TABLE m AS {query}").rowcount > 0


@pytest.mark.parametrize(("query", "hint"), REFUSED_WHEN_RUN)
def test_refused_when_it_first_runs(db, query, hint):
    assert_refused(db, f"CREATE MATERIALIZED VIEW m AS {query}", hint)
    db.execute(f"CREATE MATERIALIZED VIEW m AS {query} WITH NO DATA")
    assert_refused(db, "REFRESH MATERIALIZED VIEW m", hint)


@pytest.mark.parametrize("query", OUT_OF_ORDER)
def test_a_materialized_view_that_is_seen_only_when_it_is_read(db, query):
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(notice.message_hint))
    assert_refused(db, f"CREATE MATERIALIZED VIEW m AS {query}", NAME_IT)
    db.execute(f"CREATE MATERIALIZED VIEW named AS {query} WHERE EXISTS (TABLE z_source)")
    db.execute(f"CREATE MATERIALIZED VIEW m AS {query} WITH NO DATA")
    db.execute("REFRESH MATERIALIZED VIEW named; REFRESH MATERIALIZED VIEW m")
    assert [NAME_IT in hint for hint in warnings] == [True]


def test_only_a_view_that_is_made_as_in_a_restore_goes_unchecked(db):
    statement = f"CREATE MATERIALIZED VIEW m AS {rows_of('TABLE public.z_source')}"
    db.execute("SET LOCAL check_function_bodies = off")
    assert_refused(db, statement, NAME_IT)
    db.execute(f"{statement} WITH NO DATA")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT pg_temp.passing('{1}')",
        "SELECT '{1}'::passing_type",
        "TABLE over_passing",
        "SELECT * FROM read_passing()",
        "SELECT * FROM read_source()",
        "SELECT ringkm_label(pg_temp.passing(v), 3) OVER () FROM t",
        f"SELECT count(*) FROM ({rows_of('TABLE public.t')}) r, read_source()",
    ],
)
def test_what_is_not_given_to_ringkm_is_not_checked(db, query):
    db.execute("CREATE VIEW over_passing AS SELECT pg_temp.passing('{1}')")
    db.execute(f"CREATE MATERIALIZED VIEW m AS {query}; REFRESH MATERIALIZED VIEW m")
    assert sorted(db.execute("TABLE m")) == sorted(db.execute(query))


def test_the_path_of_a_function_that_creates_the_view_does_not_count(db):
    db.execute("""CREATE FUNCTION make() RETURNS void LANGUAGE plpgsql SET search_path = public
                  AS 'BEGIN CREATE MATERIALIZED VIEW m AS SELECT wrapped(); END'""")
    assert_refused(db, "SELECT make()", QUALIFY)


def test_the_table_may_come_later(db):
    db.execute(f"CREATE MATERIALIZED VIEW m AS {rows_of('TABLE public.later')} WITH NO DATA")
    db.execute("CREATE TABLE later AS TABLE t; REFRESH MATERIALIZED VIEW m")
    assert db.execute("TABLE m").rowcount == 50
    assert db.execute(UNQUALIFIED).rowcount == 50


def test_the_check_needs_no_rights(db):
    db.execute("""CREATE ROLE maker; CREATE SCHEMA own AUTHORIZATION maker;
                  REVOKE USAGE ON SCHEMA public FROM PUBLIC;
                  REVOKE SELECT ON pg_depend FROM PUBLIC; SET ROLE maker""")
    assert db.execute("CREATE MATERIALIZED VIEW own.m AS SELECT 1").rowcount == 1


@each_restore
def test_the_accepted_restore(database, parallel):
    with new_database(template=database) as name, connected(dbname=name) as db:
        for i, query in enumerate(ACCEPTED):
            db.rows(f"CREATE MATERIALIZED VIEW a_{i} AS {query}")
            db.rows(f"CREATE MATERIALIZED VIEW a_{i}_empty AS {query} WITH NO DATA")
            assert sorted(db.rows(f"TABLE a_{i}")) == sorted(db.rows(query))
        with restored(name, parallel) as copy:
            assert contents(copy) == contents(db)


def test_a_view_from_version_1_0_that_restores_by_the_order_of_names_still_does():
    with new_database() as name, connected(dbname=name) as db:
        db.rows("CREATE EXTENSION ringkm VERSION '1.0'")
        fill(db)
        db.rows(f"CREATE MATERIALIZED VIEW zz AS {rows_of('TABLE public.z_source')}")
        db.rows("ALTER EXTENSION ringkm UPDATE; REFRESH MATERIALIZED VIEW zz")
        db.rows("CREATE MATERIALIZED VIEW IF NOT EXISTS zz AS SELECT 1")
        with restored(name) as copy:
            assert contents(copy) == contents(db)
