"""A database that uses all of version 1.0 works before the update, after it, and from its dumps."""

import hashlib
from pathlib import Path

import pytest

from backups import contents, each_restore, new_database, restored
from support import connected, generate
from test_fixtures import load_stored

MODELS = sorted(Path(__file__).parent.glob("models/*.json"))
ALL_OPTIONS = (
    "'cosine', 'sqrt', true, 2, false, 'skip', '{a,b,c,d}', 7, 'random', 2, 4, 9, 0.5, 'rounds',"
    " 'input', 3, 5, 0.1"
)
COMPARISONS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# Immutable expressions on pairs(id, model, other, v), which has a row for each stored model. Each
# gets a view, a materialized view, an index and a generated column.
EXPRESSIONS = [
    "ringkm_options()",
    "ringkm_options('cosine')",
    f"ringkm_options({ALL_OPTIONS})",
    "ringkm_options(seed => id, metric => 'pearson')",
    "ringkm_options('cosine', sub_threshold => 0.1)",
    "ringkm_model_in(ringkm_model_out(model))",
    "ringkm_model_to_json(model) ->> 'cost'",
    "ringkm_model_to_jsonb(model) -> 'options'",
    "model::jsonb::ringkm_model",
    *(f"ringkm_model_{name}(model, other)" for name in [*COMPARISONS, "cmp"]),
    *(f"model {operator} other" for operator in COMPARISONS.values()),
    "ringkm_model_hash(model)",
    "(ringkm_info(model)).clusters",
    "ringkm_from_centers(ARRAY[v])",
    "ringkm_from_centers(ARRAY[v], threshold => 0.5)",
    "ringkm_keep(model, '{1}')",
    "ringkm_assign(v, model)",
    "ringkm_distance(v, model)",
    "textin(ringkm_vector_out(ringkm_vector(v)))",
    "ringkm_vector_in(ringkm_vector_out(v)) IS NULL",
    "ringkm_partial_in(ringkm_partial_out(NULL)) IS NULL",
    "ringkm_pass_row(v, NULL) IS NULL",
]
ROWS = "'SELECT id, v FROM public.t'"
SEED = "ringkm_options(seed => 1)"
KMEANS, THRESHOLD = (f"(SELECT model FROM fixture WHERE name = '{n}')" for n in ("step", "rounds"))
# On t(id, v).
AGGREGATES = [
    "ringkm_cluster(v, 3)",
    f"ringkm_cluster(v, 3, {SEED})",
    f"ringkm_cluster(v, 3, {SEED}, id)",
    f"ringkm_refine(v, {KMEANS})",
    f"ringkm_refine(v, {KMEANS}, ringkm_options(max_iter => 2))",
    f"ringkm_refine(v, {KMEANS}, NULL, id)",
    "ringkm_incremental(v, 0.3)",
    f"ringkm_incremental(v, 0.3, {SEED})",
    f"ringkm_extend(v, {THRESHOLD})",
    f"ringkm_extend(v, {THRESHOLD}, {SEED})",
    "ringkm_label(v, 3) OVER ()",
    f"ringkm_label(v, 3, {SEED}) OVER ()",
    "ringkm_incremental_label(v, 0.3) OVER ()",
    f"ringkm_incremental_label(v, 0.3, {SEED}) OVER ()",
    f"ringkm_score(v, {KMEANS})",
    "ringkm_bin(id % 5, v[1], 0, 4)",
    "ringkm_profile(v)",
    f"ringkm_step(v, {KMEANS})",
    f"ringkm_step(ROW(v[1], v[2], v[3], v[4]), {KMEANS})",
    "ringkm_pass(ringkm_pass_row(v, NULL)) FILTER (WHERE false)",
]
# In FROM, after pairs.
FUNCTIONS_OF_MODELS = [
    "ringkm_model_send(model)",
    "ringkm_centers(model)",
    "ringkm_centers(model, min_size => 2)",
    "ringkm_info(model)",
    "ringkm_nearest(v, model, 2)",
    "ringkm_layout(model, 0, anchor => model)",
    "ringkm_tree(model, 0, 'centroid')",
    "ringkm_cut(model, 2, 0, linkage => 'centroid')",
    "ringkm_plot(model, 'map')",
]
FUNCTIONS = [
    f"ringkm_report({KMEANS}, 'A title')",
    f"ringkm_cluster_rows({ROWS}, 3)",
    f"ringkm_cluster_rows(NULL::int, {ROWS}, 3, {SEED})",
    f"ringkm_incremental_rows({ROWS}, 0.3, options => {SEED})",
    f"ringkm_incremental_rows(NULL::int, {ROWS}, 0.3)",
    f"ringkm_assign_rows({ROWS}, {KMEANS})",
    f"ringkm_assign_rows(NULL::int, {ROWS}, {KMEANS})",
    "ringkm_cluster_distributed('t', 'v', 3)",
    "ringkm_minimize('bowl(float8[])', '{-1}', '{1}', samples => 50, k => 2)",
    "ringkm_peek(0)",
    "ringkm_finish(0)",
    # What these list depends on the machine and the moment.
    "ringkm_running_fits() LIMIT 0",
    "ringkm_progress LIMIT 0",
    "ringkm_devices() LIMIT 0",
]
QUERIES = [
    *(f"SELECT id, {expression} AS result FROM pairs" for expression in EXPRESSIONS),
    *(f"SELECT {aggregate} FROM t" for aggregate in AGGREGATES),
    *(f"SELECT id, f.* FROM pairs, {function} f" for function in FUNCTIONS_OF_MODELS),
    *(f"SELECT * FROM {function}" for function in FUNCTIONS),
    f"SELECT ringkm_combine({KMEANS})",
]
MEMBERS = """
    (SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
     WHERE refclassid = e.tableoid AND extname = 'ringkm' AND deptype = 'e') members
"""
OUR_FUNCTIONS = f"pg_proc p JOIN {MEMBERS} ON (classid, objid) = (p.tableoid, p.oid)"


