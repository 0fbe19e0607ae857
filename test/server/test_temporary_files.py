"""Promise 4: temporary files obey PostgreSQL's settings, and a full disk is a clean error."""

import re
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from psycopg import errors

from database import MB
from support import assert_holds_nothing, generate

FIT = "ringkm_cluster(v, 3, ringkm_options(init => 'kmeans++', max_iter => 2))"


@pytest.fixture(autouse=True)
def _little_memory(db):
    db.set({"ringkm.memory_limit": "16MB"})


def test_temp_file_limit(db, noise):
    db.set({"temp_file_limit": "8MB"})
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        db.rows(f"SELECT {FIT} FROM {noise}")
    assert_holds_nothing(db)


@pytest.mark.parametrize(
    ("kind", "rows", "dims", "k", "fit"),
    [
        ("dense", 300_000, 1, 3, "ringkm_cluster(v, 3, NULL, id)"),
        ("dense", 300_000, 2, 4, "ringkm_cluster(v, 2, ringkm_options(max_k => 4, max_iter => 3))"),
        ("dense", 5000, 128, 300, "ringkm_cluster(v, 300, ringkm_options(init => 'kmeans++'))"),
        ("dense", 3000, 768, 10, "ringkm_cluster(v, 10)"),
        ("whole", 30_000, 32, 8, "ringkm_label(v, 8) OVER ()"),
        ("sparse", 30_000, 128, 8, "ringkm_cluster(v, 8, ringkm_options(standardize => true))"),
        ("dense", 200_000, 2, 0, "ringkm_incremental(v, 2, ringkm_options('euclidean'))"),
        (
            "dense",
            200_000,
            2,
            96,
            "ringkm_incremental(v, 2, ringkm_options('euclidean', method => 'rounds'))",
        ),
    ],
)
def test_the_manuals_bound_on_the_file(db, kind, rows, dims, k, fit):
    x = generate(kind, rows, dims)
    db.load("t", [x])
    logged = []
    db.connection.add_notice_handler(lambda notice: logged.append(notice.message_primary))
    db.set({"ringkm.memory_limit": "1MB", "work_mem": "100MB"})
    db.set({"log_temp_files": 0, "client_min_messages": "log"})
    db.rows(f"SELECT count(result) FROM (SELECT {fit} AS result FROM t) fit")

    [size] = re.findall(r"temporary file: .* size (\d+)", "\n".join(logged))
    sample = min(rows, 65_536)
    assert np.count_nonzero(x) < int(size) <= (rows + sample) * (4 * dims + 4 * dims + k + 100)


@contextmanager
def temporary_tablespace(db, directory):
    db.rows(f"CREATE TABLESPACE spare LOCATION '{directory}'")
    try:
        with db.using({"temp_tablespaces": "spare"}):
            yield
    finally:
        db.rows("DROP TABLESPACE spare")


def test_temp_tablespaces(db, noise, server_directory):
    spilled = "SELECT sum(size) FROM pg_tablespace t, pg_ls_tmpdir(t.oid) WHERE spcname = 'spare'"
    # Evaluated for the last row, when the others have been read.
    weight = f"CASE WHEN id = 200000 THEN ({spilled}) ELSE 0 END"
    db.set({"synchronize_seqscans": "off", "max_parallel_workers_per_gather": 0})
    with temporary_tablespace(db, server_directory):
        [[_, size]] = db.rows(f"SELECT {FIT}, max({weight}) FROM {noise}")
    assert size > 16 * MB


@pytest.fixture
def small_disk(server_directory):
    owner = server_directory.stat()
    options = f"size=8m,mode=700,uid={owner.st_uid},gid={owner.st_gid}"
    mount = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", server_directory]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("needs the right to mount a tmpfs")
    yield server_directory
    subprocess.run(["umount", "--lazy", server_directory], check=True)


def test_full_disk(db, noise, small_disk):
    with temporary_tablespace(db, small_disk), pytest.raises(errors.DiskFull):
        db.rows(f"SELECT {FIT} FROM {noise}")
    assert_holds_nothing(db)
