"""The suites that time statements. Each one's docstring heads its table."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

import peers
import shapes as random_shapes
from contenders import Library, Statement, duration, ratio
from harness import Bench, Case, Row, excess, report
from workloads import block_sizes

STANDARD = {
    "uniform-small": ("uniform", 8192, 40),
    "uniform-large": ("uniform", 1_000_000, 40),
    "particles": ("particles", 500_000, 40),
    "fashion": ("fashion", 60_000, 256),
    "embeddings": ("embeddings", 200_000, 1024),
}
CAMPAIGN = ("particles", 8_000_000, 40)  # as many rows as Papenhausen et al. had
COST_TOLERANCE = 1e-3


def standard(bench: Bench, *names: str) -> list[Case]:
    return [bench.workload(*STANDARD[name]) for name in names or STANDARD if bench.selected(name)]


def describe(case: Case, ours: Statement) -> Row:
    return {"workload": case.name, "k": str(case.k), "ringkm": ours.timing, "memory": ours.peak}


def against_peers(bench: Bench, case: Case) -> tuple[float, Row]:
    """ringkm's lead over the fastest peer, and the row that reports it."""
    libraries = bench.libraries(bench.job(case, bench.start(case)))
    ours, scan = bench.refine(case), bench.scan(case)
    bench.race(ours, scan, *libraries)

    cost, iterations, _ = ours.result
    row = describe(case, ours) | {"iterations": str(iterations), "scan": scan.timing}
    fastest = min(libraries, key=lambda library: library.seconds, default=scan)
    if libraries:
        row |= {"lead": ratio(fastest, ours), "peer / scan": ratio(fastest, scan)}
    for library in libraries:
        cell = f"{library.timing} {ratio(library, ours)} {library.variant}".strip()
        if library.cost is not None and abs(library.cost - cost) > COST_TOLERANCE * cost:
            cell += f" (cost {excess(library.cost, cost)})"
        row[library.name] = cell
    return fastest.seconds / ours.seconds, row


def lloyd(bench: Bench) -> Iterator[Row]:
    """20 iterations from the same k rows: the whole statement against fits in memory.

    The lead is over the fastest peer. A peer's cost is shown if it is over 0.1% from ringkm's.
    superkmeans takes no start, so it draws its own rows; its sq8 variant is approximate.
    """
    for case in standard(bench):
        yield against_peers(bench, case)[1]


def sized(bench: Bench, shape: random_shapes.Shape) -> random_shapes.Shape:
    """With as many rows as scikit-learn fits in about a second."""
    scale = bench.arguments.scale
    pilot = shape.resized(0.2 * scale * shape.guess_rows_per_second())
    case = pilot.case(bench.arguments.seed)
    variants = {"lloyd": peers.LIBRARIES["sklearn"]["lloyd"]}
    library = Library("sklearn", bench.job(case, bench.start(case)), variants)
    library.warm_up()
    library.run()
    bench.discard(case)
    return shape.resized(scale * pilot.rows / library.seconds)


def shapes(bench: Bench) -> Iterator[Row]:
    """As `lloyd`, on random shapes, worst first. Pass a name to --shape to run it again.

    A lead can be expected only where the peer takes over 4x the scan. intelex and superkmeans take
    no weights. Under cosine and Pearson, sklearn and intelex run plain k-means on unit rows.
    """
    named, seed = bench.arguments.shape, bench.arguments.seed
    results = []
    for shape in named or islice(random_shapes.draw(seed), bench.arguments.count):
        case = (shape if shape.rows else sized(bench, shape)).case(seed)
        results.append(against_peers(bench, case))
        report(results[-1][1])
        if not named:
            bench.discard(case)
    return (row for _, row in sorted(results, key=lambda result: result[0]))


def threads(bench: Bench) -> Iterator[Row]:
    """Time in 20 iterations, as a statement with 21 less one with 1, by threads."""
    many = bench.arguments.threads
    for case in standard(bench):
        bench.start(case)
        pairs = [
            [bench.refine(case, n, {"ringkm.threads": count}) for n in (peers.ITERATIONS + 1, 1)]
            for count in (1, many)
        ]
        bench.race(*pairs[0], *pairs[1])
        alone, together = (whole.seconds - base.seconds for whole, base in pairs)
        yield {
            "workload": case.name,
            "1 thread": duration(alone),
            f"{many} threads": duration(together),
            "runs": " and ".join(str(len(whole.times)) for whole, _ in pairs),
            "speed-up": f"{alone / together:.2f}x",
            "1 iteration": " and ".join(base.timing for _, base in pairs),
        }


