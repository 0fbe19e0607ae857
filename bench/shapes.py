"""Random clustering problems that nothing was tuned to."""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from harness import Case
from workloads import block_sizes

Generator = np.random.Generator
Sampler = Callable[[int], np.ndarray]


def uniform(rng: Generator, dims: int) -> Sampler:
    return lambda n: rng.random((n, dims))


def blobs(rng: Generator, dims: int) -> Sampler:
    means = rng.standard_normal((int(2 ** rng.uniform(2, 10)), dims))
    spread = 2 ** rng.uniform(-3, 1)
    return lambda n: rng.choice(means, n) + spread * rng.standard_normal((n, dims))


def heavy(rng: Generator, dims: int) -> Sampler:
    scales = rng.lognormal(0, 1, dims)
    return lambda n: scales * rng.standard_t(2, (n, dims))


def offset(rng: Generator, dims: int) -> Sampler:
    sample, shift = blobs(rng, dims), 10 ** rng.uniform(2, 4) * rng.uniform(0.5, 1, dims)
    return lambda n: sample(n) + shift


def sparse(rng: Generator, dims: int) -> Sampler:
    share = np.minimum(max(0.03, 2 / dims) * rng.lognormal(-0.5, 1, dims), 0.9)
    return lambda n: rng.lognormal(0, 1, (n, dims)) * (rng.random((n, dims)) < share)


def integers(rng: Generator, dims: int) -> Sampler:
    sample = blobs(rng, dims)
    return lambda n: np.clip(np.rint(30 * sample(n) + 100), 0, 255)


DISTRIBUTIONS = {f.__name__: f for f in (uniform, blobs, heavy, offset, sparse, integers)}
OPTIONS = {
    "cosine": ("metric", "cosine"),
    "pearson": ("metric", "pearson"),
    "sqrt": ("transform", "sqrt"),
}
FLAGS = (*OPTIONS, "weights", "float8")


@dataclass(frozen=True)
class Shape:
    distribution: str
    dims: int
    k: int
    flags: tuple[str, ...] = ()
    rows: int = 0  # 0: yet to be sized

    def __str__(self) -> str:
        size = [f"n{self.rows}"] if self.rows else []
        return "-".join([self.distribution, f"d{self.dims}", f"k{self.k}", *size, *self.flags])

    @staticmethod
    def parse(name: str) -> "Shape":
        pattern = (
            rf"({'|'.join(DISTRIBUTIONS)})-d(\d+)-k(\d+)(?:-n(\d+))?((?:-(?:{'|'.join(FLAGS)}))*)"
        )
        if not (match := re.fullmatch(pattern, name)):
            raise ValueError(name)
        distribution, dims, k, rows, flags = match.groups()
        return Shape(distribution, int(dims), int(k), tuple(flags.split("-")[1:]), int(rows or 0))

    def resized(self, rows: float) -> "Shape":
        rows = min(rows, 5e6, 2e8 / self.dims)
        return replace(self, rows=max(int(float(f"{rows:.2g}")), 2 * self.k))

    def guess_rows_per_second(self) -> float:
        """Of a peer's whole fit; only the size of a pilot run depends on it."""
        return 1e9 / (0.4 * self.k * self.dims + 10 * self.k + 20 * self.dims + 400)

    def blocks(self, seed: int) -> Iterator[np.ndarray]:
        rng = np.random.default_rng([seed, self.dims, self.k])
        sample = DISTRIBUTIONS[self.distribution](rng, self.dims)
        for n in block_sizes(self.rows):
            x = np.abs(sample(n)) if "sqrt" in self.flags else sample(n)
            if {"cosine", "pearson"} & set(self.flags):
                x[np.ptp(x.astype(np.float32), axis=1) == 0, 0] += 1  # peers cannot skip a row
            yield x

    def case(self, seed: int) -> Case:
        options = dict(OPTIONS[flag] for flag in self.flags if flag in OPTIONS)
        table = f"shape_{zlib.crc32(str(self).encode()):x}_{seed}"
        weighted, float8 = "weights" in self.flags, "float8" in self.flags
        return Case(str(self), self.k, table, lambda: self.blocks(seed), options, weighted, float8)


def draw(seed: int) -> Iterator[Shape]:
    rng = np.random.default_rng(seed)
    while True:
        dims, k = (round(2 ** rng.uniform(1, 12)) for _ in range(2))
        metric = str(rng.choice(["", "cosine", "pearson"], p=[0.6, 0.2, 0.2]))
        flags = [metric, *(flag for flag in ("sqrt", "weights", "float8") if rng.random() < 0.2)]
        distribution = str(rng.choice(list(DISTRIBUTIONS)))
        too_slow_even_with_few_rows = k * k * dims > 4e9
        has_only_two_directions = metric == "pearson" and dims == 2
        if not too_slow_even_with_few_rows and not has_only_two_directions:
            yield Shape(distribution, dims, k, tuple(filter(None, flags)))
