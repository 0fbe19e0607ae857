"""Loading tables and watching a backend, for the benchmarks and the server tests."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from reference import Options
from workloads import BLOCK, copy_stream

MB = 2**20
PARALLEL_SCAN = {
    "parallel_setup_cost": 0,
    "parallel_tuple_cost": 0,
    "min_parallel_table_scan_size": 0,
}


def literal(options: Options) -> str:
    return f"'{json.dumps(options)}'::jsonb"


def row_weights(rows: int) -> np.ndarray:
    """The column w of a weighted table."""
    return np.arange(1, rows + 1) % 97 / 10


def made_ahead(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """So that this process generates on one core while the backend copies on another."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, chunks, b"")
        while chunk := coming.result():
            coming = maker.submit(next, chunks, b"")
            yield chunk


class Database:
    """One connection, to the server that the PG* environment variables name."""

    def __init__(self, **parameters: Any) -> None:
        self.connection = psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)
        self.pid = self.connection.info.backend_pid
        self.earlier: Database | None = None  # a server with an earlier build, which does the same
        if self.connection.info.parameter_status("is_superuser") == "on":
            self.rows("LOAD 'ringkm'")  # defines its settings

    def rows_here(self, query: str, *arguments: Any) -> list[tuple[Any, ...]]:
        cursor = self.connection.execute(query, arguments or None)
        return cursor.fetchall() if cursor.description else []

    def rows(self, query: str, *arguments: Any) -> list[tuple[Any, ...]]:
        if self.earlier:
            self.earlier.rows(query, *arguments)
        return self.rows_here(query, *arguments)

    def value(self, query: str, *arguments: Any) -> Any:
        [[value]] = self.rows(query, *arguments)
        return value

    def column(self, query: str) -> np.ndarray:
        return np.array([value for [value] in self.rows(query)])

    def centers(self, table: str) -> np.ndarray:
        """Of the model in table(model). As bytes, since there may be millions of elements."""
        query = f"SELECT array_send(center) FROM {table}, ringkm_centers(model) ORDER BY cluster"
        element = np.dtype([("bytes", ">i4"), ("value", ">f8")])
        sent = self.connection.execute(query, binary=True)
        return np.array([np.frombuffer(v, element, offset=20)["value"] for [v] in sent], float)

    def set(self, settings: Options) -> None:
        for name, value in settings.items():
            self.rows("SELECT set_config(%s, %s, false)", name, str(value))

    @contextmanager
    def using(self, settings: Options) -> Iterator[None]:
        before = {name: self.value("SELECT current_setting(%s)", name) for name in settings}
        self.set(settings)
        try:
            yield
        finally:
            self.set(before)

    def create(self, table: str, float8: bool, weighted: bool) -> None:
        columns = f"id int, v {'float8' if float8 else 'real'}[]"
        if weighted:
            columns += ", w float8 GENERATED ALWAYS AS (id % 97 / 10::float8) STORED"
        self.rows_here(f"CREATE UNLOGGED TABLE {table} ({columns})")

    def copy(self, table: str, chunks: Iterator[bytes], freeze: bool) -> None:
        command = f"COPY {table} FROM STDIN (FORMAT binary, FREEZE {freeze})"
        with self.connection.cursor().copy(command) as copy:
            for chunk in made_ahead(chunks):
                copy.write(chunk)

    def load(
        self, table: str, blocks: Iterable[np.ndarray], float8: bool = False, weighted: bool = False
    ) -> None:
        """Creates table(id, v [, w]); an interrupted load leaves none."""
        self.fill(table, copy_stream(blocks, float8), float8, weighted)
        if self.earlier:
            command = f"COPY {table} (id, v) TO STDOUT (FORMAT binary)"
            with self.connection.cursor().copy(command) as copy:
                rows = iter(copy)
                chunks = iter(lambda: b"".join(islice(rows, BLOCK)), b"")
                self.earlier.fill(table, chunks, float8, weighted)

    def fill(self, table: str, chunks: Iterator[bytes], float8: bool, weighted: bool) -> None:
        with self.connection.transaction():
            self.create(table, float8, weighted)
            self.copy(table, chunks, freeze=True)
        self.rows_here(f"ANALYZE {table} (id)")

    def load_in_parts(self, table: str, x: np.ndarray, weighted: bool, parts: int) -> None:
        """The same table, through so many connections at once."""
        float8, unfinished = x.dtype == np.float64, f"{table}_unfinished"
        search_path = self.value("SHOW search_path")

        def load_part(part: int) -> None:
            first, end = len(x) * part // parts, len(x) * (part + 1) // parts
            blocks = np.array_split(x[first:end], 1 + (end - first) // BLOCK)
            other = Database()
            with other.connection:
                other.set({"search_path": search_path})
                other.copy(unfinished, copy_stream(blocks, float8, first + 1), freeze=False)

        self.rows(f"DROP TABLE IF EXISTS {unfinished}")
        self.create(unfinished, float8, weighted)
        with ThreadPoolExecutor(parts) as loaders:
            list(loaders.map(load_part, range(parts)))
        self.rows(f"VACUUM (FREEZE, ANALYZE) {unfinished} (id)")
        self.rows(f"ALTER TABLE {unfinished} RENAME TO {table}")

    def store_model(self, table: str, query: str, *arguments: Any) -> None:
        """Makes the query's result the only row of table(model)."""
        self.rows(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (model ringkm_model)")
        self.rows(f"INSERT INTO {table} {query}", *arguments)
        self.rows(f"ANALYZE {table}")

    def store_centers(self, table: str, centers: np.ndarray, options: Options) -> None:
        query = f"SELECT ringkm_from_centers(%b::float8[], {literal(options)})"
        self.store_model(table, query, centers.tolist())

    def process_status(self, field: str) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"^{field}:\s*(\d+)", status, re.MULTILINE)[0])

    def private_memory(self) -> int:
        return 1024 * self.process_status("RssAnon")

    def peak_private_memory(self, query: str) -> int:
        return self.peak_private_memory_during(lambda: self.rows(query))

    def peak_private_memory_during(self, work: Callable[[], object]) -> int:
        """Samples, because the kernel's own peak includes shared buffers.

        The samples thin out as time passes, so that they cost a long statement nothing.
        """
        samples = [self.private_memory()]
        began, done = time.monotonic(), threading.Event()

        def sample() -> None:
            while not done.wait(min(0.001 + (time.monotonic() - began) / 200, 0.02)):
                samples.append(self.private_memory())

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            work()
        finally:
            done.set()
            sampler.join()
        return max(samples)


def conditions_that_change(db: Database, table: str, fit: str, memory_limit: int) -> list[str]:
    """Those under which an aggregate's model has another text than on one thread. None should."""
    conditions: dict[str, Options] = {
        **{f"{n} threads": {"ringkm.threads": n} for n in (1, 2, 3, 7, 40)},
        **{name: {"ringkm.simd": name} for name in ("portable", "avx2", "avx512", "neon")},
        "parallel scan": PARALLEL_SCAN,
        "little memory": {"ringkm.memory_limit": f"{memory_limit // 1024}kB"},
    }
    texts = {}
    for name, settings in conditions.items():
        with db.using({"ringkm.max_threads": 40, **settings}):
            texts[name] = db.value(f"SELECT {fit}::text FROM {table}")
    shuffled = f"(SELECT * FROM {table} ORDER BY md5(id::text)) shuffled"
    texts["shuffled rows"] = db.value(f"SELECT {fit}::text FROM {shuffled}")
    return [name for name, text in texts.items() if text != texts["1 threads"]]
