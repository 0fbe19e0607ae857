"""This build against an earlier one, for bench/against."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import psycopg

import shapes
from contenders import Statement, duration
from database import PARALLEL_SCAN, Database, literal
from harness import Bench, Row

QUERY_WIDTH = 110
# The fit whose model each of these starts from.
STARTS = {"refine": "cluster", "step": "cluster", "extend": "incremental", "recount": "extend"}
CHOICES: dict[str, dict[str, list[object]]] = {
    "space": {"unit_length": [False, False, True], "seed": [0, 1, 2]},
    "k-means": {
        "init": ["auto", "auto", "kmeans++", "random"],
        "restarts": [1, 1, 1, 2],
        "max_iter": [0, 3, 300],
        "tolerance": [0, 1e-5, 1e-2],
    },
    "threshold": {
        "method": ["sequential", "rounds"],
        "absorb_below": [1, 2, 5],
    },
    "settings": {
        "ringkm.threads": [1, 2, 3],
        "ringkm.memory_limit": ["1GB", "1GB", "2MB"],
        "ringkm.device": ["cpu", "cpu", "cpu", "opencl"],
        "ringkm.simd": ["auto", "auto", "portable"],
    },
}


def slowdowns() -> list[Row]:
    """Of the statements that have run since the last call."""
    rows = []
    for statement in filter(lambda statement: statement.earlier_times, Statement.compared):
        # Neighbouring runs meet the same spells of the machine.
        pairs = list(zip(statement.times, statement.earlier_times, strict=True))
        rows.append(
            {
                "statement": " ".join(statement.query.split())[-QUERY_WIDTH:],
                "settings": " ".join(f"{name}={to}" for name, to in statement.settings.items()),
                "results": "same" if statement.result == statement.earlier_result else "differ",
                "earlier": duration(statistics.median(statement.earlier_times)),
                "now": statement.timing,
                "change": f"{statistics.median(now / then for now, then in pairs) - 1:+.1%}",
            }
        )
    Statement.compared.clear()
    return rows


def choose(rng: np.random.Generator, kind: str) -> dict[str, Any]:
    return {name: values[rng.integers(len(values))] for name, values in CHOICES[kind].items()}


def fits(rng: np.random.Generator, shape: shapes.Shape, table: str, near: float) -> dict[str, str]:
    """Queries for a model, by name. Some start from an earlier one's, in the table of its name."""
    space = {**shape.case(0).options, **choose(rng, "space")}
    if "metric" not in space:
        space |= {"metric": "euclidean", "standardize": bool(rng.random() < 0.3)}
    kmeans = space | choose(rng, "k-means") | ({"max_k": shape.k + 2} if shape.k < 9 else {})
    threshold = literal(space | choose(rng, "threshold"))
    is_plain = space["metric"] == "euclidean" and not (space["unit_length"] or space["standardize"])
    reach = near if is_plain else float(rng.choice([0.05, 0.3, 0.7]))
    weight = ", w" if "weights" in shape.flags else ""
    half = f"{table} WHERE id % 2 = 0"
    return {
        "cluster": f"ringkm_cluster(v, {shape.k}, {literal(kmeans)}{weight}) FROM {half}",
        "refine": f"ringkm_refine(v, model, NULL{weight}) FROM {table}, cluster",
        "step": f"ringkm_step(v, model) FROM {table}, cluster",
        "distributed": f"ringkm_cluster_distributed('{table}', 'v', {shape.k}, {literal(kmeans)})",
        "incremental": f"ringkm_incremental(v, {reach}, {threshold}) FROM {half}",
        "extend": f"ringkm_extend(v, model) FROM {table}, incremental WHERE id % 2 = 1",
        "recount": f"ringkm_refine(v, model) FROM {table}, extend",
    }


def uses(table: str, fit: str) -> dict[str, str]:
    rows = f"ringkm_assign_rows('SELECT id, v FROM {table}', model)"
    each = "ringkm_assign(v, model), ringkm_distance(v, model)"
    return {
        "assign": f"SELECT id, {each} FROM {table}, {fit}",
        "assign_rows": f"SELECT r.* FROM {fit}, {rows} r",
        "nearest": f"SELECT id, ARRAY(SELECT ringkm_nearest(v, model, id % 5)) FROM {table}, {fit}",
        "score": f"SELECT ringkm_score(v, model) FROM {table}, {fit}",
        "tree": f"SELECT t.* FROM {fit}, ringkm_tree(model) t",
        "layout": f"SELECT l.* FROM {fit}, ringkm_layout(model) l",
    }


def outcome(db: Database, query: str) -> str:
    """A refusal is an outcome too."""
    digest = f"SELECT md5(string_agg(q::text, ' ' ORDER BY q::text)) FROM ({query}) q"
    try:
        return str(db.rows_here(digest))
    except (psycopg.DataError, psycopg.OperationalError) as error:
        return f"error: {error.diag.message_primary}"


def same_results(bench: Bench) -> Iterator[Row]:
    """Every kind of fit and use of a model, on --count random tables, options and settings.

    Needs bench/against and an OpenCL device. Each result must have the earlier build's bytes.
    """
    db, seed = bench.db, bench.arguments.seed
    assert db.earlier is not None
    rng = np.random.default_rng(seed)
    counts: Counter[tuple[str, str]] = Counter()
    db.set(PARALLEL_SCAN | {"ringkm.max_threads": 3, "client_min_messages": "error", "jit": "off"})

    def compare(name: str, query: str) -> bool:
        assert db.earlier is not None
        now, then = outcome(db, query), outcome(db.earlier, query)
        verdict = "differ" if now != then else "refused" if now.startswith("error") else "same"
        counts[name, verdict] += 1
        if now != then:
            print(f"{shape}, {settings}: {query}: {now}, but earlier {then}", flush=True)
        return verdict == "same"

    for drawn in islice(shapes.draw(seed), bench.arguments.count):
        # One in five has sums so large that the threads share them.
        is_large = rng.random() < 0.2
        dims = drawn.dims % 300 + (400 if is_large else 3)
        rows = min(int(2 ** rng.uniform(10 if is_large else 5, 15)), 400_000 // dims)
        shape = replace(drawn, dims=dims, k=drawn.k % 200 + (200 if is_large else 1), rows=rows)
        case, settings = shape.case(seed), choose(rng, "settings")
        table, x = bench.table(case), next(shape.blocks(seed))
        near = float(np.sort(np.linalg.norm(x - x[0], axis=1))[len(x) // 8]) or 1.0
        models = set()
        with db.using(settings):
            for name, fit in fits(rng, shape, table, near).items():
                query = f"SELECT ringkm_model_send(m) FROM (SELECT {fit}) s (m)"
                if (name not in STARTS or STARTS[name] in models) and compare(name, query):
                    db.store_model(name, f"SELECT {fit}")
                    models.add(name)
            for model in sorted(models & {"refine", "extend"}):
                for name, query in uses(table, model).items():
                    compare(name, query)
        bench.discard(case)
    for name in dict.fromkeys(name for name, _ in counts):
        found = {verdict: str(counts[name, verdict]) for verdict in ("same", "refused", "differ")}
        is_shown = counts[name, "same"] > 0 and counts[name, "differ"] == 0
        yield {"call": name, **found, "verdict": "" if is_shown else "WRONG"}
