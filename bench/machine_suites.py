"""The suites for a machine with many cores or a GPU. bench/pack takes them to one."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import gpu_peers
import peers
from contenders import Contender, Library, Statement, in_worker, ratio
from database import PARALLEL_SCAN
from harness import Bench, Case, Row, excess
from reference import Options

ROOT = Path(__file__).parents[1]
CHECKS = ROOT / "build/opencl-timed"
LARGE = {
    "embeddings-1024": ("embeddings", 1_000_000, 1024),
    "embeddings-4096": ("embeddings", 1_000_000, 4096),
    "particles": ("particles", 2_000_000, 40),
    "uniform": ("uniform", 8_000_000, 40),
}


def large(bench: Bench) -> list[Case]:
    return [bench.workload(*shape) for name, shape in LARGE.items() if bench.selected(name)]


def room_for(bench: Bench, case: Case, cores: int) -> Options:
    """So many cores, and memory for the rows, packed rows and a bound for each pair."""
    x = np.load(bench.matrix(case), mmap_mode="r")
    return {
        "ringkm.memory_limit": f"{1024 + (2 * x.nbytes + len(x) * case.k >> 20)}MB",
        "ringkm.max_threads": cores,
        "max_parallel_workers_per_gather": cores - 1,
        "max_parallel_workers": cores - 1,
    }


class LoadedFit(Contender):
    """ringkm's core on rows that it already holds. One run of the program times it a few times."""

    def __init__(self, job: peers.Job, device: str) -> None:
        super().__init__()
        assert job.start is not None
        start = job.matrix.with_name("start.npy")
        np.save(start, job.start.astype(np.float32))
        shape = np.load(job.matrix, mmap_mode="r").shape
        self.arguments = [job.matrix, start, *shape, job.k, peers.ITERATIONS, job.threads, device]
        self.result: dict[str, Any] = {}

    def warm_up(self) -> None:
        make = ["make", "-s", "-j8", "-C", str(ROOT / "test/opencl"), "program", "TIMED=yes"]
        subprocess.run(make, check=True)

    def run(self) -> None:
        command = [CHECKS / "ringkm-check", CHECKS / "ringkm-opencl", "time", *self.arguments]
        self.result = json.loads(subprocess.check_output(list(map(str, command))))
        self.times += self.result["seconds"]


def gpu(bench: Bench) -> Iterator[Row]:
    """20 iterations on a GPU, from rows in host memory: the fit after loading, upload included.

    Needs PyTorch with CUDA, and flash-kmeans. A peer's cell has its time as a multiple of ringkm's,
    and its excess cost. `declined` is the share of searches that the device left to the CPU.
    """
    for case in large(bench):
        job = bench.job(case, bench.start(case))
        ours = LoadedFit(job, "opencl")
        libraries = [Library(name, job, {"": peer}) for name, peer in gpu_peers.LIBRARIES.items()]
        bench.race(ours, *libraries)
        row = {
            "workload": case.name,
            "k": str(case.k),
            "ringkm": ours.timing,
            "iterations": str(ours.result["iterations"]),
            "kernel": ours.result["kernel"],
            "declined": f"{ours.result['declined'] / max(ours.result['searched'], 1):.3%}",
        }
        for library in libraries:
            row[library.name] = f"{library.timing} {ratio(library, ours)}"
            if library.centers is not None:
                cost = in_worker(library.name, gpu_peers.cost, job, library.centers)
                row[library.name] += f" (cost {excess(cost, ours.result['cost'])})"
        yield row


def statements(bench: Bench, case: Case, runs: dict[str, Statement]) -> Iterator[Row]:
    """Races them with scikit-learn. All that are fits must end at the same cost."""
    job = bench.job(case, bench.start(case))
    theirs = Library("sklearn", job, {"": peers.LIBRARIES["sklearn"]["lloyd"]})
    bench.race(*runs.values(), *([theirs] if "sklearn" in bench.arguments.peers else []))
    fits = [run for run in runs.values() if run.result[1:2] > (0,)]
    for name, run in runs.items():
        row = {"workload": f"{case.name}, k = {case.k}", "statement": name, "time": run.timing}
        row["backend's memory"] = run.peak
        if run in fits:
            row["iterations"] = str(run.result[1])
            row["sklearn"] = f"{theirs.timing} {ratio(theirs, run)}" if theirs.times else ""
            row["verdict"] = "" if run.result == fits[0].result else "WRONG"
        yield row


def cores(bench: Bench) -> Iterator[Row]:
    """Whole statements of 20 iterations on up to --threads threads, beside scikit-learn on all.

    With `room`, nothing spills, and the table is read by as many workers as max_worker_processes
    allows. `defaults` sets only ringkm.max_threads.
    """
    most = bench.arguments.threads
    for case in large(bench):
        room, scan = room_for(bench, case, most), bench.scan(case)
        workers = PARALLEL_SCAN | {"max_parallel_workers_per_gather": most - 1, "jit": "off"}
        runs = {
            "scan": scan,
            "parallel scan": Statement(bench.db, scan.query, workers),
            "no iterations, room": bench.refine(case, 0, room),
            "defaults": bench.refine(case),
        }
        for count in sorted({max(most // 4, 1), most}):
            runs[f"{count} cores, room"] = bench.refine(case, settings=room_for(bench, case, count))
        yield from statements(bench, case, runs)


class OnDevice(Statement):
    """Its timing says how many searches of a row the devices made in its last run."""

    SEARCHED = "SELECT coalesce(sum(rows_searched), 0) FROM ringkm_devices()"
    searched = 0

    def run(self) -> None:
        before = self.db.value(self.SEARCHED)
        super().run()
        self.searched = self.db.value(self.SEARCHED) - before

    @property
    def timing(self) -> str:
        return f"{super().timing}, {self.searched:,} searches on devices"


def devices(bench: Bench) -> Iterator[Row]:
    """As `cores`, under each ringkm.device. A small fit has started the helpers."""
    with bench.db.using({"ringkm.device": "opencl"}):
        bench.db.rows("SELECT ringkm_cluster(ARRAY[i], 2) FROM generate_series(1, 10) i")
    for case in large(bench):
        room, query = room_for(bench, case, bench.arguments.threads), bench.refine(case).query
        runs: dict[str, Statement] = {
            f"{device}, room": OnDevice(bench.db, query, {**room, "ringkm.device": device})
            for device in ("cpu", "opencl", "auto")
        }
        runs["opencl, defaults"] = OnDevice(bench.db, query, {"ringkm.device": "opencl"})
        yield from statements(bench, case, runs)


SUITES = (cores, gpu, devices)
