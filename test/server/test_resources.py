"""Promise 4: memory is bounded, and temporary files obey PostgreSQL's settings."""

import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from psycopg import errors

from database import MB, literal
from support import assert_holds_nothing, generate

LIMIT, ALLOWANCE = 16 * MB, 64 * MB
QUICK = literal({"init": "kmeans++", "max_iter": 2})


@pytest.fixture
def limited(db):
    # The JIT compiler's memory is not ringkm's.
    db.set({"ringkm.memory_limit": f"{LIMIT}B", "jit": "off"})
    return db


def copies(table, count):
    return f"(SELECT id, v, generate_series(1, {count}) AS copy FROM {table}) copies"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ringkm_cluster(v, 20, {quick}) FROM {rows}",
        "SELECT ringkm_cluster(v, 5, '{{\"max_iter\": 2}}') FROM {rows}",
        "SELECT ringkm_cluster(v, 4, {quick}), ringkm_cluster(v, 5, {quick}) FROM {rows}",
        "SELECT count(n) FROM (SELECT ringkm_label(v, 20, {quick}) OVER () FROM {rows}) s (n)",
        "SELECT count(*) FROM ringkm_cluster_rows('SELECT id, v FROM {rows}', 20, {quick})",
        "SELECT ringkm_incremental(v, 1.2) FROM {rows}",
    ],
    ids=["aggregate", "default", "two fits", "window", "rows", "threshold"],
)
@pytest.mark.parametrize("threads", [1, 40])
def test_memory_stays_within_the_limit(limited, noise, query, threads):
    limited.set({"ringkm.threads": threads})
    query = query.format(rows=copies(noise, 3), quick=QUICK)
    assert limited.peak_private_memory(query) <= LIMIT + ALLOWANCE
    assert_holds_nothing(limited)


@pytest.mark.parametrize("groups", [10, 300, 20_000])
def test_memory_of_groups_that_grow_side_by_side(limited, noise, groups):
    limited.set({"enable_sort": "off"})
    grouped = f"SELECT ringkm_cluster(v, 2, {QUICK}) FROM {copies(noise, 3)} GROUP BY id % {groups}"
    query = f"SELECT count(model) FROM ({grouped}) fits (model)"
    assert "HashAggregate" in "".join(limited.column(f"EXPLAIN {query}"))
    assert limited.peak_private_memory(query) <= LIMIT + ALLOWANCE
    assert_holds_nothing(limited)


@pytest.mark.parametrize("method", ["sequential", "rounds"])
@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize(("rows", "must_fit"), [(100, True), (2000, False)])
def test_a_threshold_that_makes_every_row_a_cluster(limited, method, kind, rows, must_fit):
    limited.load("t", [generate(kind, rows, 4000)])
    options = literal({"method": method})
    query = f"SELECT (ringkm_info(ringkm_incremental(v, 1e-6, {options}))).clusters FROM t"

    def fit():
        try:
            assert limited.value(query) == rows
        except errors.ConfigurationLimitExceeded as error:
            refusals.append(error.diag.message_hint)

    refusals = []
    assert limited.peak_private_memory_during(fit) <= LIMIT + ALLOWANCE
    assert not (must_fit and refusals)
    assert all("threshold" in hint and "ringkm.memory_limit" in hint for hint in refusals)
    assert_holds_nothing(limited)


def test_temp_file_limit(limited, noise):
    limited.set({"temp_file_limit": "8MB"})
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        limited.rows(f"SELECT ringkm_cluster(v, 3, {QUICK}) FROM {noise}")
    assert_holds_nothing(limited)


@contextmanager
def temporary_tablespace(db, directory):
    db.rows(f"CREATE TABLESPACE spare LOCATION '{directory}'")
    try:
        with db.using({"temp_tablespaces": "spare"}):
            yield
    finally:
        db.rows("DROP TABLESPACE spare")


def test_temp_tablespaces(limited, noise, server_directory):
    spilled = "SELECT sum(size) FROM pg_tablespace t, pg_ls_tmpdir(t.oid) WHERE spcname = 'spare'"
    # Evaluated for the last row, when the others have been read.
    weight = f"CASE WHEN id = 200000 THEN ({spilled}) ELSE 0 END"
    limited.set({"synchronize_seqscans": "off", "max_parallel_workers_per_gather": 0})
    with temporary_tablespace(limited, server_directory):
        [[_, size]] = limited.rows(
            f"SELECT ringkm_cluster(v, 3, {QUICK}), max({weight}) FROM {noise}"
        )
    assert size > LIMIT


@pytest.fixture
def small_disk(server_directory):
    owner = server_directory.stat()
    options = f"size=8m,mode=700,uid={owner.st_uid},gid={owner.st_gid}"
    mount = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", server_directory]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("needs the right to mount a tmpfs")
    yield server_directory
    subprocess.run(["umount", "--lazy", server_directory], check=True)


def test_full_disk(limited, noise, small_disk):
    with temporary_tablespace(limited, small_disk), pytest.raises(errors.DiskFull):
        limited.rows(f"SELECT ringkm_cluster(v, 3, {QUICK}) FROM {noise}")
    assert_holds_nothing(limited)


def test_more_than_a_gigabyte_of_rows(db):
    x = generate("dense", 1000, 450)
    db.load("t", [x])
    db.store_centers("start", x[:3], {})
    # Slicing detoasts each array once, not once for each copy.
    rows = "(SELECT v[:] AS v FROM t OFFSET 0) detoasted"
    fit = "SELECT ringkm_refine(v, (SELECT model FROM start), '{\"max_iter\": 2}')"
    columns = (
        "SELECT size::float8 || center FROM ({}) f (model), ringkm_centers(model) ORDER BY cluster"
    )

    once = db.column(columns.format(f"{fit} FROM t"))
    often = db.column(columns.format(f"{fit} FROM {rows}, generate_series(1, 600)"))

    assert_array_equal(often[:, 0], 600 * once[:, 0])
    assert_allclose(often[:, 1:], once[:, 1:], rtol=1e-15)


def test_rows_times_k_beyond_32_bits(db):
    db.load("t", [np.arange(65_537)[:, None]])
    db.store_model("fit", "SELECT ringkm_cluster(v, 65536) FROM t")
    summary = db.rows("SELECT clusters, rows, cost FROM fit, ringkm_info(model)")
    assert summary == [(65_536, 65_537, 0.5)]
