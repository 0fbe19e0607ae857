"""Every SQL interface beside a floor: the least that PostgreSQL must do for such a statement."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from contenders import Statement, ratio
from database import literal
from harness import Bench, Case, Row
from workloads import block_sizes

CLUSTERS = 8
ONE_BACKEND = {"max_parallel_workers_per_gather": 0, "jit": "off"}
# Rows and dimensions. Arrays of the last shape lie in the TOAST table.
SHAPES = {"small": (2_000, 12), "long": (400_000, 24), "wide": (20_000, 640)}
ARRAY_TYPES = ("real[]", "float8[]", "smallint[]", "integer[]", "bigint[]", "numeric[]")
PGVECTOR_TYPES = ("vector", "halfvec", "sparsevec")


@dataclass
class Trial:
    name: str
    query: str
    floor: str


def blobs(rows: int, dims: int, seed: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng([seed, dims])
    centers = rng.normal(300, 60, (CLUSTERS, dims))
    for n in block_sizes(rows):
        yield rng.choice(centers, n) + rng.normal(0, 20, (n, dims))


def each_table(bench: Bench) -> Iterator[tuple[str, str, int]]:
    """Gives a shape's name, its table and its dimensions, with its models in the table fitted."""
    seed = bench.arguments.seed
    for name, (rows, dims) in SHAPES.items():
        count = max(round(rows * bench.arguments.scale), 100)
        if not bench.selected(name):
            continue
        blocks = partial(blobs, count, dims, seed)
        table = bench.table(Case(name, CLUSTERS, f"blobs_{count}_{dims}_{seed}", blocks))
        bench.db.rows(f"""
            DROP TABLE IF EXISTS ringkm_bench.fitted;
            CREATE TABLE fitted AS
            SELECT ringkm_cluster(v, {CLUSTERS}) AS means, ringkm_incremental(v, 0.4) AS types
            FROM {table};
            ANALYZE fitted""")
        yield f"{count:,} x {dims}", table, dims


def compare(bench: Bench, shape: str, trial: Trial) -> Row:
    ours, floor = (Statement(bench.db, query, ONE_BACKEND) for query in (trial.query, trial.floor))
    bench.race(ours, floor)
    return {
        "input": shape,
        "statement": trial.name,
        "ringkm": ours.timing,
        "memory": ours.peak,
        "floor": floor.timing,
        "ringkm / floor": ratio(ours, floor),
    }


def row_trials(table: str) -> Iterator[Trial]:
    scan = f"SELECT count(array_ndims(v)) FROM {table}, fitted"
    for call in (
        f"ringkm_cluster(v, {CLUSTERS})",
        f"ringkm_cluster(v, {CLUSTERS}, NULL, id % 7)",
        *(
            f"ringkm_cluster(v, {CLUSTERS}, {literal(options)})"
            for options in ({"metric": "cosine"}, {"metric": "pearson"}, {"standardize": True})
        ),
        "ringkm_refine(v, means)",
        "ringkm_step(v, means)",
        "ringkm_incremental(v, 0.4)",
        f"ringkm_incremental(v, 0.4, {literal({'method': 'rounds'})})",
        "ringkm_extend(v, types)",
        "ringkm_score(v, means)",
        "ringkm_score(v, types)",
        "ringkm_profile(v)",
    ):
        yield Trial(call, f"SELECT pg_column_size({call}) FROM {table}, fitted", scan)
    for function in ("ringkm_assign", "ringkm_distance"):
        for call in (f"{function}(v, means)", f"{function}(v, types)"):
            yield Trial(call, f"SELECT count({call}) FROM {table}, fitted", scan)

    lateral = f"SELECT count(*) FROM {table}, fitted, "
    call = "ringkm_nearest(v, means, 3)"
    yield Trial(call, lateral + call, lateral + "generate_series(array_ndims(v), 3)")

    window = f"SELECT count(n) FROM (SELECT {{}} OVER () FROM {table}) s (n)"
    for call in (f"ringkm_label(v, {CLUSTERS})", "ringkm_incremental_label(v, 0.4)"):
        yield Trial(call, window.format(call), window.format("max(array_ndims(v))"))

    stored = f"WITH r AS MATERIALIZED (SELECT id, array_ndims(v), 0::float8 FROM {table})"
    for function, subject in (("cluster", CLUSTERS), ("incremental", 0.4), ("assign", "means")):
        call = f"ringkm_{function}_rows('SELECT id, v FROM {table}', {subject})"
        floor = f"{stored} SELECT count(*) FROM r"
        yield Trial(f"ringkm_{function}_rows", f"SELECT count(*) FROM fitted, {call}", floor)

    call = f"ringkm_cluster_distributed('{table}', 'v', {CLUSTERS})"
    yield Trial("ringkm_cluster_distributed", f"SELECT pg_column_size({call})", scan)


