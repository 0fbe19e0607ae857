"""A fit runs even if there is no shared memory for its progress."""

import pytest
from psycopg import errors

from servers import own_server

FIT = "SELECT (ringkm_info(ringkm_cluster(ARRAY[i], 2))).cost FROM unnest('{0,2,10,12}'::int[]) i"


def assert_runs_unwatched(server):
    with server.connected() as db:
        said = []
        db.connection.add_notice_handler(lambda notice: said.append(notice.message_primary))
        assert [db.value(FIT), db.value(FIT)] == [4, 4]
        assert said == []
        assert db.rows("TABLE ringkm_progress") == []
        assert db.rows("SELECT ringkm_peek(1), ringkm_finish(1)") == [(None, False)]
        # No lock is left held, and so interrupts are served.
        with pytest.raises(errors.QueryCanceled):
            db.rows("SET statement_timeout = 10; SELECT pg_sleep(20)")
    return said


def test_after_the_lock_table_has_overflowed():
    with own_server(settings=lambda server: {"max_connections": 108}) as server:
        server.execute("CREATE EXTENSION ringkm")
        with pytest.raises(errors.OutOfMemory):
            server.execute(
                "SELECT count(pg_advisory_xact_lock(i)) FROM generate_series(1, 1000000) i"
            )
        for _ in range(2):
            assert len(assert_runs_unwatched(server)) <= 1


def test_while_no_segment_can_be_made():
    with own_server(settings=lambda server: {"dynamic_shared_memory_type": "mmap"}) as server:
        server.execute("CREATE EXTENSION ringkm")
        segments = server.data / "pg_dynshmem"
        segments.chmod(0o500)
        for _ in range(2):
            [warning] = assert_runs_unwatched(server)
            assert "cannot be watched" in warning

        segments.chmod(0o700)
        with server.connected() as db:
            finishing = (
                FIT.replace("cost", "converged")
                + " WHERE ringkm_finish(pg_backend_pid()) OR i >= 0"
            )
            assert db.value(finishing) is False
