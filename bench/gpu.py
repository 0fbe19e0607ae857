#!/usr/bin/env python3
"""Times Lloyd's iterations on a GPU machine: ringkm, PyTorch and flash-kmeans. No PostgreSQL.

Every contender starts from the same rows in host memory and the same centers, and its time includes
the upload. Needs NumPy and what test/opencl needs; PyTorch and flash-kmeans are timed if installed.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workloads import WORKLOADS

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build/opencl"
CASES = {"particles": (2_000_000, [40]), "embeddings": (1_000_000, [1024, 4096])}
ITERATIONS = 20
REPEATS = 3
TARGET = 2.0  # times the speed of PyTorch
SCORES_AT_ONCE = 2**28

Tensor = Any  # PyTorch is imported only where it is installed


class Timing(NamedTuple):
    name: str
    seconds: float
    iterations: int
    cost: float


def write_rows(workload: str, rows: int, path: Path) -> np.ndarray:
    with path.open("wb") as file:
        for block in WORKLOADS[workload](rows, 0):
            block.astype(np.float32).tofile(file)
    return np.fromfile(path, np.float32).reshape(rows, -1)


def time_ringkm(path: Path, dims: int, k: int, device: str) -> Iterator[Timing]:
    """The program also checks that the two models are the same."""
    command = [BUILD / "ringkm-check", BUILD / "ringkm-opencl", "time", path, dims, k, ITERATIONS]
    output = subprocess.check_output([*map(str, command), device, "cpu"], text=True)
    for run in map(json.loads, output.splitlines()):
        name = f"ringkm, {run['device']}"
        if run["searched"]:
            name += f" ({run['kernel']}; {run['declined'] / run['searched']:.2%} declined)"
        yield Timing(name, run["seconds"], run["iterations"], run["cost"])


def nearest(x: Tensor, centers: Tensor) -> Tensor:
    torch = import_module("torch")
    squares = (centers * centers).sum(1)
    parts = x.split(SCORES_AT_ONCE // len(centers))
    return torch.cat([squares.addmm(part, centers.T, alpha=-2).argmin(1) for part in parts])


def torch_lloyd(x: Tensor, centers: Tensor, iterations: int) -> Tensor:
    for _ in range(iterations):
        labels = nearest(x, centers)
        sums = centers.new_zeros(centers.shape).index_add_(0, labels, x)
        sizes = labels.bincount(minlength=len(centers))[:, None]
        centers = (sums / sizes).where(sizes > 0, centers)
    return centers


def flash_lloyd(x: Tensor, centers: Tensor, iterations: int) -> Tensor:
    """In float16, which is what it is built for."""
    _, found, _ = import_module("flash_kmeans").batch_kmeans_Euclid(
        x.half()[None],
        len(centers),
        max_iters=iterations,
        tol=0.0,
        init_centroids=centers.half()[None],
    )
    return found[0].float()


def time_peer(
    name: str,
    lloyd: Callable[[Tensor, Tensor, int], Tensor],
    x: np.ndarray,
    k: int,
    iterations: int,
) -> Timing:
    """The best of a few runs, of which the first also compiles and warms up."""
    torch = import_module("torch")
    torch.set_float32_matmul_precision("highest")
    seconds = []
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        rows = torch.from_numpy(x).to("cuda" if torch.cuda.is_available() else "cpu")
        centers = lloyd(rows, rows[:k].clone(), iterations).cpu()
        seconds.append(time.perf_counter() - began)
    centers = centers.to(rows.device)
    misses = (part - centers[nearest(part, centers)] for part in rows.split(100_000))
    cost = sum(float(miss.double().square().sum()) for miss in misses)
    return Timing(f"{name}, {rows.device.type}", min(seconds), iterations, cost)


def show(timing: Timing) -> None:
    print(f"| {timing.name} | {timing.seconds:.3f} | {timing.iterations} | {timing.cost:.6g} |")


def compare(path: Path, x: np.ndarray, k: int, device: str) -> None:
    print("| Contender | Seconds | Iterations | Cost |\n|---|---|---|---|")
    ours, cpu = time_ringkm(path, x.shape[1], k, device)
    show(ours)
    show(cpu)
    if not find_spec("torch"):
        print("\nPyTorch is not installed.")
        return
    # ringkm stops early if no row moves, and then so must the others.
    plain = time_peer("PyTorch float32", torch_lloyd, x, k, ours.iterations)
    show(plain)
    try:
        show(time_peer("flash-kmeans float16", flash_lloyd, x, k, ours.iterations))
    except Exception as error:  # it is missing, or refuses the shape, in errors of Triton's own
        print(f"| flash-kmeans | did not run: {type(error).__name__}: {str(error)[:60]!r} | | |")
    print(f"\n{plain.seconds / ours.seconds:.2f} times PyTorch's speed; the target is {TARGET}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="opencl", help="as for ringkm.device")
    parser.add_argument("--scale", type=float, default=1, help="the share of the rows to take")
    parser.add_argument("--only", choices=CASES, help="one workload")
    arguments = parser.parse_args()
    subprocess.run(["make", "-s", "-j8", "-C", ROOT / "test/opencl", "program"], check=True)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "rows"
        for workload in [arguments.only] if arguments.only else CASES:
            rows, ks = CASES[workload]
            x = write_rows(workload, max(int(rows * arguments.scale), *ks), path)
            for k in ks:
                print(f"\n## {workload}, {len(x):,} x {x.shape[1]}, k = {k}\n", flush=True)
                compare(path, x, k, arguments.device)


if __name__ == "__main__":
    main()
