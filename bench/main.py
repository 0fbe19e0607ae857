"""Times ringkm's statements beside other k-means libraries, and prints Markdown tables."""

import argparse
import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import accuracy
import cliffs
import comparison
import conversion_suites
import interface_suites
import machine_suites
import memory_suites
import model_suites
import peers
import picture_suites
import progress_suites
import shard_suites
import speed
import threshold_suites
from harness import Bench, Row, markdown, report
from shapes import DISTRIBUTIONS, FLAGS, Shape

SUITES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        speed.lloyd,
        speed.shapes,
        speed.threads,
        speed.assign,
        speed.large,
        speed.defaults,
        speed.groups,
        accuracy.quality,
        accuracy.agreement,
        threshold_suites.threshold,
        threshold_suites.threshold_large,
        threshold_suites.papenhausen,
        threshold_suites.threshold_agreement,
        *picture_suites.SUITES,
        *progress_suites.SUITES,
        *shard_suites.SUITES,
        *interface_suites.SUITES,
        *model_suites.SUITES,
        *memory_suites.SUITES,
        *machine_suites.SUITES,
        cliffs.cliffs,
        conversion_suites.conversions,
        comparison.same_results,
    )
}


def words(text: str) -> list[str]:
    return [] if text == "none" else text.split(",")


def parse_arguments() -> argparse.Namespace:
    summaries = [f"  {name:20} {(f.__doc__ or '').splitlines()[0]}" for name, f in SUITES.items()]
    parser = argparse.ArgumentParser(
        "bench/run",
        description=__doc__,
        epilog="\n".join(["suites:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=["lloyd"], metavar="SUITE", help="default: lloyd")
    add("--workload", type=words, help=f"parts of names, with commas: {', '.join(speed.STANDARD)}")
    add("--peers", type=words, default=list(peers.LIBRARIES), help="none, or some of %(default)s")
    add("--repeats", type=int, default=3, help="timed runs to take the median of (default 3)")
    add(
        "--patience",
        type=float,
        default=10,
        metavar="SECONDS",
        help="a contender that takes longer is not repeated (default 10)",
    )
    add(
        "--back-to-back",
        action="store_true",
        help="finish a contender's runs before the next one's, on a VM that gives idle memory away",
    )
    add("--seed", type=int, default=0, help="of the data, the starts and the shapes")
    add("--threads", type=int, default=2, help="the most that anyone may use (default 2)")
    add("--simd", default="auto", help="ringkm.simd; it does not limit the peers")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a server setting")
    add("--scale", type=float, default=1.0, help="multiplies the number of generated rows")
    add("--count", type=int, default=20, help="how many shapes to draw (default 20)")
    add(
        "--shape",
        type=Shape.parse,
        action="append",
        help="DISTRIBUTION-dDIMS-kK[-nROWS][-FLAG]..., as in blobs-d64-k100-cosine; "
        f"distributions: {', '.join(DISTRIBUTIONS)}; flags: {', '.join(FLAGS)}",
    )
    add("--sets", type=Path, metavar="DIR", help="holds NAME.tsv.gz: id, label and {array}")
    add("--keep", type=Path, metavar="DIR", help="keep tables and matrices here between runs")
    add(
        "--running-server",
        action="store_true",
        help="use the schema ringkm_bench of the local server that PGHOST and the like name",
    )
    add("--earlier", metavar="PGHOST", help="a server with an earlier build; bench/against sets it")
    arguments = parser.parse_intermixed_args()
    for given, known in ((arguments.suites, SUITES), (arguments.peers, peers.LIBRARIES)):
        if unknown := set(given) - set(known):
            parser.error(f"unknown: {', '.join(unknown)} (choose from {', '.join(known)})")
    for suite in ("quality", "agreement", "threshold-agreement"):
        if suite in arguments.suites and not arguments.sets:
            parser.error(f"{suite} needs --sets")
    if "same-results" in arguments.suites and not arguments.earlier:
        parser.error("same-results needs bench/against")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)  # for the peers' processes

    wrong = False
    with tempfile.TemporaryDirectory() as temporary:
        cache = (arguments.keep or Path(temporary)) / "matrices"
        cache.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments, cache)
        print(
            f"PostgreSQL {bench.db.value('SHOW server_version')}, {arguments.threads} threads, "
            f"simd {arguments.simd}, seed {arguments.seed}; a time is the median of n runs"
        )
        for name in arguments.suites:
            print(f"\n## {name}\n\n{inspect.getdoc(SUITES[name])}\n", flush=True)
            rows: list[Row] = []
            try:
                for row in SUITES[name](bench):
                    rows.append(row)
                    report(row)
            finally:  # a failure or an interrupt keeps what was measured
                print(markdown(rows) if rows else "No results.", flush=True)
            if compared := comparison.slowdowns():
                print(f"\n{markdown(compared)}", flush=True)
            wrong |= any(row.get("verdict") == "WRONG" for row in rows)
    return wrong


if __name__ == "__main__":
    sys.exit(main())
