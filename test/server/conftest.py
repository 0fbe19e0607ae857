"""Tests that need more than pg_regress gives: NumPy, several connections, /proc, other programs.

Run them with `scripts/test server`, or `scripts/with-server python3 -m pytest [OPTION...]`.
"""

import os
from contextlib import ExitStack

import numpy as np
import pytest

pytest.register_assert_rewrite("agreement", "support")

from servers import servers_own_directory  # noqa: E402
from support import connected  # noqa: E402


def pytest_sessionstart():
    if "RINGKM_SERVER_LOG" not in os.environ:
        pytest.exit("run these tests through scripts/with-server, which has a server to spare", 2)


@pytest.fixture
def db():
    """A new backend, with an empty schema of its own."""
    with connected() as database:
        database.rows("CREATE SCHEMA scratch")
        database.set({"search_path": "scratch, public", "ringkm.max_threads": 40})
        yield database
    # The test may have ended that backend.
    with connected() as cleaner:
        cleaner.rows("DROP SCHEMA scratch CASCADE")


@pytest.fixture
def other():
    """A second connection, to watch or disturb the first."""
    with connected() as database:
        yield database


@pytest.fixture
def connect():
    """Opens further connections, which end with the test."""
    with ExitStack() as stack:
        yield lambda **parameters: stack.enter_context(connected(**parameters))


@pytest.fixture
def empty_database(other):
    """The name of a database that lacks even the extension."""
    other.rows("CREATE DATABASE empty TEMPLATE template0")
    yield "empty"
    other.rows("DROP DATABASE empty (FORCE)")


@pytest.fixture(scope="session")
def noise():
    """The name of a table of 200,000 x 64 values (51 MB) that neither shrink nor cluster."""
    with connected() as database:
        database.load("noise", [np.random.default_rng(0).random((200_000, 64))])
        yield "public.noise"
        database.rows("DROP TABLE noise")


@pytest.fixture
def server_directory():
    """An empty directory that belongs to the server's user."""
    with servers_own_directory() as path:
        yield path
