"""The suites of threshold clustering. Each one's docstring heads its table."""

import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

import threshold_reference
from accuracy import public_set
from contenders import Product, Statement, duration, ratio
from database import MB, literal
from harness import Bench, Case, Row
from reference import Options, oriented, prepare
from speed import CAMPAIGN
from threshold_checks import broken_promises, faults_by_threads, in_input_order
from workloads import particles

THRESHOLD = 0.3  # the paper's
SIGNIFICANT = 10  # a significant cluster has more rows
MILLION = ("particles", 1_000_000, 40)
SQRT = {"transform": "sqrt"}
PAPER_METHODS: dict[str, Options] = {
    "sequential": {},
    "rounds": {"method": "rounds", "sub_threshold": 0},
    **{f"rounds, ST {st}": {"method": "rounds", "sub_threshold": st} for st in (0.3, 0.2, 0.15)},
}


def timed_fit(bench: Bench, case: Case, options: Options, threshold: float) -> Statement:
    """Leaves the model in the table fitted."""
    call = f"ringkm_incremental(v, {threshold}, {literal(options)})"
    create = f"CREATE UNLOGGED TABLE fitted AS SELECT {call} AS model FROM {bench.table(case)}"
    ours = Statement(bench.db, f"DROP TABLE IF EXISTS ringkm_bench.fitted; {create}")
    bench.race(ours)
    bench.db.rows("ANALYZE fitted")
    return ours


def describe(bench: Bench, ours: Statement) -> Row:
    [[clusters, significant]] = bench.db.rows(
        f"SELECT count(*), count(*) FILTER (WHERE size > {SIGNIFICANT})"
        " FROM fitted, ringkm_centers(model)"
    )
    return {
        "time": ours.timing,
        "memory": ours.peak,
        "clusters": f"{clusters:,}",
        "significant": f"{significant:,}",
    }


def threshold(bench: Bench) -> Iterator[Row]:
    """A statement that fits and stores a model, against one brute-force matrix product.

    That is NumPy's float32 product, in blocks, of the rows in memory with the final centers. Its
    time is linear in the rows, so it is measured on those that take about 10 s and scaled to all.
    """
    problems: list[tuple[Case, float, Options]] = [
        (bench.workload(*MILLION), THRESHOLD, {"metric": "pearson"}),
        (bench.workload(*MILLION), THRESHOLD, {"metric": "pearson", **SQRT}),
        (bench.workload("embeddings", 50_000, 1), 0.55, {"metric": "cosine"}),
    ]
    for case, limit, options in problems:
        name = " ".join([case.name, *options.values()])
        if not bench.selected(name):
            continue
        ours = timed_fit(bench, case, options, limit)
        rows = bench.db.value("SELECT rows FROM fitted, ringkm_info(model)")
        first_rows = prepare(np.concatenate(list(islice(case.blocks(), 5))), options)
        product = Product(rows, first_rows, oriented(bench.db.centers("fitted"), options))
        bench.race(product)
        yield {
            "workload": name,
            "threshold": str(limit),
            **describe(bench, ours),
            "product": product.timing,
            "scaled from": f"{product.rows_timed:,} rows",
            "product / ringkm": ratio(product, ours),
        }


