"""Inputs, races and output for the suites."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import peers
from contenders import Contender, Library, Statement
from database import Database, literal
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


class Bench:
    def __init__(self, arguments: argparse.Namespace, cache: Path) -> None:
        self.arguments, self.cache = arguments, cache
        self.db = Database()
        self.db.earlier = Database(host=arguments.earlier) if arguments.earlier else None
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
            if (parts := self.arguments.threads // 2) > 1 and not self.db.earlier:
                x = np.load(self.matrix(case), mmap_mode="r")
                self.db.load_in_parts(case.table, x, case.weighted, parts)
            else:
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
        """By default in turn, so that a slow spell of the machine falls on all alike."""
        heats = [(one,) for one in contenders] if self.arguments.back_to_back else [contenders]
        for heat in heats:
            for contender in heat:
                contender.warm_up()
            for contender in heat * self.arguments.repeats:
                if contender.wants_a_run(self.arguments.repeats, self.arguments.patience):
                    contender.run()


def refine_call(model: str, iterations: int = peers.ITERATIONS, weighted: bool = False) -> str:
    options = literal({"max_iter": iterations, "tolerance": 0})
    return f"ringkm_refine(v, {model}, {options}{', w' if weighted else ''})"


def excess(cost: float | None, base: float) -> str:
    return "" if cost is None or base == 0 else f"{cost / base - 1:+.1e}"


def report(row: Row) -> None:
    """Shows a row as soon as it is measured, apart from the tables."""
    print(*(f"{name}: {cell}" for name, cell in row.items()), sep=" | ", file=sys.stderr)


def markdown(rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
