"""Tests that need more than pg_regress gives: NumPy, several connections, /proc, other programs.

Run them with `scripts/test server`, or `scripts/with-server python3 -m pytest [OPTION...]`.
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

from database import Database
from support import data_directory

pytest.register_assert_rewrite("agreement")


def pytest_sessionstart():
    if "RINGKM_SERVER_LOG" not in os.environ:
        pytest.exit("run these tests through scripts/with-server, which has a server to spare", 2)


@pytest.fixture
def db():
    """A new backend, with an empty schema of its own."""
    database = Database()
    database.rows("CREATE SCHEMA scratch")
    database.set({"search_path": "scratch, public", "ringkm.max_threads": 40})
    yield database
    database.connection.close()
    cleaner = Database()
    cleaner.rows("DROP SCHEMA scratch CASCADE")
    cleaner.connection.close()


@pytest.fixture
def other():
    """A second connection, to watch or disturb the first."""
    database = Database()
    yield database
    database.connection.close()


@pytest.fixture
def empty_database(other):
    """The name of a database that lacks even the extension."""
    other.rows("CREATE DATABASE empty TEMPLATE template0")
    yield "empty"
    other.rows("DROP DATABASE empty (FORCE)")


@pytest.fixture(scope="session")
def noise():
    """The name of a table of 200,000 x 64 values (51 MB) that neither shrink nor cluster."""
    database = Database()
    database.load("noise", [np.random.default_rng(0).random((200_000, 64))])
    yield "public.noise"
    database.rows("DROP TABLE noise")
    database.connection.close()


@pytest.fixture
def server_directory():
    """An empty directory that belongs to the server's user."""
    path = Path(tempfile.mkdtemp(dir=os.environ["PGHOST"]))
    owner = data_directory().stat()
    os.chown(path, owner.st_uid, owner.st_gid)
    yield path
    shutil.rmtree(path)