def seconds_of(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - began


def store_dump_and_restore(bench: Bench) -> Iterator[Row]:
    """Takes the model from fitted to the logged table stored."""
    db, dump = bench.db, bench.cache / "model.dump"
    drop = "DROP TABLE IF EXISTS ringkm_bench.stored"
    store = Statement(db, f"{drop}; CREATE TABLE stored AS TABLE fitted")
    bench.race(store)
    size = db.value("SELECT pg_column_size(model) FROM stored")
    yield step("store the model", store, f"{size / MB:,.0f} MB")

    common = ("--format=custom", f"--dbname={db.connection.info.dbname}")
    try:
        seconds = seconds_of("pg_dump", *common, "-Z0", "-tringkm_bench.stored", f"--file={dump}")
        result = f"{dump.stat().st_size / MB:,.0f} MB"
        yield {"step": "pg_dump", "time": f"{duration(seconds)} (n=1)", "result": result}
        db.rows(drop)
        seconds = seconds_of("pg_restore", *common, "--exit-on-error", str(dump))
    finally:
        dump.unlink(missing_ok=True)
    db.rows("ANALYZE stored")
    same = db.value("SELECT stored.model = fitted.model FROM stored, fitted")
    verdict = "ok" if same else "WRONG"
    yield {"step": "pg_restore", "time": f"{duration(seconds)} (n=1)", "verdict": verdict}


def step(name: str, statement: Statement, result: str) -> Row:
    return {"step": name, "time": statement.timing, "memory": statement.peak, "result": result}


def threshold_large(bench: Bench) -> Iterator[Row]:
    """The paper's 8 million particles against 1 million, and then the uses of that model.

    Settings are the defaults. The restored model must equal the fitted one. ringkm_assign labels
    fresh particles of the same types in one backend, and its time includes preparing the model.
    """
    fits: list[Statement] = []
    for case in (bench.workload(*MILLION), bench.workload(*CAMPAIGN)):
        fits.append(timed_fit(bench, case, {}, THRESHOLD))
        row = {"step": f"fit {case.name}", **describe(bench, fits[-1])}
        yield row | {"result": f"{ratio(fits[-1], fits[0])} the time" if fits[1:] else ""}

    yield from store_dump_and_restore(bench)

    read = Statement(bench.db, "SELECT count(center) FROM stored, ringkm_centers(model)")
    bench.race(read)
    yield step("ringkm_centers", read, f"{read.result[0]:,} centers")

    rows, seed = max(round(300_000 * bench.arguments.scale), 1), bench.arguments.seed
    blocks = partial(particles, rows, seed, day=1)
    fresh = bench.table(Case(f"fresh particles {rows}", 0, f"fresh_{rows}_{seed}", blocks))
    query = f"SELECT count(ringkm_assign(v, model)) FROM {fresh}, stored"
    label = Statement(bench.db, query, {"max_parallel_workers_per_gather": 0})
    bench.race(label)
    result = f"{rows / label.seconds:,.0f} rows/s, {label.result[0] / rows:.1%} assigned"
    yield step(f"ringkm_assign, {rows:,} rows", label, result)


def sample_of(case: Case, rows: int, seed: int) -> Case:
    def blocks() -> Iterator[np.ndarray]:
        yield np.random.default_rng(seed).permutation(np.concatenate(list(case.blocks())))[:rows]

    return replace(
        case, name=f"{case.name} {rows}", table=f"{case.table}_{rows}_{seed}", blocks=blocks
    )


def papenhausen(bench: Bench) -> Iterator[Row]:
    """Table I of Papenhausen et al.: Davies-Bouldin (lower is better) and time, by method.

    The Pearson threshold is 0.3, and ST is the sub-threshold. massbank_ei, which needs --sets, has
    only 13,210 rows. The index is ringkm_score's, and is not part of the time.
    """
    cases = [bench.workload("particles", n, 1) for n in (10_000, 50_000, 100_000, 200_000)]
    if bench.arguments.sets:
        massbank = public_set(bench, "massbank_ei")
        cases += [sample_of(massbank, 10_000, bench.arguments.seed), massbank]
    for case in cases:
        for method, options in PAPER_METHODS.items() if bench.selected(case.name) else ():
            ours = timed_fit(bench, case, options, THRESHOLD)
            index = bench.db.value(
                f"SELECT (ringkm_score(v, model)).davies_bouldin FROM {case.table}, fitted"
            )
            row = {"workload": case.name, "method": method}
            yield row | {"Davies-Bouldin": f"{index:.3f}" if index else ""} | describe(bench, ours)


def threshold_agreement(bench: Bench) -> Iterator[Row]:
    """Each method at 0.3, in input order, on 1, 2, 3, 7 and 40 threads against a float64 oracle.

    Centers, sizes and labels must be the oracle's. Every row must lie within the threshold, and
    sizes must be what ringkm_assign counts, in that order and in the shuffled one.
    """
    db = bench.db
    spectra = [(name, space) for name in ("massbank_ei", "atofms_fates") for space in ({}, SQRT)]
    for name, space in [*spectra, ("yeast_spellman", {})]:
        case = public_set(bench, name)
        for method in ("sequential", "rounds") if bench.selected(name) else ():
            table, options = bench.table(case), {**space, "method": method}
            x = np.load(bench.matrix(case))
            expected = threshold_reference.incremental(x, THRESHOLD, options)
            query = in_input_order(table, THRESHOLD, options)
            faults = faults_by_threads(db, table, query, expected)
            faults += broken_promises(db, table, "fitted")
            shuffled = f"SELECT ringkm_incremental(v, {THRESHOLD}, {literal(options)}) FROM {table}"
            db.store_model("fitted", shuffled)
            faults += [f"shuffled: {fault}" for fault in broken_promises(db, table, "fitted")]
            yield {
                "set": " ".join([name, *space.values()]),
                "method": method,
                "clusters": f"{len(expected.centers):,}",
                "faults": ", ".join(faults) or "none",
                "verdict": "WRONG" if faults else "ok",
            }
