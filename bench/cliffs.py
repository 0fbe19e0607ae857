"""The suite of ordinary statements that could repeat work on a model or options for every row."""

from collections.abc import Iterator

import numpy as np

from contenders import Statement
from database import Database, literal
from harness import Bench, Row
from reference import Options
from trials import ONE_BACKEND, Trial, compare, race
from workloads import matrix

TRANSACTIONS = 50


def triggered_inserts(db: Database, table: str, label: str) -> Statement:
    """Each row of the table arrivals goes into a new table, in a transaction of its own."""
    db.rows(f"""
        DROP TABLE IF EXISTS ringkm_bench.{table};
        CREATE UNLOGGED TABLE {table} (v real[], cluster int);
        CREATE OR REPLACE FUNCTION label_{table}() RETURNS trigger LANGUAGE plpgsql
        AS $$BEGIN NEW.cluster := {label}; RETURN NEW; END$$;
        CREATE TRIGGER label BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION label_{table}()
    """)
    loop = f"FOR v IN SELECT a.v FROM arrivals a LOOP INSERT INTO {table} VALUES (v); COMMIT;"
    return Statement(db, f"DO $$DECLARE v real[]; BEGIN {loop} END LOOP; END$$", ONE_BACKEND)


def scan_by_pgvector(db: Database, operator: str) -> Statement | None:
    if not db.value("SELECT 'vector' IN (SELECT name FROM pg_available_extensions)"):
        return None
    db.rows("""
        CREATE EXTENSION IF NOT EXISTS vector;
        DROP TABLE IF EXISTS ringkm_bench.centers;
        CREATE UNLOGGED TABLE centers AS
        SELECT cluster, center::vector FROM fit, ringkm_centers(model)""")
    db.rows("VACUUM ANALYZE centers")
    distance = f"center {operator} (SELECT NEW.v::vector)"
    return triggered_inserts(
        db, "peer", f"(SELECT cluster FROM centers ORDER BY {distance} LIMIT 1)"
    )


def triggers(bench: Bench) -> Iterator[Row]:
    db, seed = bench.db, bench.arguments.seed
    embeddings = matrix("embeddings", 4300 + TRANSACTIONS, seed)[:, :384]
    particles = matrix("particles", 4300 + TRANSACTIONS, seed)
    for rows, k, threshold in (
        (embeddings, 1000, None),
        (embeddings, 4000, None),
        (embeddings, 4300, 0.5),
        (particles, 4300, 0.3),
    ):
        db.rows("DROP TABLE IF EXISTS ringkm_bench.arrivals, ringkm_bench.founders")
        db.load("arrivals", [rows[-TRANSACTIONS:]])
        db.load("founders", [rows[:k]])
        centers = f"array_agg(v ORDER BY id), NULL, {threshold or 'NULL'}"
        db.store_model("fit", f"SELECT ringkm_from_centers({centers}) FROM founders")
        db.rows(f"""
            CREATE OR REPLACE FUNCTION fixed() RETURNS ringkm_model IMMUTABLE LANGUAGE sql
            AS $$SELECT '{db.value("SELECT model::text FROM fit")}'::ringkm_model$$""")
        shape = f"{'threshold, ' if threshold else ''}{k:,} x {rows.shape[1]}"
        for name, label in (
            ("in a table", "(SELECT ringkm_assign(NEW.v, model) FROM fit)"),
            ("as a constant", "ringkm_assign(NEW.v, fixed())"),
        ):
            yield race(
                bench,
                {"input": shape, "statement": f"{TRANSACTIONS} triggers, model {name}"},
                triggered_inserts(db, "ours", label),
                triggered_inserts(db, "floor", "(SELECT array_ndims(NEW.v) FROM fit)"),
                scan_by_pgvector(db, "<=>" if threshold else "<->"),
            )


