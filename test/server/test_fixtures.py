"""models/ and models2/ hold each kind of model in formats 1 and 2, for every version to read.

Each is there as text, as the binary form, and as the bytes that a little-endian server stores and
pg_upgrade carries over. Never change these files; add others for a new format.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import reference

MODELS = sorted(Path(__file__).parent.glob("models*/*.json"))
each_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)


def is_within(old, new):
    """A later version may add keys, and have another format."""
    if isinstance(old, dict):
        return all(key == "format" or is_within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def reinterpret(db, table, type_name):
    """Gives table(model) another type, and leaves its bytes as they are."""
    change = "UPDATE pg_attribute SET atttypid = %s::regtype"
    db.rows(f"{change} WHERE attrelid = %s::regclass AND attname = 'model'", type_name, table)


def load_text(db, path):
    db.rows("INSERT INTO fixture VALUES (%s::ringkm_model)", path.read_text())


def load_binary(db, path):
    with db.connection.cursor().copy("COPY fixture FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bytea"])
        copy.write_row([path.with_suffix(".binary").read_bytes()])


def load_stored(db, path):
    db.rows("CREATE TABLE bytes (model bytea); ALTER TABLE bytes ALTER model SET STORAGE plain")
    db.rows("INSERT INTO bytes VALUES (%s)", path.with_suffix(".stored").read_bytes())
    reinterpret(db, "bytes", "ringkm_model")
    db.rows("INSERT INTO fixture SELECT model FROM bytes")


@pytest.fixture(params=[load_text, load_binary, load_stored])
def load(request, db):
    db.rows("CREATE TABLE fixture (model ringkm_model)")
    return lambda path: request.param(db, path)


@each_model
def test_opens_whole(db, load, path):
    load(path)
    assert is_within(json.loads(path.read_text()), db.value("SELECT model::json FROM fixture"))
    assert db.value("SELECT model = %s::ringkm_model FROM fixture", path.read_text())


@each_model
def test_keeps_its_bytes(db, load, path):
    """Equality, hashes and the order in an index all follow from the stored bytes."""
    load(path)
    [[text, binary]] = db.rows("SELECT model::text, ringkm_model_send(model) FROM fixture")
    reinterpret(db, "fixture", "bytea")
    assert (text, binary, db.value("SELECT model FROM fixture")) == (
        path.read_text().rstrip("\n"),
        path.with_suffix(".binary").read_bytes(),
        path.with_suffix(".stored").read_bytes(),
    )


@each_model
def test_labels_rows(db, load, path):
    load(path)
    model = json.loads(path.read_text())
    options, numbers = model["options"], [center["cluster"] for center in model["centers"]]
    x = np.random.default_rng(0).random((50, model["dims"])).astype(np.float32)
    db.load("t", [x])
    scale = np.array(model.get("deviations", 1))
    rows = reference.oriented(reference.transformed(x, options) / scale, options)
    nearest, _ = reference.nearest(rows, reference.oriented(db.centers("fixture") / scale, options))

    labels = db.column("SELECT cluster FROM t, fixture, ringkm_nearest(v, model, 1) ORDER BY id")
    assert_array_equal(labels, np.array(numbers)[nearest])
