"""The suites for a machine with many cores or a GPU. bench/pack takes them to one."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import gpu_peers
import peers
from contenders import Contender, Library, Statement, duration, in_worker, ratio
from database import PARALLEL_SCAN
from harness import Bench, Case, Row, excess

ROOT = Path(__file__).parents[1]
CHECKS = ROOT / "build/opencl"
LARGE = {
    "embeddings-1024": ("embeddings", 1_000_000, 1024),
    "embeddings-4096": ("embeddings", 1_000_000, 4096),
    "particles": ("particles", 2_000_000, 40),
    "uniform": ("uniform", 8_000_000, 40),
}


def large(bench: Bench) -> list[Case]:
    return [bench.workload(*shape) for name, shape in LARGE.items() if bench.selected(name)]


def room_for(bench: Bench, case: Case) -> dict[str, Any]:
    """Workers for all cores, and memory for the rows, packed rows and a bound for each pair."""
    x = np.load(bench.matrix(case), mmap_mode="r")
    return {
        "ringkm.memory_limit": f"{1024 + (2 * x.nbytes + len(x) * case.k >> 20)}MB",
        "max_parallel_workers_per_gather": bench.arguments.threads,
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
        subprocess.run(["make", "-s", "-j8", "-C", ROOT / "test/opencl", "program"], check=True)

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
            "declined": f"{ours.result['declined'] / ours.result['searched']:.3%}",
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
    costs = {run.result[0] for run in runs.values() if run.result[1:2] > (0,)}
    for name, run in runs.items():
        yield {
            "workload": f"{case.name}, k = {case.k}",
            "statement": name,
            "time": run.timing,
            "memory": run.peak,
            "sklearn": f"{duration(theirs.seconds)} {ratio(theirs, run)}" if theirs.times else "",
            "verdict": "WRONG" if len(costs) > 1 else "",
        }


def cores(bench: Bench) -> Iterator[Row]:
    """Whole statements of 20 iterations on up to --threads threads, beside scikit-learn on all.

    With `room`, nothing spills and all cores may read the table. Otherwise settings are defaults.
    """
    most = bench.arguments.threads
    for case in large(bench):
        room, scan = room_for(bench, case), bench.scan(case)
        workers = PARALLEL_SCAN | {"max_parallel_workers_per_gather": most - 1, "jit": "off"}
        runs = {
            "scan": scan,
            "parallel scan": Statement(bench.db, scan.query, workers),
            "no iterations, room": bench.refine(case, 0, room),
            "defaults": bench.refine(case),
        }
        for count in sorted({max(most // 4, 1), most}):
            threads = room | {"ringkm.max_threads": count}
            runs[f"{count} threads, room"] = bench.refine(case, settings=threads)
        yield from statements(bench, case, runs)


def devices(bench: Bench) -> Iterator[Row]:
    """As `cores`, under each ringkm.device. The helpers have been started."""
    for case in large(bench):
        room = room_for(bench, case)
        runs = {"opencl": bench.refine(case, settings={"ringkm.device": "opencl"})}
        for device in ("opencl", "auto"):
            runs[f"{device}, room"] = bench.refine(case, settings=room | {"ringkm.device": device})
        yield from statements(bench, case, runs)


SUITES = (cores, gpu, devices)
