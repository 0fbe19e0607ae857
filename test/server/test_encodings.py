"""dim_names keep their bytes wherever a model or its options travel, in any encoding."""

import pytest

from database import PARALLEL_SCAN
from support import connected

# A database's encoding, a name in it, and an encoding in which a client can spell that name.
NAMES = {
    "Latin-1 in SQL_ASCII": ("SQL_ASCII", b"Gr\xf6\xdfe", "LATIN1"),
    "UTF-8 in SQL_ASCII": ("SQL_ASCII", "Größe".encode(), "UTF8"),
    "LATIN1": ("LATIN1", b"Gr\xf6\xdfe", "UTF8"),
    "a byte that Unicode lacks": ("WIN1252", b"a\x81", "WIN1252"),
    "a backslash inside a client's character": ("EUC_JP", "表示".encode("euc_jp"), "SJIS"),
    "two codes for one character": ("EUC_JP", b"\xad\xf0\xa2\xe2", "EUC_JP"),
    "no conversion to Unicode": ("MULE_INTERNAL", b"Gr\x81\xf6", "LATIN1"),
}
MODELS = [
    "SELECT model::text::ringkm_model FROM fit",
    "SELECT model::json::ringkm_model FROM fit",
    "SELECT model::jsonb::ringkm_model FROM fit",
    "SELECT to_jsonb(model)::ringkm_model FROM fit",
    "SELECT ringkm_refine(v, model, (ringkm_info(model)).options) FROM t, fit",
    "SELECT ringkm_step(v, (SELECT model FROM fit)) FROM t",
    """SELECT ringkm_combine(step::text::ringkm_model)
       FROM (SELECT ringkm_step(v, model) FROM t, fit GROUP BY id % 2) steps (step)""",
    "SELECT ringkm_cluster_distributed('t', 'v', 2, options) FROM fit, ringkm_info(model)",
]


@pytest.fixture(params=NAMES.values(), ids=NAMES)
def encoded(request, other):
    """A database whose table fit(model) has the name; the name; and a client's encoding."""
    encoding, name, client = request.param
    if other.value("SELECT pg_char_to_encoding(%s)", encoding) < 0:
        pytest.skip(f"this PostgreSQL has no {encoding}")
    other.rows(f"CREATE DATABASE encoded TEMPLATE template0 ENCODING {encoding}")
    with connected(dbname="encoded", client_encoding=client) as db:
        db.rows(f"""
            CREATE EXTENSION ringkm;
            CREATE TABLE t AS SELECT id, ARRAY[id % 2 * 100, id] AS v FROM generate_series(1, 9) id;
            CREATE TABLE fit AS SELECT ringkm_cluster(v, 2, ringkm_options(
                dim_names => ARRAY[convert_from('\\x{name.hex()}', '{encoding}'), 'b'])) AS model
            FROM t""")
        yield db, name
    other.rows("DROP DATABASE encoded (FORCE)")


def test_names_keep_their_bytes(encoded):
    db, name = encoded
    first_name = "convert_to(options #>> '{dim_names,0}', getdatabaseencoding())"
    for settings in ({}, PARALLEL_SCAN):
        db.set(settings)
        for model in MODELS:
            query = f"SELECT {first_name} FROM ({model}) m (model), ringkm_info(model)"
            assert db.value(query) == name, model

    for form in ("text", "binary"):
        with db.connection.cursor().copy(f"COPY fit TO STDOUT (FORMAT {form})") as copy:
            stream = b"".join(copy)
        with db.connection.cursor().copy(f"COPY fit FROM STDIN (FORMAT {form})") as copy:
            copy.write(stream)
    assert db.rows("SELECT count(*), count(DISTINCT model) FROM fit") == [(4, 1)]


def test_shards_may_have_another_encoding(db, other, request):
    other.rows("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1")
    request.addfinalizer(lambda: other.rows("DROP DATABASE latin (FORCE)"))
    rows = "CREATE TABLE t AS SELECT ARRAY[id % 2 * 100, id] AS v FROM generate_series(1, 9) id"
    start = "ringkm_from_centers('{{0,0},{100,0}}', ringkm_options(dim_names => '{Größe,b}'))"
    step = f"SELECT ringkm_step(v, {start})::text FROM t"
    with connected(dbname="latin", client_encoding="UTF8") as latin:
        latin.rows(f"CREATE EXTENSION ringkm; {rows}")
        theirs = latin.value(step)
    db.rows(rows)

    both = "SELECT ringkm_combine(step::ringkm_model)::json FROM unnest(%s::text[]) step"
    combined = db.value(both, [theirs, db.value(step)])
    assert (combined["rows"], combined["options"]["dim_names"]) == (18, ["Größe", "b"])

    with db.connection.transaction(force_rollback=True):
        db.rows("""
            CREATE EXTENSION IF NOT EXISTS postgres_fdw;
            CREATE SERVER latin FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (dbname 'latin', extensions 'ringkm');
            CREATE USER MAPPING FOR CURRENT_USER SERVER latin;
            CREATE FOREIGN TABLE far (v int[]) SERVER latin
                OPTIONS (schema_name 'public', table_name 't')""")
        fit = "ringkm_cluster_distributed('far', 'v', 2, ringkm_options(dim_names => '{表,b}'))"
        assert db.value(f"SELECT options FROM ringkm_info({fit})")["dim_names"] == ["表", "b"]
