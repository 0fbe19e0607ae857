"""Models survive a dump, and fits run where nothing may be written."""

import subprocess

import pytest

from database import literal
from servers import own_server, standby_data
from support import FITS, assert_holds_nothing, generate

MODELS = "SELECT name, model::text FROM scratch.models ORDER BY name"
SPILLING = {"ringkm.memory_limit": "1MB", "ringkm.max_threads": 3, "ringkm.threads": 3}


@pytest.fixture
def models(db):
    """Fills the table scratch.models with each form of model, and returns its rows."""
    db.load("t", [generate("sparse", 2000, 200)])
    named = literal({"metric": "pearson", "dim_names": [f"m/z\t{n} µ" for n in range(200)]})
    db.rows(f"""
        CREATE TABLE models (name, model) AS
        SELECT 'dense', ringkm_cluster(v, 3) FROM t UNION ALL
        SELECT 'sparse', ringkm_cluster(v, 500, ringkm_options(init => 'random')) FROM t UNION ALL
        SELECT 'named', ringkm_cluster(v, 3, {named}) FROM t UNION ALL
        SELECT 'standardized', ringkm_cluster(v, 3, ringkm_options(standardize => true)) FROM t
        UNION ALL SELECT 'trials', ringkm_cluster(v, 2, ringkm_options(max_k => 4)) FROM t
        UNION ALL SELECT 'threshold', ringkm_from_centers('{{{{1,2,4}},{{1e-300,0,0}}}}', NULL, 0.3)
        UNION ALL SELECT 'sequential', ringkm_incremental(v, 0.5) FROM t
        UNION ALL SELECT 'rounds', ringkm_incremental(v, 0.5, '{{"method": "rounds"}}') FROM t
        UNION ALL SELECT 'step', ringkm_step(v, (SELECT ringkm_cluster(v, 3) FROM t)) FROM t
    """)
    return db.rows(MODELS)


@pytest.mark.parametrize(
    ("form", "restore"),
    [
        ("plain", ["psql", "-Xq", "-vON_ERROR_STOP=1"]),
        ("custom", ["pg_restore", "--exit-on-error"]),
    ],
)
def test_dump_and_restore(db, models, connect, empty_database, form, restore):
    db.rows("CREATE MATERIALIZED VIEW refitted AS SELECT ringkm_cluster(v, 7) AS model FROM t")
    refitted = "SELECT model::text FROM scratch.refitted"

    dump = subprocess.check_output(["pg_dump", f"--format={form}", "--exclude-table=noise"])
    subprocess.check_output([*restore, f"--dbname={empty_database}"], input=dump)

    restored = connect(dbname=empty_database)
    assert restored.rows(MODELS) == models
    assert restored.rows(refitted) == db.rows(refitted)


def test_binary_copy(db, models):
    cursor = db.connection.cursor()
    with cursor.copy("COPY models TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    db.rows("TRUNCATE models")
    with cursor.copy("COPY models FROM STDIN (FORMAT binary)") as copy:
        copy.write(data)
    assert db.rows(MODELS) == models


@pytest.fixture
def results(db):
    """Of FITS, on a logged table that is larger than the memory limit of SPILLING."""
    db.load("t", [generate("dense", 10_000, 40)])
    db.rows("ALTER TABLE t SET LOGGED")
    return [db.rows(fit) for fit in FITS]


def test_read_only_transaction(db, results):
    db.set({"default_transaction_read_only": "on", **SPILLING})
    assert [db.rows(fit) for fit in FITS] == results
    assert_holds_nothing(db)


def test_standby(results):
    with own_server(standby_data) as server, server.connected() as standby:
        standby.set(SPILLING)
        assert standby.value("SELECT pg_is_in_recovery()")
        assert [standby.rows(fit) for fit in FITS] == results
