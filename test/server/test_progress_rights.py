"""Who may see, peek at and finish whose fit."""

import pytest
from psycopg import errors

from watching import ENDLESS_FIT, await_peek, await_row, finish, progress, running


@pytest.fixture
def roles(other, connect):
    """Connects as one of some roles, whose only special right is to call peek and finish."""
    names = "owner_, member_, aloof_, stranger_, monitor_"
    other.rows("""
        CREATE ROLE owner_ LOGIN; CREATE ROLE stranger_ LOGIN;
        CREATE ROLE member_ LOGIN IN ROLE owner_; CREATE ROLE aloof_ LOGIN NOINHERIT IN ROLE owner_;
        CREATE ROLE monitor_ LOGIN IN ROLE pg_read_all_stats""")
    other.rows(f"GRANT EXECUTE ON FUNCTION ringkm_peek, ringkm_finish TO {names}")
    yield lambda role, **parameters: connect(user=role, **parameters)
    other.rows(f"DROP OWNED BY {names}; DROP ROLE {names}")


def rights(watcher, db):
    """Whether it sees the counters, and whether it may peek. One who may not cannot finish."""
    row = progress(watcher, db)
    assert row["datname"] == "postgres"
    sees = any(value is not None for name, value in row.items() if name not in ("pid", "datname"))
    try:
        await_peek(watcher, db)
    except errors.InsufficientPrivilege:
        is_superuser = watcher.value("SHOW is_superuser") == "on"
        assert is_superuser or (row["clusters"], row["significant"], row["cost"]) == (None,) * 3
        with pytest.raises(errors.InsufficientPrivilege):
            finish(watcher, db)
        return sees, False
    await_row(watcher, db, lambda row: row["clusters"] == 40 and row["cost"])
    return sees, True


def test_rights(other, roles, empty_database):
    elsewhere = roles("postgres", dbname=empty_database)
    elsewhere.rows("CREATE EXTENSION ringkm")
    elsewhere.rows("GRANT EXECUTE ON FUNCTION ringkm_peek, ringkm_finish TO PUBLIC")
    owner, aloof, member = roles("owner_"), roles("aloof_"), roles("member_")
    with running(owner, ENDLESS_FIT) as fit:
        await_row(other, owner, lambda row: row["cost"])
        assert rights(other, owner) == (True, True)
        assert rights(roles("owner_"), owner) == (True, True)
        assert rights(member, owner) == (True, True)
        assert rights(roles("stranger_"), owner) == (False, False)
        assert rights(roles("monitor_"), owner) == (True, False)
        assert rights(roles("owner_", dbname=empty_database), owner) == (True, False)
        assert rights(elsewhere, owner) == (True, False)
        assert rights(aloof, owner) == (False, False)
        aloof.rows("SET ROLE owner_")
        assert rights(aloof, owner) == (True, True)
        lowered = roles("postgres")
        lowered.rows("SET ROLE stranger_")
        assert rights(lowered, owner) == (False, False)

        assert not progress(other, owner)["finishing"]
        assert finish(member, owner)
        assert fit.result() == [(False,)]


def test_a_fit_belongs_to_the_current_role(other, roles):
    member = roles("member_")
    with running(member, ENDLESS_FIT):
        await_row(other, member)
        assert rights(roles("owner_"), member) == (False, False)
    member.rows("SET ROLE owner_")
    with running(member, ENDLESS_FIT):
        await_row(other, member)
        assert rights(roles("owner_"), member) == (True, True)


def test_a_fit_in_a_security_definer_function_belongs_to_its_owner(other, roles):
    other.rows(f"""
        CREATE FUNCTION secret() RETURNS boolean LANGUAGE sql SECURITY DEFINER AS $${ENDLESS_FIT}$$;
        ALTER FUNCTION secret OWNER TO owner_""")
    caller = roles("stranger_")
    with running(caller, "SELECT secret()"):
        await_row(other, caller)
        assert rights(roles("stranger_"), caller) == (False, False)
        assert rights(roles("owner_"), caller) == (True, True)
