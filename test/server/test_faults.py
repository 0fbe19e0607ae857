"""Promise 4: whichever allocation, thread start, write or read fails, and wherever a cancel lands,
there is a clean error, nothing is left behind, and the connection goes on."""

import itertools
import os
from pathlib import Path

import pytest
from psycopg import errors

from database import literal
from support import build_with, connected, generate, open_temporary_files, temporary_files, wait_for

HERE = Path(__file__).parent

# In the order of faults.c.
ERRORS = {
    "allocation": errors.OutOfMemory,
    "thread": errors.InsufficientResources,
    "write": errors.DiskFull,
    "read": errors.IoError,
    "poll": errors.QueryCanceled,
}
CONTROLS = [
    "arm_fault(int, int) RETURNS void",
    "disarm_fault() RETURNS bool",
    "bytes_in_fits() RETURNS bigint",
]

SHORT = literal({"max_iter": 2, "init": "kmeans++"})
FITS = {
    "cluster": "SELECT ringkm_cluster(v, 2, '{\"max_iter\": 2}')::text FROM t WHERE id < 100",
    "max_k": "SELECT ringkm_cluster(v, 2, ringkm_options(max_k => 3, max_iter => 1,"
    " init => 'random', standardize => true), id)::text FROM t",
    "groups": f"SELECT ringkm_cluster(v, 2, {SHORT})::text FROM t GROUP BY id % 2 ORDER BY id % 2",
    "refine": "SELECT ringkm_refine(v, means, '{\"max_iter\": 2}')::text FROM t, models",
    "window": f"SELECT ringkm_label(v, 3, {SHORT}) OVER () FROM t ORDER BY id",
    "rows": f"SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM t', 3, {SHORT})",
    "sequential": "SELECT ringkm_incremental(v, 0.5)::text FROM t",
    "peaks": "SELECT ringkm_incremental(v, 0.5)::text FROM spectra",
    "rounds": "SELECT ringkm_incremental(v, 0.7, ringkm_options(method => 'rounds',"
    " max_iter => 1))::text FROM t",
    "extend": "SELECT ringkm_extend(v, types)::text FROM t, models",
    "step": "SELECT ringkm_step(v, means)::text FROM t, models",
    "distributed": "SELECT ringkm_cluster_distributed('few', 'v', 2,"
    " ringkm_options(init => 'random', max_iter => 1))::text",
    "report": "SELECT ringkm_report(means) FROM models",
    "assign": "SELECT ringkm_assign(v, means), ringkm_assign(v, types) FROM t, models WHERE id < 9",
    "assign_rows": "SELECT r.* FROM models, ringkm_assign_rows('SELECT id, v FROM t', means) r",
    "score": "SELECT ringkm_score(v, types)::text FROM t, models",
    "profile": "SELECT ringkm_profile(v)::text FROM few",
    "bin": "SELECT ringkm_bin(id, v[1], 1, 20) FROM few",
    "minimize": "SELECT * FROM ringkm_minimize('bowl(float8[])', '{-1}', '{1}', 20, 0.5, 2)",
}
NEVER_POLL = {"profile", "bin"}
NEVER_SPILL = NEVER_POLL | {"minimize", "step", "distributed", "report", "assign", "assign_rows"}


def fill(db):
    db.load("t", [generate("dense", 300, 80)])
    db.load("few", [generate("dense", 20, 3)])
    db.load("spectra", [generate("sparse", 100, 400) ** 3])
    db.rows(
        "CREATE TABLE models AS"
        " SELECT ringkm_cluster(v, 3) AS means, ringkm_incremental(v, 0.5) AS types"
        " FROM t WHERE id < 100"
    )
    db.rows("CREATE FUNCTION bowl(float8[]) RETURNS float8 IMMUTABLE RETURN $1[1] ^ 2")