def store_models(db, table):
    """As the bytes that 1.0 wrote."""
    db.rows("CREATE TEMP TABLE fixture (model ringkm_model, name text)")
    for path in MODELS:
        load_stored(db, path)
        db.rows("UPDATE fixture SET name = %s WHERE name IS NULL", path.stem)
        db.rows("DROP TABLE bytes")
    db.rows(f"CREATE TABLE {table} AS TABLE fixture; DROP TABLE pg_temp.fixture")


def use_everything(db):
    store_models(db, "public.fixture")
    db.load("t", [generate("whole", 60, 4)])
    db.rows("""
        CREATE INDEX ON fixture (model);
        CREATE INDEX ON fixture USING hash (model);
        CREATE FUNCTION bowl(x float8[]) RETURNS float8 RETURN x[1] * x[1];
        CREATE TABLE pairs AS
        SELECT row_number() OVER w AS id, model, lag(model, 1, model) OVER w AS other,
               ARRAY(SELECT i * i % 7 + 0.5::float8 FROM generate_series(1, dims) i) AS v
        FROM fixture, ringkm_info(model) WINDOW w AS (ORDER BY name);
        CREATE TABLE generated (LIKE pairs);
    """)
    for i, expression in enumerate(EXPRESSIONS):
        kind = db.value(f"SELECT pg_typeof({expression})::text FROM pairs LIMIT 1")
        db.rows(f"ALTER TABLE generated ADD c{i} {kind} GENERATED ALWAYS AS ({expression}) STORED")
        db.rows(f"CREATE INDEX ON pairs (({expression}))")
    db.rows("INSERT INTO generated TABLE pairs")
    for i, query in enumerate(QUERIES):
        db.rows(f"CREATE VIEW view_{i} AS {query}; CREATE MATERIALIZED VIEW kept_{i} AS {query}")


@pytest.fixture(scope="module")
def old():
    """The name of the database at version 1.0."""
    with new_database() as name:
        with connected(dbname=name) as db:
            db.rows("CREATE EXTENSION ringkm VERSION '1.0'; CREATE EXTENSION amcheck")
            use_everything(db)
        yield name


