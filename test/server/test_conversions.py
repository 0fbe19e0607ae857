"""The hint about a type that is no vector, or no number, gives a conversion that works."""

import re

import psycopg
import pytest

from support import need_extension

DAY = 86400
# A type, a value of it, and its numbers.
NUMBERS = [
    ("boolean", "true", [1]),
    ("flag", "true", [1]),
    ("date", "1970-01-03", [2 * DAY]),
    ("time", "00:01:00.5", [60.5]),
    ("timetz", "00:01+00", [60]),
    ("timestamp", "1970-01-02", [DAY]),
    ("timestamptz", "1970-01-02 00:00+00", [DAY]),
    ("interval", "2 days", [2 * DAY]),
    ("money", "1.25", [1.25]),
    ("oid", "7", [7]),
    ("mood", "glad", [2]),
    ("known_mood", "glad", [2]),
    ("text", "1.5", [1.5]),
    ("varchar(9)", "1.5", [1.5]),
]
FIELDS = [*NUMBERS, ("jsonb", "1.5", [1.5]), ("json", '"1.5"', [1.5]), ("bit(3)", "101", [5])]
LISTS = [
    ("point", "(1.5,2)", [1.5, 2]),
    ("varbit", "1011", [1, 0, 1, 1]),
    ("bytea", r"\x01ff00", [1, 255, 0]),
    ("text[]", "{1.5,2}", [1.5, 2]),
    ("varchar[]", "{1.5,2}", [1.5, 2]),
    ("boolean[]", "{t,f}", [1, 0]),
    ("flag[]", "{t,f}", [1, 0]),
    ("date[]", "{1970-01-03,1970-01-02}", [2 * DAY, DAY]),
    ("money[]", "{1.25,2}", [1.25, 2]),
    ("mood[]", "{glad,sad}", [2, 1]),
    ("cube", "(1.5,2,3)", [1.5, 2, 3]),
]
VECTORS = [
    *NUMBERS,
    *LISTS,
    ("real", "1.5", [1.5]),
    ("jsonb", "[1.5, -2e3]", [1.5, -2000]),
    ("json", " [1.5,\n 2]", [1.5, 2]),
    ("bit(3)", "101", [1, 0, 1]),
    *(("text", text, [1.5, 2]) for text in ("[1.5,2]", "{1.5, 2}", "(1.5,2)", "1.5, 2")),
    ("char(12)", "[1.5,2]", [1.5, 2]),
]
JOINED = [*LISTS, ("real[]", "{1.5,2}", [1.5, 2]), ("sparsevec", "{2:1.5}/2", [0, 1.5])]
EXTENSIONS = {"cube": "cube", "sparsevec": "vector"}


def create(db, column, kind, value):
    """The table t has the value in the column, beside a = 8 and b = 9."""
    if kind in EXTENSIONS:
        need_extension(EXTENSIONS[kind])
        db.rows(f"CREATE EXTENSION IF NOT EXISTS {EXTENSIONS[kind]}")
    db.rows(f"""
        CREATE DOMAIN flag AS boolean;
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE DOMAIN known_mood AS mood;
        CREATE TABLE t (a int, b int, {column} {kind})""")
    db.rows("INSERT INTO t VALUES (8, 9, %s)", value)


def numbers(db, vector):
    return db.value(f"SELECT (ringkm_profile({vector})).mean FROM t")


def conversions(db, vector):
    with pytest.raises(psycopg.Error) as refusal:
        numbers(db, vector)
    return re.findall(r"write (.+?)(?: for each)?\.(?: |$)", refusal.value.diag.message_hint)


@pytest.mark.parametrize(("kind", "value", "expected"), VECTORS)
def test_a_column(db, kind, value, expected):
    create(db, "v", kind, value)
    db.rows("ALTER TABLE t ADD x " + kind + "; UPDATE t SET x = v")
    assert numbers(db, conversions(db, "v")[0]) == expected


@pytest.mark.parametrize(("kind", "value", "expected"), FIELDS)
@pytest.mark.parametrize(("column", "row"), [("x", "ROW(a, b, x)"), ('"Odd %s"', "t")])
def test_a_field(db, kind, value, expected, column, row):
    create(db, column, kind, value)
    assert numbers(db, f"ROW(a, b, {conversions(db, row)[0]})") == [8, 9, *expected]


@pytest.mark.parametrize(("kind", "value", "expected"), JOINED)
def test_a_field_of_many_numbers(db, kind, value, expected):
    create(db, "i", kind, value)
    assert numbers(db, conversions(db, "t")[0]) == [8, 9, *expected]


def test_a_field_of_categories(db):
    create(db, "kind", "text", "value")
    assert numbers(db, f"ROW(a, {conversions(db, 't')[1]})") == [8, 1]


def test_an_untyped_literal_in_square_brackets(db):
    create(db, "v", "int", "0")
    [conversion] = conversions(db, "'[1.5,2]'")
    assert numbers(db, conversion.replace("v::", "'[1.5,2]'::")) == [1.5, 2]
    assert numbers(db, "'[0:1]={1.5,2}'") == [1.5, 2]
