"""The suite of fits whose centers take most of the memory limit."""

import time
from collections.abc import Iterator

from psycopg import errors

from contenders import Statement, duration
from database import literal
from harness import Bench, Row

THRESHOLD = 0.02


def attempt(bench: Bench, name: str, query: str) -> Row:
    """A refusal is a result too, and how long it takes matters."""
    statement = Statement(bench.db, query, {"jit": "off"})
    began = time.perf_counter()
    try:
        statement.warm_up()
        result = f"{statement.result[0]:,}" if statement.result else ""
    except (errors.ConfigurationLimitExceeded, errors.ProgramLimitExceeded) as error:
        result = str(error.diag.message_primary)
    # An earlier build's turn does not count.
    elapsed = duration(time.perf_counter() - began - statement.earlier_seconds)
    return {"statement": name, "time": elapsed, "memory": statement.peak, "result": result}


def many_centers(bench: Bench) -> Iterator[Row]:
    """Threshold 0.02 on embeddings, which makes nearly every row a cluster; and k-means too large.

    Each statement runs once. Memory is the backend's peak, with PostgreSQL's own copies of a model
    that it stores or reads. The result is a number of clusters, or the error.
    """
    table = bench.table(bench.workload("embeddings", 100_000, 1))

    def clusters(fit: str) -> str:
        return f"SELECT (ringkm_info({fit})).clusters FROM {table}"

    fit = f"ringkm_incremental(v, {THRESHOLD})"
    rounds = f"ringkm_incremental(v, {THRESHOLD}, {literal({'method': 'rounds'})})"
    labels = f"SELECT ringkm_incremental_label(v, {THRESHOLD}) OVER () FROM {table}"
    rows = f"ringkm_incremental_rows('SELECT id, v FROM {table}', {THRESHOLD})"
    bench.db.rows("DROP TABLE IF EXISTS ringkm_bench.fitted")
    bench.db.rows("CREATE UNLOGGED TABLE fitted (model ringkm_model)")
    for name, query in {
        "k-means, k = 40,000": clusters("ringkm_cluster(v, 40000)"),
        "sequential": clusters(fit),
        "rounds": clusters(rounds),
        "window": f"SELECT max(label) FROM ({labels}) labels (label)",
        "rows": f"SELECT max(cluster) FROM {rows}",
        "fit and store": f"INSERT INTO fitted SELECT {fit} FROM {table}",
        "label 100 rows with it": "SELECT count(DISTINCT ringkm_assign(v, model))"
        f" FROM fitted, (SELECT v FROM {table} LIMIT 100) few",
    }.items():
        if bench.selected(name):
            yield attempt(bench, name, query)


SUITES = (many_centers,)
