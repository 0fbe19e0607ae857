"""The suites that check results on public data. Each one's docstring heads its table."""

import gzip
import statistics
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import peers
import reference
from contenders import Library, duration
from database import conditions_that_change
from harness import Bench, Case, Row, excess, refine_call
from speed import standard

# k and the lowest known cost. Ruspini's is proven optimal (Sudoso and Aloise); the others were
# computed with scikit-learn, from the true centers or from many starts.
LOWEST_KNOWN = {
    "s1": (15, 8.917616e12),
    "s2": (15, 1.327911e13),
    "a1": (20, 1.214626e10),
    "a3": (50, 2.893742e10),
    "unbalance": (8, 2.144921e11),
    "d31": (31, 3393.257),
    "birch1": (100, 9.277286e13),
    "ruspini": (8, 6149.639),
    "iris": (3, 78.85144),
}
SEEDS = 10


def public_set(bench: Bench, name: str, k: int = 0) -> Case:
    def blocks() -> Iterator[np.ndarray]:
        with gzip.open(bench.arguments.sets / f"{name}.tsv.gz", "rt") as lines:
            arrays = [line.split("\t")[2].strip("{}\n").split(",") for line in lines]
        yield np.array(arrays, np.float32)

    return Case(name, k, name, blocks)


def quality(bench: Bench) -> Iterator[Row]:
    """Default fits from ten seeds against the lowest known cost, and scikit-learn's n_init=10.

    A hit is within 0.1% of that cost. max_k chooses between 2 and twice the true k.
    """
    variants = {"": peers.LIBRARIES["sklearn"]["lloyd"]}
    seeds = range(SEEDS * bench.arguments.seed, SEEDS * (bench.arguments.seed + 1))
    for name, (k, lowest) in LOWEST_KNOWN.items():
        if not bench.selected(name):
            continue
        case = public_set(bench, name, k)
        ours = [bench.cluster(case, seed=seed) for seed in seeds]
        theirs = [
            Library("sklearn", bench.job(case, n_init=10, random_state=seed), variants)
            for seed in (seeds if "sklearn" in bench.arguments.peers else [])
        ]
        for contenders in (ours, theirs):
            for contender in contenders[:1]:
                contender.warm_up()
            for contender in contenders:
                if not contender.times:
                    contender.run()

        row = {"set": name, "k": str(k)}
        for who, runs, costs in (
            ("ringkm", ours, [statement.result[0] for statement in ours]),
            ("sklearn", theirs, [library.cost for library in theirs if library.cost]),
        ):
            if costs:
                row[f"{who} hits"] = f"{sum(cost <= 1.001 * lowest for cost in costs)}/{SEEDS}"
                row[f"{who} worst"] = excess(max(costs), lowest)
                row[f"{who} time"] = duration(statistics.median(run.seconds for run in runs))
        if name in ("s1", "a1", "d31"):
            search = bench.cluster(replace(case, k=2), max_k=2 * k)
            search.run()
            row["max_k finds"] = f"{search.result[2]} in {duration(search.seconds)}"
        yield row


def agreement(bench: Bench) -> Iterator[Row]:
    """20 iterations against plain float64 Lloyd, and whether anything changes a model's text.

    The conditions are 1 to 40 threads, each instruction set, a parallel scan, shuffled rows and a
    memory limit of a tenth of the data as float32.
    """
    db = bench.db
    cases = [
        public_set(bench, name, 40) for name in ("massbank_ei", "sift5k") if bench.selected(name)
    ]
    for case in cases + standard(bench, "fashion"):
        table, x = bench.table(case), np.load(bench.matrix(case))
        expected = reference.lloyd(
            reference.prepare(x, {}), bench.start(case), peers.ITERATIONS, {}
        )
        refine = refine_call("(SELECT model FROM start)")
        db.store_model("fitted", f"SELECT {refine} FROM {table}")
        labels = db.column(f"SELECT ringkm_assign(v, model) FROM {table}, fitted ORDER BY id")
        cost = db.value("SELECT cost FROM fitted, ringkm_info(model)")
        wrong = int((labels != expected.labels).sum())
        agrees = wrong == 0 and abs(cost - expected.cost) <= 1e-9 * expected.cost
        row = {"set": case.name, "other labels": str(wrong), "cost": excess(cost, expected.cost)}

        limit = x.nbytes // 10
        row["memory limit"] = f"{limit // 1024:,} kB"
        for call, fit in (("refine", refine), ("cluster", f"ringkm_cluster(v, {case.k})")):
            differing = conditions_that_change(db, table, fit, limit)
            row[f"{call} differs under"] = ", ".join(differing) or "nothing"
            agrees &= not differing
        yield row | {"verdict": "ok" if agrees else "WRONG"}
