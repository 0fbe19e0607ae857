"""Inputs, timing and output for the suites."""

import argparse
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import peers
from database import MB, Database, literal
from reference import Options, prepare
from workloads import WORKLOADS

Row = dict[str, str]


@dataclass
class Case:
    """A clustering problem, whose table and matrix are made when first needed."""

    name: str
    k: int
    table: str
    blocks: Callable[[], Iterable[np.ndarray]]
    options: Options = field(default_factory=dict)
    weighted: bool = False
    float8: bool = False


class Contender:
    def __init__(self) -> None:
        self.times: list[float] = []
        self.cost: float | None = None

    def warm_up(self) -> None:
        raise NotImplementedError

    def run(self) -> None:
        raise NotImplementedError

    @property
    def seconds(self) -> float:
        return statistics.median(self.times) if self.times else float("inf")


class Statement(Contender):
    """A query, timed from the client. Memory is sampled in the warm-up, which is not timed."""

    def __init__(self, db: Database, query: str, settings: Options | None = None) -> None:
        super().__init__()
        self.db, self.query, self.settings = db, query, settings or {}
        self.peak = ""
        self.result: tuple[Any, ...] = ()

    def warm_up(self) -> None:
        with self.db.using(self.settings):
            self.peak = f"{self.db.peak_private_memory(self.query) / MB:,.0f} MB"

    def run(self) -> None:
        with self.db.using(self.settings):
            began = time.perf_counter()
            [self.result] = self.db.rows(self.query)
            self.times.append(time.perf_counter() - began)


class Library(Contender):
    """The fastest of a peer's variants. One that fails or crashes gets no time."""

    workers: dict[str, ProcessPoolExecutor] = {}  # noqa: RUF012 (shared, to import only once)

    def __init__(self, name: str, job: peers.Job, variants: dict[str, peers.Peer]) -> None:
        super().__init__()
        self.name, self.job, self.variants = name, job, dict(variants)
        self.variant = ""

    def call(self, variant: str, rows: int | None, with_cost: bool) -> tuple[float, float | None]:
        if self.name not in self.workers:
            self.workers[self.name] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        peer = self.variants[variant]
        try:
            return (
                self.workers[self.name].submit(peers.run, peer, self.job, rows, with_cost).result()
            )
        except (RuntimeError, ValueError, MemoryError, ImportError) as error:
            print(f"{self.name} {variant} failed: {error!r}", file=sys.stderr)
            if isinstance(error, BrokenProcessPool):
                del self.workers[self.name]
            del self.variants[variant]
            return float("inf"), None

    def warm_up(self) -> None:
        for variant in list(self.variants):
            self.call(variant, self.job.k + 1000, with_cost=False)

    def run(self) -> None:
        # Variants that are far behind in their first run take no part in later ones.
        results = {name: self.call(name, None, not self.times) for name in list(self.variants)}
        if not self.variants:
            return
        self.variant = min(results, key=lambda name: results[name][0])
        seconds, cost = results[self.variant]
        self.times.append(seconds)
        self.cost = self.cost if cost is None else cost
        self.variants = {
            name: peer for name, peer in self.variants.items() if results[name][0] < 1.3 * seconds
        }