@pytest.fixture(scope="module")
def expected(old):
    with connected(dbname=old) as db:
        return contents(db)


@pytest.fixture(scope="module")
def updated(old):
    with new_database(template=old) as name:
        with connected(dbname=name) as db:
            db.rows("ALTER EXTENSION ringkm UPDATE")
            assert db.value("SELECT extversion FROM pg_extension WHERE extname = 'ringkm'") != "1.0"
        yield name


def assert_works(db, expected):
    assert contents(db) == expected
    db.rows("""SELECT bt_index_check(indexrelid, heapallindexed => true)
               FROM pg_index WHERE indrelid = 'pairs'::regclass""")
    with db.connection.transaction(force_rollback=True):
        # A query that is parsed now must find one function, and the same answer.
        for i, query in enumerate(QUERIES):
            assert (
                sorted(db.rows(f"SELECT ROW(r.*)::text FROM ({query}) r"))
                == expected[f"public.view_{i}"]
            )
            db.rows(f"REFRESH MATERIALIZED VIEW kept_{i}")
        db.rows("DELETE FROM generated; INSERT INTO generated TABLE pairs")
        assert contents(db) == expected

        store_models(db, "pg_temp.original")
        db.rows("SET LOCAL enable_seqscan = off")
        found = "SELECT (SELECT name FROM fixture f WHERE f.model = o.model) FROM original o"
        assert sorted(db.column(found)) == sorted(path.stem for path in MODELS)


def test_the_script_of_version_1_0_is_as_released():
    script = (Path(__file__).parents[2] / "ringkm--1.0.sql").read_bytes()
    released = "bfff0ec35b5eb0f2d254c46ddc2e595127e032b524b8dbe34495bb3a10099d45"
    assert hashlib.sha256(script).hexdigest() == released


VIEWS = "SELECT r.tableoid, r.oid FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class"
IN_EXPRESSIONS = "provolatile = 'i' AND prokind = 'f' AND NOT proretset"


@pytest.mark.parametrize(
    ("users", "allowed"),
    [
        (f"{VIEWS} WHERE relname ~ '^view_'", "true"),
        (f"{VIEWS} WHERE relkind = 'm'", "true"),
        ("SELECT tableoid, oid FROM pg_class WHERE relkind = 'i'", IN_EXPRESSIONS),
        ("SELECT tableoid, oid FROM pg_attrdef", IN_EXPRESSIONS),
    ],
    ids=["views", "materialized views", "indexes", "generated columns"],
)
def test_no_function_is_missed(old, connect, users, allowed):
    """But for those that only PostgreSQL calls: the parts of aggregates, and binary input."""
    uses = connect(dbname=old).rows(f"""
        SELECT p.oid::regprocedure::text,
               EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) IN ({users})
                                                 AND (refclassid, refobjid) = (p.tableoid, p.oid))
        FROM {OUR_FUNCTIONS}
        WHERE {allowed} AND p.oid NOT IN (
            SELECT unnest(ARRAY[aggtransfn, aggcombinefn, aggfinalfn]) FROM pg_aggregate
            UNION SELECT typreceive FROM pg_type)
    """)
    assert len(uses) > 20
    assert [function for function, is_used in uses if not is_used] == []


def test_before_the_update(old, expected, connect):
    assert_works(connect(dbname=old), expected)


def test_after_the_update(updated, expected, connect):
    assert_works(connect(dbname=updated), expected)


@each_restore
@pytest.mark.parametrize("source", ["old", "updated"])
def test_after_a_restore(request, source, parallel, expected):
    with restored(request.getfixturevalue(source), parallel) as db:
        assert_works(db, expected)


