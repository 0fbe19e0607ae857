"""The suite of conversions of a large model. Its docstring heads its table."""

import time
from collections.abc import Iterator
from contextlib import suppress

import psycopg

from database import MB, Database
from harness import Bench, Row

DIMS = 1000
CONVERSIONS = ("model::jsonb", "model::json", "model::text", "as_jsonb::ringkm_model")


def store(db: Database, clusters: int, with_jsonb: bool) -> None:
    db.rows(f"""
        DROP TABLE IF EXISTS ringkm_bench.converted;
        CREATE UNLOGGED TABLE converted (model ringkm_model, as_jsonb jsonb);
        ALTER TABLE converted ALTER as_jsonb SET STORAGE external;
        INSERT INTO converted
        SELECT model, {"model" if with_jsonb else "NULL"}
        FROM (SELECT ringkm_from_centers(array_agg(
                  ARRAY(SELECT random() + 0 * c FROM generate_series(1, {DIMS}))))
              FROM generate_series(1, {clusters}) c) fit (model)""")


def measure(conversion: str) -> Row:
    """In a new backend, so that its memory is the conversion's alone."""
    db = Database()
    query = f"SELECT pg_column_size({conversion}) FROM ringkm_bench.converted"
    result = "refused"

    def convert() -> None:
        nonlocal result
        with suppress(psycopg.errors.ProgramLimitExceeded):
            result = f"{db.rows_here(query)[0][0] / MB:.0f} MB"

    began = time.perf_counter()
    peak = db.peak_private_memory_during(convert)
    seconds = time.perf_counter() - began

    delays = []
    for share in (0.2, 0.4, 0.6):
        milliseconds = max(round(1000 * share * seconds), 1)
        began = time.perf_counter()
        with suppress(psycopg.errors.QueryCanceled, psycopg.errors.ProgramLimitExceeded):
            db.rows_here(f"SET LOCAL statement_timeout = {milliseconds}; {query}")
        delays.append(time.perf_counter() - began - milliseconds / 1000)
    db.connection.close()
    return {
        "conversion": conversion,
        "result": result,
        "seconds": f"{seconds:.2f}",
        "peak MB": f"{peak / MB:.0f}",
        "cancel, ms": f"{1000 * max(0, *delays):.0f}",
    }


def conversions(bench: Bench) -> Iterator[Row]:
    """A large model to and from JSON, and one that is too large for jsonb.

    The last column is the longest wait for any of three cancels, spread over the conversion.
    """
    for clusters, fits in ((12_200, True), (14_000, False)):
        store(bench.db, round(clusters * bench.arguments.scale), with_jsonb=fits)
        size = bench.db.value("SELECT pg_column_size(model) FROM converted")
        for conversion in CONVERSIONS if fits else CONVERSIONS[:1]:
            yield {"model": f"{size / MB:.0f} MB"} | measure(conversion)
    bench.db.rows("DROP TABLE converted")
