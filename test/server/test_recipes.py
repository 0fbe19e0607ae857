"""The manual's own text does what the manual says, for labels and refits."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reference
from backups import contents, each_restore, new_database, restored
from database import literal
from support import connected, wait_for
from test_docs import CREATE, DOCS, TABLES, blocks, run_sql

LABELS, REFITTING = DOCS / "labels.md", DOCS / "refitting.md"
NEW_FIT = "UPDATE public.fit SET model = (SELECT ringkm_cluster(spectrum, 7) FROM samples)"
NEW_ROW = "INSERT INTO public.samples SELECT -id, spectrum FROM examples.particles WHERE id = {}"


def block(page, words):
    [text] = [text for text in blocks(page, "sql") if words in text]
    return text


@pytest.fixture
def labelled():
    """A connection to a database that has followed labels.md."""
    with new_database() as name, connected(dbname=name) as db:
        run_sql(TABLES + CREATE + "".join(blocks(LABELS, "sql")), name)
        yield db


def name_of(db):
    return db.connection.info.dbname


def assert_labels(db, label="cluster", model="public.fit"):
    rows = db.rows(f"SELECT spectrum, {label} FROM public.samples")
    nearest, _ = reference.nearest(np.array([v for v, _ in rows]), db.centers(model))
    numbers = db.column(f"SELECT cluster FROM {model}, ringkm_centers(model) ORDER BY cluster")
    assert [cluster for _, cluster in rows] == numbers[nearest].tolist()


def assert_first_labels(db):
    first = "(SELECT first_model() AS model) f"
    assert_labels(db, "first_cluster", first)
    indexed = "SELECT id FROM samples WHERE ringkm_assign(spectrum, first_model()) = 3"
    with db.using({"enable_seqscan": "off"}):
        assert "samples_ringkm_assign_idx" in str(db.rows(f"EXPLAIN {indexed}"))
        found = sorted(db.rows(indexed))
    assert found == db.rows("SELECT id FROM samples WHERE first_cluster = 3 ORDER BY id") != []


@each_restore
def test_each_way_of_keeping_labels_restores(labelled, parallel):
    with restored(name_of(labelled), parallel) as db:
        for statement in ("SELECT", NEW_ROW.format(1), NEW_FIT):
            db.rows(statement)
            assert_labels(db)
            assert_first_labels(db)


def test_the_triggers_allow_a_restore_of_the_data_alone(labelled):
    expected = contents(labelled)
    dump = ["pg_dump", "--data-only", "--schema=public", name_of(labelled)]
    data = subprocess.check_output(dump, text=True)
    labelled.rows("DELETE FROM fit; DELETE FROM samples")
    run_sql(data, name_of(labelled))
    assert contents(labelled) == expected


def test_labels_stay_current_under_any_search_path(labelled, connect):
    writer = connect(dbname=name_of(labelled), options="-csearch_path=")
    writer.rows("CREATE TEMP TABLE fit (model int); CREATE TEMP TABLE samples (id int)")
    for statement in (
        NEW_ROW.format(1),
        "UPDATE public.samples SET spectrum = spectrum[2:] || spectrum[1] WHERE id < 50",
        "UPDATE public.samples SET cluster = 99 WHERE id < 50",
        "UPDATE public.fit SET model = public.ringkm_keep(model, '{2,5}')",
        NEW_ROW.format(2),
    ):
        writer.rows(statement)
        assert_labels(labelled)
    writer.rows("TRUNCATE public.fit")
    assert labelled.value("SELECT count(cluster) FROM samples") == 0


@pytest.mark.parametrize("refit_first", [False, True])
def test_a_row_that_is_written_during_a_refit(labelled, connect, other, refit_first):
    refit = "UPDATE fit SET model = ringkm_keep(model, '{10}')"
    first, second = (refit, NEW_ROW.format(1))[:: 1 if refit_first else -1]
    waiter = connect(dbname=name_of(labelled))
    with ThreadPoolExecutor(1) as pool:
        with labelled.connection.transaction():
            labelled.rows(first)
            waiting = pool.submit(waiter.rows, second)
            wait_for(lambda: other.value("SELECT pg_blocking_pids(%s)", waiter.pid))
        waiting.result()
    assert_labels(labelled)


def test_mending_a_function_that_reads_a_table():
    """The model's table sorts after the rows', so a restore fills it too late."""
    create = TABLES + CREATE + block(LABELS, "CREATE TABLE samples")
    unsafe = """
        INSERT INTO fit SELECT ringkm_cluster(spectrum, 10) FROM samples;
        CREATE TABLE stored AS TABLE fit;
        CREATE FUNCTION first_model() RETURNS ringkm_model IMMUTABLE
            RETURN (SELECT model FROM stored);
        ALTER TABLE samples ADD first_cluster int
            GENERATED ALWAYS AS (ringkm_assign(spectrum, first_model())) STORED;
        CREATE INDEX ON samples (ringkm_assign(spectrum, first_model()));
    """
    gset = block(LABELS, "\\gset").splitlines()[0]
    function = block(LABELS, "CREATE FUNCTION first_model").split(";")[0]
    repairs = re.findall(r"`((?:UPDATE|REINDEX TABLE) samples[^`]*)`", LABELS.read_text())
    mend = f"{gset}\n{function.replace('CREATE', 'CREATE OR REPLACE')};{';'.join(repairs)}"
    with new_database() as name:
        run_sql(create + unsafe, name)
        with restored(name) as damaged:
            assert damaged.value("SELECT count(first_cluster) FROM samples") == 0
            run_sql(mend, name_of(damaged))
            assert_first_labels(damaged)
            with restored(name_of(damaged)) as db:
                assert_first_labels(db)


def test_what_stays_of_a_deleted_row(db):
    db.rows("""
        CREATE TABLE t AS SELECT ARRAY[x] AS v FROM unnest('{0,1,2,3,1000}'::int[]) x;
        CREATE TABLE kmeans AS SELECT ringkm_cluster(v, 2) AS model FROM t;
        CREATE TABLE threshold AS
            SELECT ringkm_incremental(v, 9, ringkm_options('euclidean')) AS model FROM t;
        DELETE FROM t WHERE v = '{1000}'
    """)

    def clusters(table, options):
        refined = f"(SELECT ringkm_refine(v, model, {literal(options)}) FROM t, {table})"
        return db.rows(f"SELECT center[1], size FROM ringkm_centers({refined}) ORDER BY 1")

    assert clusters("kmeans", {"max_iter": 0}) == [(1.5, 4), (1000, 0)]
    assert clusters("threshold", {}) == [(1.5, 4), (1000, 0)]
    assert max(clusters("kmeans", {}))[0] <= 3


def fit_and_refine(db, before, after, k, options):
    """Follows refitting.md through one night."""
    tables, _ = block(REFITTING, "CREATE TABLE models").split("INSERT")
    db.load("t", [before], float8=True)
    db.rows(f"{tables} CREATE TABLE particles AS SELECT v AS spectrum FROM t; DROP TABLE t")
    db.rows(f"""INSERT INTO models
                SELECT '2000-01-01', ringkm_cluster(spectrum, {k}, {literal(options)})
                FROM particles""")
    db.load("t", [after], float8=True)
    db.rows("DELETE FROM particles; INSERT INTO particles SELECT v FROM t")
    db.rows(block(REFITTING, "ringkm_refine"))


@pytest.mark.parametrize(
    ("options", "growth"),
    [
        ({"standardize": True}, [3, 3]),
        ({"standardize": True}, [3, 0.5]),
        ({"standardize": True, "max_k": 11}, [3, 3]),
        ({"transform": "sqrt"}, [3, 3]),
        ({}, [3, 3]),
    ],
)
def test_the_cost_check_compares_like_with_like(db, options, growth):
    rng = np.random.default_rng(0)
    before, after = (rng.standard_normal((2000, 2)) * scale + 20 for scale in (1, growth))
    before, after = before * [1, 1000], after * [1, 1000]
    fit_and_refine(db, before, after, 10, options)
    k = len(db.centers("latest"))
    same = {name: value for name, value in options.items() if name != "max_k"}
    db.store_model("fresh", f"SELECT ringkm_cluster(v, {k}, {literal(same)}) FROM t")

    rows = reference.transformed(after, options)
    unit = rows.std(axis=0) if "standardize" in options else 1
    refined, fresh = (
        (((rows[:, None] - db.centers(model)) / unit) ** 2).sum(axis=2).min(axis=1).sum()
        for model in ("latest", "fresh")
    )
    ratio = db.value(block(REFITTING, ".cost"))
    assert ratio == pytest.approx(refined / fresh)
    assert growth[0] != growth[1] or 0.9 < ratio < 1.1


def test_the_list_of_moves_shows_a_cluster_that_lost_its_rows(db):
    before = np.array([[0.0], [1], [0.5], [10], [10], [100]])
    after = np.array([[0.0], [0], [0], [1], [1], [1], [10], [10], [10]])
    fit_and_refine(db, before, after, 3, {})
    moves = {row[0]: row[3:] for row in db.rows(block(REFITTING, "AS moved"))}
    assert moves == {1: (None, 0.5), 2: (None, 0), 3: ("gone", None), 4: ("new", None)}
