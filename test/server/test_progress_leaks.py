"""Without a grant, watching tells a role nothing of values that its session could not select."""

import pytest
from psycopg import errors

from watching import ENDLESS, await_peek, await_row, finish, progress, running

LABELS = f"SELECT id, ringkm_label(v, 20, {ENDLESS}) OVER () AS cluster FROM secrets"
# How the fit's rows are kept from a second session of its role, and the fit.
GUARDS = {
    "security_barrier": (
        f"CREATE VIEW labels WITH (security_barrier) AS {LABELS}; GRANT SELECT ON labels TO tenant",
        "SELECT count(cluster) FROM labels",
    ),
    "column privileges": (
        f"CREATE VIEW labels AS {LABELS}; GRANT SELECT (id) ON secrets TO tenant;"
        " GRANT SELECT ON labels TO tenant",
        "SELECT count(cluster) FROM labels",
    ),
    "row security": (
        "GRANT SELECT ON secrets TO tenant; ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;"
        " CREATE POLICY own ON secrets USING (current_setting('app.tenant', true) = 'first')",
        f"SET app.tenant = 'first'; SELECT count(cluster) FROM ({LABELS}) l",
    ),
}


@pytest.fixture
def tenant(other):
    other.rows("CREATE ROLE tenant LOGIN")
    yield "tenant"
    other.rows("DROP ROLE tenant")


@pytest.fixture
def sessions(tenant, empty_database, connect):
    """A superuser's and two of the tenant's, in a database with a table but no extension yet."""
    admin = connect(dbname=empty_database)
    admin.rows(
        "CREATE TABLE secrets AS SELECT i AS id, ARRAY[sin(i), cos(3 * i)] AS v"
        " FROM generate_series(1, 20000) i UNION ALL SELECT 0, '{31337,0}'"
    )
    return admin, *(connect(user=tenant, dbname=empty_database) for _ in range(2))


def assert_sees_only_progress(admin, fitter, watcher):
    await_row(admin, fitter, lambda row: row["cost"] and row["run"] > 1)
    for function in ("ringkm_peek", "ringkm_finish"):
        with pytest.raises(errors.InsufficientPrivilege, match=function):
            watcher.rows(f"SELECT {function}(%s)", fitter.pid)
    for _ in range(20):
        row = progress(watcher, fitter)
        assert (row["cost"], row["clusters"], row["significant"]) == (None, None, None)
    assert (row["method"], row["rows_loaded"], row["runs"]) == ("kmeans", 20_001, 1000)
    assert not row["finishing"]


@pytest.mark.parametrize("guard", GUARDS)
def test_a_second_session_of_the_role(sessions, guard):
    admin, fitter, watcher = sessions
    set_up, fit = GUARDS[guard]
    admin.rows(f"CREATE EXTENSION ringkm; {set_up}")
    with running(fitter, fit):
        assert_sees_only_progress(admin, fitter, watcher)


def test_each_grant_gives_only_its_own(sessions):
    admin, fitter, watcher = sessions
    set_up, fit = GUARDS["security_barrier"]
    admin.rows(f"CREATE EXTENSION ringkm; {set_up}")
    with running(fitter, fit):
        admin.rows("GRANT EXECUTE ON FUNCTION ringkm_peek TO PUBLIC")
        assert len(await_peek(watcher, fitter)["centers"]) == 20
        await_row(watcher, fitter, lambda row: row["cost"] and row["clusters"] == 20)
        with pytest.raises(errors.InsufficientPrivilege):
            finish(watcher, fitter)

        admin.rows("REVOKE EXECUTE ON FUNCTION ringkm_peek FROM PUBLIC")
        admin.rows("GRANT EXECUTE ON FUNCTION ringkm_finish TO tenant")
        assert progress(watcher, fitter)["clusters"] is None
        assert finish(watcher, fitter)


def test_a_database_that_is_still_at_version_1_0(sessions):
    admin, fitter, watcher = sessions
    set_up, fit = GUARDS["security_barrier"]
    admin.rows(f"CREATE EXTENSION ringkm VERSION '1.0'; {set_up}")
    with running(fitter, fit):
        assert_sees_only_progress(admin, fitter, watcher)
        assert len(await_peek(admin, fitter)["centers"]) == 20

        # An administrator who has chosen who may peek is obeyed.
        admin.rows("REVOKE EXECUTE ON FUNCTION ringkm_peek FROM PUBLIC")
        admin.rows("GRANT EXECUTE ON FUNCTION ringkm_peek TO tenant")
        assert len(await_peek(watcher, fitter)["centers"]) == 20
