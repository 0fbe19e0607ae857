"""The suites of every function that reads rows. Each one's docstring heads its table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import peers
from contenders import Library, Statement
from database import literal
from harness import Bench, Case, Row
from passes import watching_passes
from reference import Options
from trials import ONE_BACKEND, Trial, compare
from workloads import block_sizes

CLUSTERS = 8
THRESHOLD = 0.4
# Rows and dimensions. Arrays of the last shape lie in the TOAST table.
SHAPES = {"small": (2_000, 12), "long": (400_000, 24), "wide": (20_000, 640)}
ARRAY_TYPES = ("real[]", "float8[]", "smallint[]", "integer[]", "bigint[]", "numeric[]")
# With the cheapest function of each.
PGVECTOR_TYPES = {"vector": "vector_dims", "halfvec": "vector_dims", "sparsevec": "l2_norm"}
LACKING_CASTS = {"smallint[]": "v::real[]", "bigint[]": "v::real[]"}  # to pgvector's types
PEARSON = {"metric": "pearson"}


def blobs(rows: int, dims: int, seed: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng([seed, dims])
    centers = rng.normal(300, 60, (CLUSTERS, dims))
    for n in block_sizes(rows):
        yield rng.choice(centers, n) + rng.normal(0, 20, (n, dims))


def each_case(bench: Bench) -> Iterator[tuple[Case, int]]:
    """Gives each shape and its dimensions, with its models in the table fitted."""
    seed = bench.arguments.seed
    for name, (rows, dims) in SHAPES.items():
        if not bench.selected(name):
            continue
        count = max(round(rows * bench.arguments.scale), 100)
        blocks = partial(blobs, count, dims, seed)
        case = Case(f"{count:,} x {dims}", CLUSTERS, f"blobs_{count}_{dims}_{seed}", blocks)
        bench.db.rows(f"""
            DROP TABLE IF EXISTS ringkm_bench.fitted;
            CREATE TABLE fitted AS
            SELECT ringkm_cluster(v, {CLUSTERS}) AS model,
                   ringkm_incremental(v, {THRESHOLD}) AS types
            FROM {bench.table(case)};
            ANALYZE fitted""")
        yield case, dims


def library(bench: Bench, peer: peers.Peer, job: peers.Job) -> Library | None:
    return Library("sklearn", job, {"": peer}) if "sklearn" in bench.arguments.peers else None


def kmeans_trials(bench: Bench, case: Case, scan: str) -> Iterator[Trial]:
    def default_fit(options: Options, weighted: bool = False) -> Library | None:
        job = bench.job(replace(case, options=options, weighted=weighted), random_state=0)
        return library(bench, peers.LIBRARIES["sklearn"]["lloyd"], job)

    plain = default_fit({})
    fits = {"": plain, ", NULL, id % 97 / 10::float8": default_fit({}, weighted=True)}
    spaces: list[Options] = [{"metric": "cosine"}, PEARSON, {"standardize": True}]
    for options in spaces:
        fits[f", {literal(options)}"] = default_fit(options if "metric" in options else {})
    for more, peer in fits.items():
        yield aggregate(case, f"ringkm_cluster(v, {CLUSTERS}{more})", scan, peer)
    yield window(case, f"ringkm_label(v, {CLUSTERS})", plain)
    yield query_function(case, "ringkm_cluster_rows", str(CLUSTERS), plain)

    call = f"ringkm_cluster_distributed('{case.table}', 'v', {CLUSTERS})"
    with watching_passes(bench.db, count_rows=False) as passes:
        bench.db.rows(query := f"SELECT pg_column_size({call})")
    scans = f"SELECT count(count) FROM ({' UNION ALL '.join([scan] * len(passes))}) s"
    yield Trial(f"ringkm_cluster_distributed, {len(passes)} passes", query, scans, plain)
    yield aggregate(case, "ringkm_refine(v, model)", scan)
    yield aggregate(case, "ringkm_step(v, model)", scan)


def threshold_trials(bench: Bench, case: Case, scan: str) -> Iterator[Trial]:
    # Birch bounds a cluster's radius, which between unit rows is about this.
    job = bench.job(replace(case, options=PEARSON), threshold=THRESHOLD**0.5)
    birch = library(bench, peers.sklearn_birch, job)
    for call in (
        f"ringkm_incremental(v, {THRESHOLD})",
        f"ringkm_incremental(v, {THRESHOLD}, {literal({'method': 'rounds'})})",
        "ringkm_extend(v, types)",
    ):
        yield aggregate(case, call, scan, birch)
    yield window(case, f"ringkm_incremental_label(v, {THRESHOLD})", birch)
    yield query_function(case, "ringkm_incremental_rows", str(THRESHOLD), birch)


def applying_trials(bench: Bench, case: Case, scan: str) -> Iterator[Trial]:
    scores = library(bench, peers.sklearn_scores, bench.job(case, bench.db.centers("fitted")))
    for model in ("model", "types"):
        yield aggregate(case, f"ringkm_score(v, {model})", scan, scores)
        for call in (f"ringkm_assign(v, {model})", f"ringkm_distance(v, {model})"):
            yield Trial(call, f"SELECT count({call}) FROM {case.table}, fitted", scan)
    yield aggregate(case, "ringkm_profile(v)", scan)
    yield query_function(case, "ringkm_assign_rows", "model")

    lateral, call = f"SELECT count(*) FROM {case.table}, fitted, ", "ringkm_nearest(v, model, 3)"
    yield Trial(call, lateral + call, lateral + "generate_series(array_ndims(v), 3)")


def aggregate(case: Case, call: str, scan: str, peer: Library | None = None) -> Trial:
    return Trial(call, f"SELECT pg_column_size({call}) FROM {case.table}, fitted", scan, peer)


def window(case: Case, call: str, peer: Library | None) -> Trial:
    query = f"SELECT count(n) FROM (SELECT {{}} OVER () FROM {case.table}) s (n)"
    return Trial(call, query.format(call), query.format("max(array_ndims(v))"), peer)


def query_function(case: Case, name: str, subject: str, peer: Library | None = None) -> Trial:
    call = f"{name}('SELECT id, v FROM {case.table}', {subject})"
    stored = f"WITH r AS MATERIALIZED (SELECT id, array_ndims(v), 0::float8 FROM {case.table})"
    floor = f"{stored} SELECT count(*) FROM r"
    return Trial(name, f"SELECT count(*) FROM fitted, {call}", floor, peer)


def functions(bench: Bench) -> Iterator[Row]:
    """Each function that reads rows, with eight clear clusters, against reading those rows.

    The peers are scikit-learn's, on prepared rows in memory: KMeans with its defaults, Birch for
    threshold fits, and labels with two of its scores for ringkm_score. The floor of
    ringkm_cluster_distributed has a scan for each of its passes.
    """
    for case, _ in each_case(bench):
        scan = f"SELECT count(array_ndims(v)) FROM {case.table}, fitted"
        for trials in (kmeans_trials, threshold_trials, applying_trials):
            for trial in trials(bench, case, scan):
                yield compare(bench, case.name, trial)


def by_pgvector(bench: Bench, kind: str, vector: str) -> Statement:
    """It finds only the least distance. OFFSET 0 has each row cast just once."""
    centers = bench.db.rows(f"SELECT center::{kind}::text FROM fitted, ringkm_centers(model)")
    distances = ", ".join(f"v <-> '{center}'" for [center] in centers)
    rows = f"SELECT {vector}::{kind} FROM typed OFFSET 0"
    return Statement(bench.db, f"SELECT count(least({distances})) FROM ({rows}) s (v)", ONE_BACKEND)


def vector_types(bench: Bench) -> Iterator[Row]:
    """ringkm_assign over each type of vector, against a function that only detoasts it.

    Where the server has pgvector, the peer is the least of its distances to the same centers.
    """
    db = bench.db
    has_pgvector = db.value("SELECT 'vector' IN (SELECT name FROM pg_available_extensions)")
    if has_pgvector:
        db.rows("CREATE EXTENSION IF NOT EXISTS vector")
    for case, dims in each_case(bench):
        columns = ", ".join(f"v{i}" for i in range(1, dims + 1))
        elements = ", ".join(f"v[{i}] AS v{i}" for i in range(1, dims + 1))
        forms = {name: (f"v::{name} AS v", "v", "array_ndims(v)") for name in ARRAY_TYPES}
        for name in PGVECTOR_TYPES if has_pgvector else ():
            forms[name] = (f"v::{name} AS v", "v", f"{PGVECTOR_TYPES[name]}(v)")
        forms["ROW(...)"] = (elements, f"ROW({columns})", f"pg_column_size(ROW({columns}))")
        for name, (stored, vector, touch) in forms.items():
            db.rows(f"CREATE UNLOGGED TABLE typed AS SELECT {stored} FROM {case.table}")
            query = "SELECT count({}) FROM typed, fitted"
            trial = Trial(
                name, query.format(f"ringkm_assign({vector}, model)"), query.format(touch)
            )
            if has_pgvector:
                source = {**LACKING_CASTS, "ROW(...)": f"ARRAY[{columns}]"}.get(name, "v")
                kind = name if name in PGVECTOR_TYPES else "vector"
                trial.peer = by_pgvector(bench, kind, source)
            yield compare(bench, case.name, trial)
            db.rows("DROP TABLE typed")


SUITES = (functions, vector_types)
