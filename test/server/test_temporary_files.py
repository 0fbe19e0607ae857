"""Promise 4: temporary files obey PostgreSQL's settings, and a full disk is a clean error."""

import subprocess
from contextlib import contextmanager

import pytest
from psycopg import errors

from database import MB
from support import assert_holds_nothing

FIT = "ringkm_cluster(v, 3, ringkm_options(init => 'kmeans++', max_iter => 2))"


@pytest.fixture(autouse=True)
def _little_memory(db):
    db.set({"ringkm.memory_limit": "16MB"})


def test_temp_file_limit(db, noise):
    db.set({"temp_file_limit": "8MB"})
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        db.rows(f"SELECT {FIT} FROM {noise}")
    assert_holds_nothing(db)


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