@pytest.fixture(scope="module")
def database():
    """The name of a database whose ringkm functions are those of the library with faults."""
    library = Path(os.environ["PGHOST"]) / "ringkm.so"
    build_with(HERE / "faults.mk", "faults", library)

    with connected() as admin:
        admin.rows("CREATE DATABASE faults TEMPLATE template0")
        with connected(dbname="faults") as db:
            db.rows("CREATE EXTENSION ringkm")
            fill(db)
            db.rows("UPDATE pg_proc SET probin = %s WHERE probin = '$libdir/ringkm'", str(library))
            db.rows(f"ALTER DATABASE faults SET dynamic_library_path = '{library.parent}'")
        # That backend has the ordinary library, and no backend can load both.
        with connected(dbname="faults") as db:
            for function in CONTROLS:
                db.rows(f"CREATE FUNCTION {function} AS '{library}' LANGUAGE C")
        yield "faults"
        admin.rows("DROP DATABASE faults (FORCE)")


@pytest.fixture
def faulty(database, connect):
    db = connect(dbname=database)
    db.set({"ringkm.max_threads": 3, "ringkm.threads": 3, "ringkm.memory_limit": "64kB"})
    return db


def long_lived_memory(db):
    """But for PostgreSQL's caches."""
    return db.value(
        "SELECT sum(used_bytes) FROM pg_backend_memory_contexts"
        " WHERE name = 'TopMemoryContext' OR name LIKE 'ringkm%'"
    )


def fail_in_turn(db, query, fault, expected):
    """Returns how many calls of that kind the query makes."""
    for nth in itertools.count(1):
        db.rows("SELECT arm_fault(%s, %s)", list(ERRORS).index(fault), nth)
        try:
            result = db.rows(query)
        except ERRORS[fault]:
            result = None
        # Another instruction set makes the connection drop its prepared models.
        db.rows("SET LOCAL ringkm.simd = portable; SELECT")
        [(struck, held)] = db.rows("SELECT disarm_fault(), bytes_in_fits()")
        # A write that only notes free space in the file may fail unnoticed.
        allowed = [expected] if not struck else [None, expected] if fault == "write" else [None]
        assert (result in allowed, held) == (True, 0), f"at {fault} {nth}"
        wait_for(lambda: db.process_status("Threads") == 1, seconds=1)
        if not struck:
            break
    return nth - 1


@pytest.mark.parametrize("fit", FITS)
def test_every_fault(faulty, fit):
    expected = faulty.rows(FITS[fit])
    calls = {"allocation": fail_in_turn(faulty, FITS[fit], "allocation", expected)}
    # That has filled what a backend keeps for good.
    memory = long_lived_memory(faulty)
    for fault in ERRORS:
        calls[fault] = fail_in_turn(faulty, FITS[fit], fault, expected)

    assert long_lived_memory(faulty) < memory + 4096
    assert temporary_files() == open_temporary_files(faulty) == []
    assert calls["allocation"] > 0
    assert fit in NEVER_POLL or calls["poll"] > 0
    assert fit in NEVER_SPILL or min(calls.values()) > 0, calls


@pytest.mark.parametrize(
    "fit",
    [
        f"ringkm_cluster(v, 64, {SHORT})",
        "ringkm_incremental(v, 0.5)",
        "ringkm_step(v, (SELECT means FROM models))",
        "ringkm_score(v, (SELECT means FROM models))",
    ],
)
def test_a_fit_goes_on_with_the_threads_that_start(faulty, fit):
    faulty.set({"ringkm.max_threads": 4, "ringkm.threads": 0, "ringkm.memory_limit": "64MB"})
    query = f"SELECT {fit}::text FROM t, generate_series(1, 25)"
    expected = faulty.rows(query)
    for nth in (1, 2, 3):
        faulty.rows("SELECT arm_fault(%s, %s)", list(ERRORS).index("thread"), nth)
        assert faulty.rows(query) == expected
        assert faulty.rows("SELECT disarm_fault(), bytes_in_fits()") == [(True, 0)]
        wait_for(lambda: faulty.process_status("Threads") == 1, seconds=1)