def functions(bench: Bench) -> Iterator[Row]:
    """Each function that reads rows, with eight clear clusters, against reading those rows."""
    for shape, table, _ in each_table(bench):
        for trial in row_trials(table):
            yield compare(bench, shape, trial)


def vector_types(bench: Bench) -> Iterator[Row]:
    """ringkm_assign over each type of vector, against a function that only detoasts it."""
    db = bench.db
    has_pgvector = db.value("SELECT 'vector' IN (SELECT name FROM pg_available_extensions)")
    if has_pgvector:
        db.rows("CREATE EXTENSION IF NOT EXISTS vector")
    for shape, table, dims in each_table(bench):
        columns = [f"v{i}" for i in range(1, dims + 1)]
        elements = ", ".join(f"v[{i}] AS {name}" for i, name in enumerate(columns, 1))
        forms = {name: (f"v::{name} AS v", "v", "array_ndims(v)") for name in ARRAY_TYPES}
        for name in PGVECTOR_TYPES if has_pgvector else ():
            forms[name] = (f"v::{name} AS v", "v", "v <#> v")
        row = f"ROW({', '.join(columns)})"
        forms["ROW(...)"] = (elements, row, f"pg_column_size({row})")
        for name, (stored, vector, touch) in forms.items():
            db.rows(f"CREATE UNLOGGED TABLE typed AS SELECT {stored} FROM {table}")
            query = "SELECT count({}) FROM typed, fitted"
            ours, floor = query.format(f"ringkm_assign({vector}, means)"), query.format(touch)
            yield compare(bench, shape, Trial(name, ours, floor))
            db.rows("DROP TABLE typed")


MODEL_TRIALS = [
    Trial(name, *(f"SELECT count({value}) FROM models" for value in values))
    for name, *values in (
        ("text out", "length(model::text)", "length(centers::text)"),
        ("text in", "model_text::ringkm_model", "centers_text::float8[]"),
        ("to jsonb", "model::jsonb", "to_jsonb(centers)"),
        ("binary out", "ringkm_model_send(model)", "array_send(centers)"),
        ("ringkm_from_centers", "ringkm_from_centers(centers)", "centers[2:]"),
        ("ringkm_keep", "ringkm_keep(model, '{1,2}')", "centers[1:2]"),
        ("ringkm_info", "ringkm_info(model)", "jsonb_build_object('id', id, 'k', 1, 'c', 0.5)"),
    )
]


def models(bench: Bench) -> Iterator[Row]:
    """Models in and out, against float8 arrays of their centers; and a join with many models."""
    db, scale = bench.db, bench.arguments.scale
    for count, k, dims in ((round(5000 * scale), 4, 12), (2, round(2000 * scale), 640)):
        db.rows(f"""
            DROP TABLE IF EXISTS ringkm_bench.models, ringkm_bench.received;
            CREATE UNLOGGED TABLE models AS
            SELECT id, centers, centers::text AS centers_text, model, model::text AS model_text
            FROM generate_series(1, {count}) id,
                 LATERAL (SELECT array_agg(ARRAY(SELECT random() + 0 * id * c
                                                 FROM generate_series(1, {dims})))
                          FROM generate_series(1, {k}) c) s (centers),
                 ringkm_from_centers(centers) model;
            ANALYZE models""")
        shape = f"{count:,} models of {k:,} x {dims}"
        for trial in MODEL_TRIALS:
            yield compare(bench, shape, trial)

        centers = "SELECT count(center) FROM models, ringkm_centers(model)"
        elements = "SELECT count(*) FROM (SELECT unnest(centers) FROM models) s"
        yield compare(bench, shape, Trial("ringkm_centers", centers, elements))

        join = f"""SELECT count({{}}) FROM models JOIN
            (SELECT 1 + n::bigint * 7919 % {count}, array_fill(n % 10 / 10::real, '{{{{{dims}}}}}')
             FROM generate_series(1, {round(4e7 * scale / (k * dims + 200))}) n) r (id, v)
            USING (id)"""
        ours, floor = (
            join.format("ringkm_assign(v, model)"),
            join.format("array_ndims(centers || v)"),
        )
        yield compare(bench, shape, Trial("ringkm_assign in a join", ours, floor))


SUITES = (functions, vector_types, models)
