"""Lloyd's iterations in PyTorch and in flash-kmeans. Their time includes the upload of the rows."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import peers

SCORES_AT_ONCE = 2**28

Tensor = Any  # PyTorch is imported only in the peers' processes


def upload(x: np.ndarray) -> Tensor:
    return import_module("torch").from_numpy(x).to("cuda")


def nearest(x: Tensor, centers: Tensor) -> Tensor:
    torch = import_module("torch")
    torch.set_float32_matmul_precision("highest")
    squares = (centers * centers).sum(1)
    parts = x.split(SCORES_AT_ONCE // len(centers))
    return torch.cat([squares.addmm(part, centers.T, alpha=-2).argmin(1) for part in parts])


def torch_lloyd(x: Tensor, centers: Tensor) -> Tensor:
    for _ in range(peers.ITERATIONS):
        labels = nearest(x, centers)
        sums = centers.new_zeros(centers.shape).index_add_(0, labels, x)
        sizes = labels.bincount(minlength=len(centers))[:, None]
        centers = (sums / sizes).where(sizes > 0, centers)
    return centers


def flash_lloyd(x: Tensor, centers: Tensor) -> Tensor:
    """In float16, which is what it is built for."""
    _, found, _ = import_module("flash_kmeans").batch_kmeans_Euclid(
        x.half()[None],
        len(centers),
        max_iters=peers.ITERATIONS,
        tol=0.0,
        init_centroids=centers.half()[None],
    )
    return found[0].float()


def on_gpu(
    lloyd: Callable[[Tensor, Tensor], Tensor], job: peers.Job, x: np.ndarray, w: np.ndarray | None
) -> Any:
    assert job.start is not None
    start = job.start.astype(x.dtype)
    return lambda: lloyd(upload(x), upload(start)).cpu().numpy()


def cost(job: peers.Job, centers: np.ndarray) -> float:
    """Of float32's nearest centers, summed in float64."""
    x, found = upload(np.load(job.matrix)), upload(centers)
    misses = (part - found[nearest(part, found)] for part in x.split(100_000))
    return sum(float(miss.double().square().sum()) for miss in misses)


LIBRARIES: dict[str, peers.Peer] = {
    "PyTorch": partial(on_gpu, torch_lloyd),
    "flash-kmeans": partial(on_gpu, flash_lloyd),
}
