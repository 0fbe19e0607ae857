"""A model as jsonb: the same value that PostgreSQL makes of its text, at any size."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from psycopg.errors import ProgramLimitExceeded, QueryCanceled

from database import MB
from support import wait_for

MODELS = sorted(Path(__file__).parent.glob("models*/*.json"))
# Compares the stored bytes, which containment and indexes rely on.
SAME_BYTES = """SELECT record_image_eq(ROW(model::jsonb), ROW(model::text::jsonb))
                       AND model::jsonb::ringkm_model = model FROM fit"""


def store_filled(db, element, clusters):
    centers = f"array_fill({element}::float8, '{{{clusters},1000}}')"
    db.store_model("fit", f"SELECT ringkm_from_centers({centers})")


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_each_kind_of_model(db, path):
    db.store_model("fit", "SELECT %s::ringkm_model", path.read_text())
    assert db.value(SAME_BYTES)
    assert db.value("SELECT model::jsonb = %s::jsonb FROM fit", path.read_text())


@pytest.mark.parametrize("dims", [1, 31, 32, 33, 200])
def test_any_digits_and_alignment(db, dims):
    rng = np.random.default_rng(dims)
    shape = (70, dims)
    centers = rng.normal(size=shape).round(rng.integers(18)) * 10.0 ** rng.integers(-323, 99, shape)
    centers *= rng.random(shape) < rng.random((70, 1))
    names = ['é"\n'[: i % 4] for i in range(dims)]
    db.store_centers("fit", centers, {"dim_names": names, "seed": -(2**63)})
    assert db.value(SAME_BYTES)


def test_too_large_is_refused_before_it_is_built(db):
    """Each 0.1 ^ 0.5 takes 20 bytes of jsonb's 256 MB, and 8 in the model."""
    store_filled(db, 0.1**0.5, 13_500)
    before = db.private_memory()

    def convert():
        with pytest.raises(ProgramLimitExceeded, match="too large for jsonb"):
            db.rows("SELECT pg_column_size(model::jsonb) FROM fit")

    assert db.peak_private_memory_during(convert) - before < 130 * MB


def test_as_many_short_numbers_fit(db):
    store_filled(db, 7, 13_500)
    before = db.private_memory()

    def convert():
        assert db.value("SELECT model::jsonb #> '{centers,13499,center,999}' FROM fit") == 7

    assert db.peak_private_memory_during(convert) - before < 400 * MB


@pytest.mark.parametrize("conversion", ["model::jsonb", "as_jsonb::ringkm_model"])
def test_a_cancel_stops_a_conversion(db, connect, conversion):
    """It is sent once the result has begun to grow, and the result must then stop growing."""
    store_filled(db, 0.1**0.5, 5000)
    db.rows("CREATE TABLE copy (model ringkm_model, as_jsonb jsonb)")
    db.rows("ALTER TABLE copy ALTER as_jsonb SET STORAGE external")
    db.rows("INSERT INTO copy SELECT model, model FROM fit")
    column = conversion.split("::")[0]
    fresh = connect()
    begun = fresh.private_memory() + db.value(f"SELECT pg_column_size({column}) FROM copy") + 8 * MB

    def convert():
        with ThreadPoolExecutor(1) as pool:
            query = f"SELECT pg_column_size({conversion}) FROM scratch.copy"
            running = pool.submit(fresh.rows, query)
            wait_for(lambda: fresh.private_memory() > begun)
            os.kill(fresh.pid, signal.SIGINT)
            assert isinstance(running.exception(), QueryCanceled)

    # The whole result takes 100 MB.
    assert fresh.peak_private_memory_during(convert) - begun < 70 * MB