def joins(bench: Bench) -> Iterator[Row]:
    db, rows = bench.db, 3000
    db.rows("""
        DROP TABLE IF EXISTS ringkm_bench.many;
        CREATE UNLOGGED TABLE many AS
        SELECT (id - 1) / 520 AS id, ringkm_from_centers(array_agg(v)) AS model
        FROM wide GROUP BY 1;
        ANALYZE many""")
    query = f"""SELECT count(ringkm_assign(v, (SELECT model FROM many WHERE id = {{}})))
                FROM (SELECT id, v FROM wide LIMIT {rows}) r (n, v)"""
    limits: list[tuple[int, Options]] = [(12, {}), (16, {}), (32, {"ringkm.memory_limit": "20MB"})]
    for count, settings in limits:
        name = "ringkm_assign, models in turn" + (", a few beyond the limit" if settings else "")
        trial = Trial.of_forms(name, query, f"n % {count}", f"(n - 1) * {count} / {rows}")
        with db.using(settings):
            yield compare(bench, f"{count} models of 1.6 MB", trial)


def options(bench: Bench) -> Iterator[Row]:
    bench.db.rows("""
        DROP TABLE IF EXISTS ringkm_bench.named;
        CREATE TABLE named AS SELECT ARRAY(SELECT i::text FROM generate_series(1, 450) i) AS names;
        ANALYZE named""")
    constant = literal({"dim_names": [str(i) for i in range(1, 451)]})
    subquery = "ringkm_options(dim_names => ARRAY(SELECT i::text FROM generate_series(1, 450) i))"
    aggregate = "SELECT pg_column_size(ringkm_cluster(v, 8, {})) FROM spectra, named"
    window = "SELECT count(n) FROM (SELECT ringkm_label(v, 8, {}) OVER () FROM spectra) s (n)"
    for name, query, ours in (
        ("ringkm_cluster, dim_names from a subquery", aggregate, subquery),
        (
            "ringkm_cluster, dim_names from a column",
            aggregate,
            "ringkm_options(dim_names => names)",
        ),
        ("ringkm_label, dim_names from a subquery", window, subquery),
    ):
        yield compare(bench, "30,000 x 450", Trial.of_forms(name, query, ours, constant))


def lateral_joins(bench: Bench) -> Iterator[Row]:
    db = bench.db
    db.rows("""
        DROP TABLE IF EXISTS ringkm_bench.repeated;
        CREATE UNLOGGED TABLE repeated AS
        SELECT v[:100] FROM generate_series(1, 50), (SELECT v FROM wide LIMIT 400) r;
        ANALYZE repeated""")
    fitting = "SELECT ringkm_cluster(v[:100], 40) FROM wide WHERE id <= 400"
    db.store_model("fit", fitting)
    for name, source in (
        ("in a table", "fit"),
        ("just fitted", f"({fitting}) f (model)"),
        ("as a constant", f"CAST('{db.value('TABLE fit')}' AS ringkm_model) model"),
    ):
        query = f"SELECT count(*) FROM repeated, {source}, ringkm_nearest(v, model, 3)"
        heading = {
            "input": "20,000 x 100, 400 distinct",
            "statement": f"ringkm_nearest, model {name}",
        }
        floor = Statement(db, query, ONE_BACKEND | {"enable_memoize": "off"})
        yield race(bench, heading, Statement(db, query, ONE_BACKEND), floor)


def cliffs(bench: Bench) -> Iterator[Row]:
    """Triggers, joins with many models, options from a subquery, and lateral joins.

    A trigger labels one row in each transaction. Its floor only reads the row, and where the server
    has pgvector, its peer scans a table of the same centers. The other floors are the same
    statement with each model's rows together, with constant options, and without Memoize.
    """
    db, seed = bench.db, bench.arguments.seed
    db.rows("DROP TABLE IF EXISTS ringkm_bench.wide, ringkm_bench.spectra")
    db.load("wide", [np.random.default_rng(seed).standard_normal((32 * 520, 384))])
    db.load("spectra", [matrix("particles", 30_000, seed)])
    for group in (triggers, joins, options, lateral_joins):
        if bench.selected(group.__name__):
            yield from group(bench)
