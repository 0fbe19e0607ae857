"""What it costs a fit to be watched."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from contenders import Statement, duration
from database import Database
from harness import Bench, Case, Row, refine_call
from workloads import block_sizes

TARGET = 0.02
LOOKS_A_SECOND = 10  # as ringkm-watch
SECONDS_BETWEEN_PEEKS = 1  # twice as often as it


class Watched(Statement):
    """A statement that another connection looks at, and perhaps peeks at."""

    def __init__(self, db: Database, query: str, watcher: Database | None, peeks: bool) -> None:
        super().__init__(db, query)
        self.watcher, self.peeks = watcher, peeks
        self.models = 0
        self.cpu_times: list[float] = []

    def warm_up(self) -> None:
        """The unwatched one does it for all."""
        if self.watcher is None:
            self.db.rows(self.query)

    def cpu_seconds(self) -> float:
        """Of all the backend's threads, ended ones too."""
        fields = Path(f"/proc/{self.db.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def watch(self, done: threading.Event) -> None:
        looks = 0
        while self.watcher and not done.wait(1 / LOOKS_A_SECOND):
            looks += 1
            self.watcher.rows("TABLE ringkm_progress")
            if self.peeks and looks % (LOOKS_A_SECOND * SECONDS_BETWEEN_PEEKS) == 0:
                self.models += self.watcher.value("SELECT ringkm_peek(%s) IS NOT NULL", self.db.pid)

    def run(self) -> None:
        done, before = threading.Event(), self.cpu_seconds()
        watching = threading.Thread(target=self.watch, args=[done])
        watching.start()
        try:
            super().run()
        finally:
            done.set()
            watching.join()
        self.cpu_times.append(self.cpu_seconds() - before)


def queries(bench: Bench) -> Iterator[tuple[str, str]]:
    def digest(aggregate: str, source: str) -> str:
        return f"SELECT md5(ringkm_model_send({aggregate})) FROM {source}"

    if bench.selected("k-means"):
        table = bench.table(bench.workload("uniform", 500_000, 256))
        yield "k-means", digest("ringkm_cluster(v, 256)", table)
    if bench.selected("refine"):
        case = bench.workload("uniform", 500_000, 256)
        bench.start(case)
        yield (
            "refine, tolerance 0",
            digest(refine_call("model", 200), f"{bench.table(case)}, start"),
        )
    if bench.selected("threshold"):
        table = bench.table(bench.workload("particles", 200_000, 1))
        yield "threshold", digest("ringkm_incremental(v, 0.3)", table)
    if bench.selected("groups"):
        count, seed = max(round(100_000 * bench.arguments.scale), 1), bench.arguments.seed
        rng = np.random.default_rng(seed)
        blocks = (rng.standard_normal((n, 8)) for n in block_sizes(10 * count))
        table = bench.table(Case("tiny groups", 3, f"tiny_groups_{count}_{seed}", lambda: blocks))
        digests = digest("ringkm_cluster(v, 3)", f"{table} GROUP BY id % {count}")
        yield f"{count} groups", f"SELECT sum(hashtext(md5)) FROM ({digests}) d"


def progress(bench: Bench) -> Iterator[Row]:
    """A fit alone, looked at ten times a second, and also peeked at once a second.

    The target is 2%. Each figure is the change in the least time of the runs: by the clock, and in
    the CPU time of the fit's own backend. The first includes the watcher's use of the same cores.
    """
    watcher = Database()
    for name, query in queries(bench):
        alone = Watched(bench.db, query, None, False)
        others = {
            "watched": Watched(bench.db, query, watcher, False),
            "peeked": Watched(bench.db, query, watcher, True),
        }
        bench.race(alone, *others.values())

        row = {"fit": name, "alone": duration(min(alone.times))}
        excesses = [min(other.cpu_times) / min(alone.cpu_times) - 1 for other in others.values()]
        for (kind, other), excess in zip(others.items(), excesses, strict=True):
            row[kind] = f"{min(other.times) / min(alone.times) - 1:+.1%}"
            row[f"{kind}, CPU"] = f"{excess:+.1%}"
        same = all(other.result == alone.result for other in others.values())
        verdict = "WRONG" if not same else "ok" if max(excesses) < TARGET else "over"
        yield row | {"peeks": str(others["peeked"].models), "verdict": verdict}
    watcher.connection.close()


SUITES = (progress,)