def test_no_result_changes_its_columns(old, updated, connect):
    """By identity, for existing views. New queries go by name, and assert_works has those."""
    results = f"""
        SELECT p.oid, pg_get_function_result(p.oid), (
            SELECT string_agg(format('%I %s', attname, atttypid::regtype), ', ' ORDER BY attnum)
            FROM pg_type t JOIN pg_attribute ON attrelid = typrelid WHERE t.oid = prorettype),
            proallargtypes::text, proargnames::text
        FROM {OUR_FUNCTIONS}
    """
    before, after = (set(connect(dbname=name).rows(results)) for name in (old, updated))
    assert len(before) > 70
    assert before - after == set()


def test_the_updated_catalog_is_that_of_a_new_installation(updated, db, connect):
    catalog = f"""
        SELECT pg_describe_object(classid, objid, 0),
               (SELECT description FROM pg_description WHERE (classoid, objoid) = (classid, objid)),
               (SELECT initprivs::text FROM pg_init_privs
                WHERE (classoid, objoid) = (classid, objid)),
               CASE WHEN prokind <> 'a' THEN pg_get_functiondef(p.oid) END,
               pg_get_viewdef(c.oid), coalesce(proacl, relacl, typacl)::text
        FROM {MEMBERS}
        LEFT JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
        LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
        LEFT JOIN pg_type t ON (classid, objid) = (t.tableoid, t.oid)
        ORDER BY 1
    """
    assert connect(dbname=updated).rows(catalog) == db.rows(catalog)


def test_the_update_withholds_peeking_and_finishing(old, updated, connect):
    withheld = f"""SELECT proname::text FROM {OUR_FUNCTIONS}
                   WHERE NOT has_function_privilege('public', p.oid, 'EXECUTE')"""
    before, after = (set(connect(dbname=name).column(withheld)) for name in (old, updated))
    assert before == {"ringkm_devices"}
    assert after == {"ringkm_devices", "ringkm_peek", "ringkm_finish"}


@pytest.mark.parametrize("from_public", [False, True])
def test_earlier_grants_outlast_the_update_and_a_restore(db, from_public):
    holders = """SELECT grantee::regrole::text, is_grantable FROM pg_proc, aclexplode(proacl)
                 WHERE oid = 'ringkm_peek(integer)'::regprocedure AND grantee <> proowner"""
    db.rows("CREATE ROLE upgrade_analyst; CREATE ROLE upgrade_leaver")
    try:
        with new_database() as name:
            with connected(dbname=name) as old:
                old.rows(f"""
                    CREATE EXTENSION ringkm VERSION '1.0';
                    {"REVOKE ALL ON FUNCTION ringkm_peek FROM PUBLIC;" if from_public else ""}
                    GRANT ALL ON FUNCTION ringkm_peek TO upgrade_analyst WITH GRANT OPTION;
                    GRANT ALL ON FUNCTION ringkm_peek TO upgrade_leaver;
                    CREATE FUNCTION ringkm_peek() RETURNS int RETURN 1;
                    ALTER EXTENSION ringkm UPDATE;
                    REVOKE ALL ON FUNCTION ringkm_peek(integer) FROM upgrade_leaver;
                    DROP ROLE upgrade_leaver;
                """)
                assert old.rows(holders) == [("upgrade_analyst", True)]
            with restored(name, False) as again:
                assert again.rows(holders) == [("upgrade_analyst", True)]
    finally:
        db.rows("DROP ROLE IF EXISTS upgrade_analyst, upgrade_leaver")


def test_the_update_needs_no_plpgsql_and_no_earlier_grant():
    with new_database() as name, connected(dbname=name) as db:
        db.rows("""
            DROP EXTENSION plpgsql;
            CREATE EXTENSION ringkm VERSION '1.0';
            REVOKE ALL ON FUNCTION ringkm_peek FROM PUBLIC, CURRENT_USER;
            ALTER EXTENSION ringkm UPDATE;
            GRANT ALL ON FUNCTION ringkm_peek TO pg_monitor;
        """)
        may = "SELECT has_function_privilege(%s, 'ringkm_peek(integer)', 'EXECUTE')"
        assert [db.value(may, role) for role in ("pg_monitor", "public")] == [True, False]