class Bench:
    def __init__(self, arguments: argparse.Namespace, cache: Path) -> None:
        self.arguments, self.cache = arguments, cache
        self.db = Database()
        self.db.rows("CREATE EXTENSION IF NOT EXISTS ringkm")
        self.db.rows("CREATE SCHEMA IF NOT EXISTS ringkm_bench")
        self.db.set(
            {
                "search_path": "ringkm_bench, " + self.db.value("SHOW search_path"),
                "ringkm.max_threads": arguments.threads,
                "ringkm.simd": arguments.simd,
                **dict(setting.split("=", 1) for setting in arguments.set),
            }
        )

    def selected(self, name: str) -> bool:
        words = self.arguments.workload
        return not words or any(word in name for word in words)

    def workload(self, name: str, rows: int, k: int) -> Case:
        seed, scale = self.arguments.seed, self.arguments.scale
        scaled = max(round(rows * scale), 2 * k)
        blocks = partial(WORKLOADS[name], scaled, seed)
        return Case(f"{name} {scaled}", k, f"{name}_{scaled}_{seed}", blocks)

    def table(self, case: Case) -> str:
        if not self.db.value("SELECT to_regclass(%s)", f"ringkm_bench.{case.table}"):
            print(f"loading {case.name}", file=sys.stderr)
            self.db.load(case.table, case.blocks(), case.float8, case.weighted)
        return case.table

    def matrix(self, case: Case) -> Path:
        path = self.cache / f"{case.table}.npy"
        if not path.exists():
            dtype = np.float64 if case.float8 else np.float32
            unfinished = self.cache / "unfinished.npy"
            np.save(unfinished, np.concatenate([block.astype(dtype) for block in case.blocks()]))
            unfinished.rename(path)
        return path

    def discard(self, case: Case) -> None:
        self.db.rows(f"DROP TABLE IF EXISTS ringkm_bench.{case.table}")
        (self.cache / f"{case.table}.npy").unlink(missing_ok=True)

    def start(self, case: Case) -> np.ndarray:
        """Draws k rows, and stores them as the model in the table start."""
        x = np.load(self.matrix(case), mmap_mode="r")
        chosen = np.random.default_rng(self.arguments.seed).choice(len(x), case.k, replace=False)
        centers = prepare(x[chosen], case.options)
        self.db.store_centers("ringkm_bench.start", centers, case.options)
        return centers

    def job(self, case: Case, start: np.ndarray | None = None, **arguments: Any) -> peers.Job:
        threads = self.arguments.threads
        return peers.Job(
            self.matrix(case), case.k, threads, start, case.options, case.weighted, arguments
        )

    def libraries(self, job: peers.Job) -> list[Library]:
        return [
            Library(name, job, variants)
            for name, variants in peers.LIBRARIES.items()
            if name in self.arguments.peers and (name in peers.TAKE_WEIGHTS or not job.weighted)
        ]

    def scan(self, case: Case) -> Statement:
        """The floor: one backend reads and detoasts every array."""
        query = f"SELECT count(array_ndims(v)) FROM {self.table(case)}"
        return Statement(self.db, query, {"max_parallel_workers_per_gather": 0, "jit": "off"})

    def fit(self, aggregate: str, source: str, settings: Options | None = None) -> Statement:
        """Its result is the cost, the iterations and the number of clusters."""
        fitted = f"(SELECT {aggregate} AS fitted FROM {source}) f"
        query = f"SELECT cost, iterations, clusters FROM {fitted}, ringkm_info(fitted)"
        return Statement(self.db, query, settings)

    def cluster(self, case: Case, **options: Any) -> Statement:
        return self.fit(f"ringkm_cluster(v, {case.k}, {literal(options)})", self.table(case))

    def refine(
        self, case: Case, iterations: int = peers.ITERATIONS, settings: Options | None = None
    ) -> Statement:
        aggregate = refine_call("model", iterations, case.weighted)
        return self.fit(aggregate, f"{self.table(case)}, start", settings)

    def race(self, *contenders: Contender) -> None:
        """In turn, so that a slow spell of the machine falls on all alike."""
        for contender in contenders:
            contender.warm_up()
        for _ in range(self.arguments.repeats):
            for contender in contenders:
                contender.run()


def refine_call(model: str, iterations: int = peers.ITERATIONS, weighted: bool = False) -> str:
    options = literal({"max_iter": iterations, "tolerance": 0})
    return f"ringkm_refine(v, {model}, {options}{', w' if weighted else ''})"


def duration(seconds: float) -> str:
    if seconds == float("inf"):
        return "failed"
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(numerator: Contender, denominator: Contender) -> str:
    return f"{numerator.seconds / denominator.seconds:.2f}x" if numerator.times else ""


def excess(cost: float | None, base: float) -> str:
    return "" if cost is None or base == 0 else f"{cost / base - 1:+.1e}"


def markdown(rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
