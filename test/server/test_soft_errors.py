"""From PostgreSQL 16, bad text for any of ringkm's types can be tested for, or skipped by COPY."""

import json
from pathlib import Path

import psycopg
import pytest

MODELS = sorted(Path(__file__).parent.glob("models*/*.json"))
WRONG_VALUES = [None, True, -1, 0, 0.5, 3, 70000, 1e300, "x", "AAAAAAAA+H8=", [], [1, 1], ["a"], {}]
BAD_TEXTS = [
    "",
    "nonsense",
    '{"options": {"metrik": 1}}',
    '{"options": {"seed": 1, "seed": 2}}',
    '{"options": {"dim_names": ["\\u0000"]}}',
    '{"options": {"dim_names": ["\\ud800"]}}',
    '{"options": !',
    '{"deviations": [' + "1," * 65535 + "1]}",
    '{"centers": ' + "[" * 100_000,
]


def need_version(db, version):
    if db.connection.info.server_version < version * 10_000:
        pytest.skip(f"this needs PostgreSQL {version}")


def edits(value):
    """Copies of a JSON value, each with one part replaced, removed or added."""
    yield from WRONG_VALUES
    if isinstance(value, dict):
        yield value | {"split_at": 1}
        for key, member in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: edited} for edited in edits(member))
    elif isinstance(value, list) and value:
        yield value[1:]
        yield from ([edited, *value[1:]] for edited in edits(value[0]))


def disagreements(db, type_name, texts):
    """The texts whose soft error is not their hard one, and how many texts are bad."""
    db.rows(f"""
        CREATE FUNCTION hard_error(input text) RETURNS text[] LANGUAGE plpgsql AS $$
        DECLARE
            detail text;
        BEGIN
            PERFORM input::{type_name};
            RETURN '{{NULL,NULL,""}}';
        EXCEPTION WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
            RETURN ARRAY[SQLSTATE, SQLERRM, detail];
        END $$""")
    query = f"""
        SELECT array_agg(input) FILTER (
                   WHERE hard_error(input) <> ARRAY[sql_error_code, message, coalesce(detail, '')]),
               count(*) FILTER (WHERE NOT pg_input_is_valid(input, '{type_name}'))
        FROM unnest(%s::text[]) input, pg_input_error_info(input, '{type_name}')"""
    return db.rows(query, texts)[0]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_damaged_model(db, path):
    need_version(db, 16)
    text = path.read_text()
    texts = [json.dumps(edited) for edited in edits(json.loads(text))]
    texts += [text[:cut] + end for cut in range(0, len(text), 3) for end in ("", "!")]
    different, bad = disagreements(db, "ringkm_model", texts)
    assert different is None
    assert len(texts) / 2 < bad < len(texts)


@pytest.mark.parametrize(
    ("type_name", "good", "bad"),
    [
        ("ringkm_model", MODELS[0].read_text(), BAD_TEXTS),
        ("ringkm_vector", "{1,2.5}", ["", "{1,x}", "{1,2", "{1e999}", "{{1},{2,3}}"]),
        ("ringkm_partial", "AAAA", ["A", "!!!!"]),
    ],
    ids=["model", "vector", "partial"],
)
def test_copy_skips_bad_text(db, type_name, good, bad):
    need_version(db, 16)
    assert disagreements(db, type_name, [good, *bad]) == (None, len(bad))

    need_version(db, 17)
    db.rows(f"CREATE TABLE t (id int, value {type_name})")
    with db.connection.cursor().copy("COPY t FROM STDIN (ON_ERROR ignore)") as copy:
        for row in enumerate([good, *bad, good]):
            copy.write_row(row)
    assert db.rows("SELECT id FROM t") == [(0,), (len(bad) + 1,)]


@pytest.mark.parametrize("type_name", ["ringkm_model", "ringkm_vector", "ringkm_partial"])
def test_a_cast_raises_the_error(db, type_name):
    with pytest.raises(psycopg.errors.InvalidTextRepresentation):
        db.rows(f"SELECT '!'::{type_name}")