def assign(bench: Bench) -> Iterator[Row]:
    """Labelling with a stored model. ringkm_assign runs in one backend, as the scan does."""
    for case in standard(bench, "particles", "embeddings"):
        bench.start(case)
        table, scan = bench.table(case), bench.scan(case)
        bench.db.store_model(
            "fitted", f"SELECT ringkm_refine(v, model, '{{\"max_iter\": 5}}') FROM {table}, start"
        )
        centers = bench.db.centers("fitted")
        predict = Library("sklearn", bench.job(case, centers), {"": peers.sklearn_predict})
        if case.name.startswith("particles"):
            function = "ringkm_assign"
            query = f"SELECT sum(ringkm_assign(v, model)) FROM {table}, fitted"
            ours = Statement(bench.db, query, {"max_parallel_workers_per_gather": 0})
        else:
            function = "ringkm_assign_rows"
            rows = f"ringkm_assign_rows('SELECT id, v FROM {table}', model)"
            ours = Statement(bench.db, f"SELECT sum(cluster) FROM fitted, {rows}")
        bench.race(ours, scan, predict)
        yield describe(case, ours) | {
            "function": function,
            "scan": scan.timing,
            "ringkm / scan": ratio(ours, scan),
            "predict": predict.timing,
            "predict / ringkm": ratio(predict, ours),
        }


def large(bench: Bench) -> Iterator[Row]:
    """Sixteen times the particles, under default settings."""
    small, big = bench.workload(*STANDARD["particles"]), bench.workload(*CAMPAIGN)
    bench.start(small)
    for call, make in (("scan", bench.scan), ("refine", bench.refine), ("cluster", bench.cluster)):
        few, many = make(small), make(big)
        bench.race(few, many)
        yield {
            "statement": call,
            small.name: f"{few.timing}, {few.peak}",
            big.name: f"{many.timing}, {many.peak}",
            "growth": ratio(many, few),
        }


def defaults(bench: Bench) -> Iterator[Row]:
    """ringkm_cluster against scikit-learn's KMeans, each with its default options."""
    seed = bench.arguments.seed
    for case in standard(bench, "particles", "fashion", "embeddings"):
        ours = bench.cluster(case, seed=seed)
        variants = {"": peers.LIBRARIES["sklearn"]["lloyd"]}
        theirs = Library("sklearn", bench.job(case, random_state=seed), variants)
        bench.race(ours, *([theirs] if "sklearn" in bench.arguments.peers else []))
        cost, iterations, _ = ours.result
        row = describe(case, ours) | {"iterations": str(iterations), "cost": f"{cost:.7g}"}
        if theirs.times:
            row["sklearn"] = f"{theirs.timing} {ratio(theirs, ours)}"
            row["sklearn's excess cost"] = excess(theirs.cost, cost)
        yield row


def groups(bench: Bench) -> Iterator[Row]:
    """Many groups of 50 rows x 8, k = 3, against array_agg over the same groups."""
    count, seed = max(round(100_000 * bench.arguments.scale), 1), bench.arguments.seed
    rng = np.random.default_rng(seed)
    blocks = (rng.standard_normal((n, 8)) for n in block_sizes(50 * count))
    table = bench.table(Case(f"{count} groups", 3, f"groups_{count}_{seed}", lambda: blocks))
    forms = {
        "GROUP BY": ("ringkm_cluster", f"FROM {table} GROUP BY id % {count}"),
        "PARTITION BY": ("ringkm_label", f"OVER (PARTITION BY id % {count}) FROM {table}"),
    }
    for form, (function, rest) in forms.items():
        ours, floor = (
            Statement(bench.db, f"SELECT count(result) FROM (SELECT {call} {rest}) s (result)")
            for call in (f"{function}(v, 3)", "array_agg(v)")
        )
        bench.race(ours, floor)
        yield {
            "form": form,
            "groups": str(count),
            "ringkm": ours.timing,
            "memory": ours.peak,
            "array_agg": floor.timing,
            "ringkm / array_agg": ratio(ours, floor),
        }
