"""The suites of sharded tables. Each one's docstring heads its table."""

import time
from collections.abc import Iterator

from contenders import Statement, duration, ratio
from harness import Bench, Case, Row, excess
from passes import watching_passes

CASES = [("uniform", 1_000_000, 40), ("particles", 500_000, 40), ("embeddings", 100_000, 256)]
ONE_BACKEND = {"max_parallel_workers_per_gather": 0, "ringkm.threads": 1, "jit": "off"}
CAMPAIGN_ROWS, SHARDS = 10**9, 32


def cases(bench: Bench) -> Iterator[Case]:
    return (bench.workload(name, rows, k) for name, rows, k in CASES if bench.selected(name))


def step(bench: Bench) -> Iterator[Row]:
    """ringkm_step against the scan, each on one thread of one backend.

    The last column is the text of its result, which is what a shard sends in each pass.
    """
    for case in cases(bench):
        table = bench.table(case)
        first_rows = f"{table} WHERE id <= {20 * case.k}"
        bench.db.store_model("start", f"SELECT ringkm_cluster(v, {case.k}) FROM {first_rows}")
        query = f"SELECT length(ringkm_step(v, (TABLE start))::text) FROM {table}"
        scan, ours = bench.scan(case), Statement(bench.db, query, ONE_BACKEND)
        bench.race(scan, ours)
        yield {
            "workload": f"{case.name}, k {case.k}",
            "scan": scan.timing,
            "step": ours.timing,
            "step / scan": ratio(ours, scan),
            "memory": ours.peak,
            "sent": f"{bench.db.value(query) / 1000:,.0f} kB",
        }


def distributed(bench: Bench) -> Iterator[Row]:
    """ringkm_cluster_distributed on one thread of one backend, and its cost over ringkm_cluster's.

    The model is the same on any shards, so a plain table gives the passes and the cost. The last
    column scales the time in passes to a billion rows on 32 shards of one core each, and adds the
    coordinator's own time. It leaves out disks and the network.
    """
    db = bench.db
    for case in cases(bench):
        table = bench.table(case)
        whole = db.value(f"SELECT (ringkm_info(ringkm_cluster(v, {case.k}))).cost FROM {table}")
        fit = f"ringkm_cluster_distributed('{table}', 'v', {case.k})"
        with db.using(ONE_BACKEND), watching_passes(db, count_rows=False) as passes:
            began = time.perf_counter()
            [[rows, cost]] = db.rows_here(f"SELECT rows, cost FROM ringkm_info({fit})")
            seconds = time.perf_counter() - began
        in_passes = sum(one_pass.seconds for one_pass in passes)
        yield {
            "workload": f"{case.name}, k {case.k}",
            "excess cost": excess(cost, whole),
            "passes": str(len(passes)),
            "in passes": duration(in_passes),
            "a row and pass": f"{in_passes / len(passes) / rows * 1e9:,.0f} ns",
            "coordinator": duration(seconds - in_passes),
            "1e9 rows, 32 shards": duration(
                in_passes * CAMPAIGN_ROWS / SHARDS / rows + seconds - in_passes
            ),
            "verdict": "ok" if cost <= 1.01 * whole else "WRONG",
        }


SUITES = (step, distributed)
