"""Format 2 of a model: its list of sections, and the one that holds the sizes of trials."""

import json
import struct
from pathlib import Path

import psycopg
import pytest

TEXT = (Path(__file__).parent / "models2/sizes.json").read_text()
SIZES = [[9], [7, 2], [4, 3, 2]]


def with_sizes(sizes, **changes):
    model = json.loads(TEXT) | changes
    for trial, its_sizes in zip(model["trials"], sizes, strict=True):
        trial["sizes"] = its_sizes
    return json.dumps(model)


def section(sizes, tag=1, extra_length=0):
    return struct.pack(f">ii{len(sizes)}q", tag, 8 * len(sizes) + extra_length, *sizes)


def binary_with(db, *sections):
    """The model in format 1, made into format 2 as the manual describes it."""
    plain = db.value("SELECT ringkm_model_send(%s)", with_sizes([None] * 3))
    return struct.pack(">i", 2) + plain[4:] + struct.pack(">i", len(sections)) + b"".join(sections)


def receive(db, data):
    db.rows("DROP TABLE IF EXISTS received; CREATE TABLE received (model ringkm_model)")
    with db.connection.cursor().copy("COPY received FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bytea"])
        copy.write_row([data])
    return db.value("SELECT model::json FROM received")


@pytest.mark.parametrize(
    "expression",
    [
        "model",
        "model::text::ringkm_model",
        "model::jsonb::ringkm_model",
        "ringkm_keep(model, '{2}')",
    ],
)
def test_sizes_go_with_the_trials(db, expression):
    db.store_model("fit", "SELECT %s::ringkm_model", TEXT)
    [[trials, model]] = db.rows(
        f"SELECT (ringkm_info({expression})).trials, {expression}::json FROM fit"
    )
    assert [trial["sizes"] for trial in trials] == SIZES
    assert (model["format"], model["trials"]) == (2, trials)


def test_the_summary_of_a_model_stored_out_of_line(db):
    trials = [
        {"k": k, "cost": 1, "silhouette": 0, "sizes": [*range(k, 0, -1)]} for k in range(1, 99)
    ]
    db.store_model(
        "fit", "SELECT %s::ringkm_model", json.dumps(json.loads(TEXT) | {"trials": trials})
    )
    assert db.value("SELECT trials FROM fit, ringkm_info(model)") == trials


def test_the_binary_form_is_as_documented(db):
    data = binary_with(db, section([9, 7, 2, 4, 3, 2]))
    assert db.value("SELECT ringkm_model_send(%s)", TEXT) == data
    assert receive(db, data) == json.loads(TEXT)


def test_totals_follow_the_sections(db):
    data = binary_with(db, section([9, 7, 2, 4, 3, 2])) + struct.pack(">i", 3) + b"abc"
    assert receive(db, data) == json.loads(TEXT) | {"totals": ["YWJj"]}
    assert db.value("SELECT ringkm_model_send(model) FROM received") == data


def test_a_model_without_sections_is_written_in_format_1(db):
    plain = db.value("SELECT %s::ringkm_model::json", with_sizes([None] * 3))
    assert (plain["format"], list(plain["trials"][0])) == (1, ["k", "cost", "silhouette"])
    assert receive(db, binary_with(db)) == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_sizes([[9], [7, 2], None]), "Either every trial has"),
        (with_sizes([[9], [7, 1, 1], [7, 2]]), '"sizes" has length 3, but "k" is 2'),
        (with_sizes([[], [], []]), '"sizes" has length 0, but "k" is 1'),
        (with_sizes([[9], [2, 7], [4, 3, 2]]), "must descend"),
        (with_sizes([[9], [2**53, 1], [4, 3, 2]]), "add up to at most"),
        (with_sizes([[9], [10, -1], [4, 3, 2]]), "expected a whole number"),
        (with_sizes(SIZES, format=1), 'needs "format" 2'),
        (with_sizes(SIZES, format=3), "format 3 is not supported"),
    ],
    ids=range(8),
)
def test_bad_text(db, text, message):
    with pytest.raises(psycopg.Error, match=message):
        db.rows("SELECT %s::ringkm_model", text)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ([section([9, 2, 7, 4, 3, 2])], "must descend"),
        ([section([9, 10, -1, 4, 3, 2])], '"sizes" must be from 0'),
        ([section([9, 7, 2, 4, 3])], "insufficient data"),
        ([section([9, 7, 2, 4, 3, 2, 1])], "must take 48 bytes, not 56"),
        ([section([9, 7, 2, 4, 3, 2], extra_length=-8)], "must take 48 bytes, not 40"),
        ([section([9, 7, 2, 4, 3, 2])] * 2, "must ascend"),
        ([section([1], tag=999)], "section 999 is not supported"),
        ([section([1], tag=0)], "section 0 is not supported"),
    ],
)
def test_bad_binary(db, sections, message):
    with pytest.raises(psycopg.Error, match=message):
        receive(db, binary_with(db, *sections))
