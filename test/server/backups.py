"""Scratch databases, their dumps, and what a restored one must still hold."""

import itertools
import subprocess
import tempfile
from contextlib import contextmanager

import pytest

from support import connected

each_restore = pytest.mark.parametrize("parallel", [False, True], ids=["plain", "parallel"])
NUMBERS = itertools.count()
# Those that users made, as opposed to PostgreSQL or an extension.
RELATIONS = """
    SELECT format('%I.%I', nspname, relname), relkind = 'm' AND NOT relispopulated
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm') AND nspname !~ '^(pg_|information_schema$)'
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
"""


@contextmanager
def new_database(template="template0"):
    """Yields its name."""
    name = f"database_{next(NUMBERS)}"
    with connected() as db:
        db.rows(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield name
        finally:
            db.rows(f"DROP DATABASE {name} (FORCE)")


def run_quietly(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@contextmanager
def restored(name, parallel=False):
    """A connection to a copy of that database, made by a dump and psql or pg_restore --jobs."""
    with new_database() as copy, tempfile.NamedTemporaryFile() as dump:
        form = "custom" if parallel else "plain"
        run_quietly("pg_dump", "--no-sync", f"--format={form}", f"--file={dump.name}", name)
        if parallel:
            run_quietly("pg_restore", "--exit-on-error", "--jobs=4", f"--dbname={copy}", dump.name)
        else:
            run_quietly("psql", "-Xq", "-vON_ERROR_STOP=1", f"--file={dump.name}", copy)
        with connected(dbname=copy) as db:
            yield db


def contents(db):
    """The sorted rows of each table and view, as text; None for one that is not populated."""
    return {
        name: None if empty else sorted(db.rows(f"SELECT ROW(r.*)::text FROM {name} r"))
        for name, empty in db.rows(RELATIONS)
    }
