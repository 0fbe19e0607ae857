"""What the suites time: statements, other libraries' fits and a plain matrix product."""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

import peers
from database import MB, Database
from reference import Options

LONGEST_WARM_UP = 2.0  # seconds
SHORTEST_PILOT = 0.1  # seconds; a shorter one is mostly fixed costs

T = TypeVar("T")
workers: dict[str, ProcessPoolExecutor] = {}


def in_worker(name: str, function: Callable[..., T], *arguments: Any) -> T:
    """Each library keeps one process, so that it is imported once and meets no other's threads."""
    if name not in workers:
        workers[name] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    try:
        return workers[name].submit(function, *arguments).result()
    except BrokenProcessPool:
        del workers[name]
        raise


def duration(seconds: float) -> str:
    if seconds == float("inf"):
        return "failed"
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


class Contender:
    def __init__(self) -> None:
        self.times: list[float] = []

    def warm_up(self) -> None:
        """Pays the one-off costs."""

    def run(self) -> None:
        raise NotImplementedError

    def wants_a_run(self, repeats: int, patience: float) -> bool:
        return not self.times or (len(self.times) < repeats and self.seconds <= patience)

    @property
    def seconds(self) -> float:
        return statistics.median(self.times) if self.times else float("inf")

    @property
    def timing(self) -> str:
        return duration(self.seconds) + (f" (n={len(self.times)})" if self.times else "")


def ratio(numerator: Contender, denominator: Contender) -> str:
    return f"{numerator.seconds / denominator.seconds:.2f}x" if numerator.times else ""


class Statement(Contender):
    """A query, timed from the client. Its first run samples memory, and counts only if long."""

    compared: ClassVar[list["Statement"]] = []  # those that have run on an earlier build too

    def __init__(self, db: Database, query: str, settings: Options | None = None) -> None:
        super().__init__()
        self.db, self.query, self.settings = db, query, settings or {}
        self.peak = ""
        self.result: tuple[Any, ...] = ()
        self.earlier_result: tuple[Any, ...] = ()
        self.earlier_times: list[float] = []
        self.earlier_seconds = 0.0  # in all, the warm-up included

    def warm_up(self) -> None:
        self.peak = f"{self.db.peak_private_memory_during(self.run) / MB:,.0f} MB"
        if self.times[-1] < LONGEST_WARM_UP:
            self.times.pop()
            self.earlier_times.clear()

    def run_on(self, db: Database) -> None:
        began = time.perf_counter()
        [result] = db.rows_here(self.query) or [()]
        seconds = time.perf_counter() - began
        if db is self.db:
            self.result = result
            self.times.append(seconds)
        else:
            self.earlier_result = result
            self.earlier_times.append(seconds)
            self.earlier_seconds += seconds

    def run(self) -> None:
        """Each of two servers goes first in turn."""
        servers = [db for db in (self.db, self.db.earlier) if db]
        with self.db.using(self.settings):
            for db in reversed(servers) if len(self.times) % 2 else servers:
                self.run_on(db)
        if self.db.earlier and self not in self.compared:
            self.compared.append(self)


class Library(Contender):
    """The fastest of a peer's variants. One that fails or crashes gets no time."""

    def __init__(self, name: str, job: peers.Job, variants: dict[str, peers.Peer]) -> None:
        super().__init__()
        self.name, self.job, self.variants = name, job, dict(variants)
        self.variant = ""
        self.centers: np.ndarray | None = None

    def try_variants(self, rows: int | None) -> dict[str, tuple[float, np.ndarray]]:
        results = {}
        for variant, peer in list(self.variants.items()):
            try:
                results[variant] = in_worker(self.name, peers.run, peer, self.job, rows)
            except (RuntimeError, ValueError, MemoryError, ImportError) as error:
                print(f"{self.name} {variant} failed: {error!r}", file=sys.stderr)
                del self.variants[variant]
        return results

    def drop_variants(self, results: dict[str, tuple[float, np.ndarray]], beyond: float) -> None:
        for variant, (seconds, _) in results.items():
            if seconds > beyond:
                del self.variants[variant]

    def warm_up(self) -> None:
        """On slices. A variant far behind on a tenth of the rows, as Elkan's often is, is out."""
        self.try_variants(self.job.k + 1000)
        pilot = len(np.load(self.job.matrix, mmap_mode="r")) // 10
        # With few rows for each center, the work among the centers would decide.
        if len(self.variants) > 1 and pilot >= 10 * self.job.k:
            results = self.try_variants(pilot)
            best = min((seconds for seconds, _ in results.values()), default=0)
            self.drop_variants(results, 1.5 * best + SHORTEST_PILOT)

    def run(self) -> None:
        if results := self.try_variants(None):
            self.variant = min(results, key=lambda variant: results[variant][0])
            seconds, self.centers = results[self.variant]
            self.times.append(seconds)
            self.drop_variants(results, 1.3 * seconds)

    @cached_property
    def cost(self) -> float | None:
        """Of the last run's centers."""
        if self.centers is None:
            return None
        return in_worker(self.name, peers.cost, self.job, self.centers)


class Product(Contender):
    """NumPy's float32 product of so many rows with the centers, scaled up from the first rows."""

    def __init__(self, rows: int, first_rows: np.ndarray, centers: np.ndarray) -> None:
        super().__init__()
        self.rows, self.rows_timed = rows, 0
        self.operands = first_rows.astype(np.float32), centers.astype(np.float32)

    def run(self) -> None:
        seconds, self.rows_timed = in_worker("numpy", peers.product, *self.operands)
        self.times.append(seconds * self.rows / self.rows_timed)
