"""What any user can hand to the code for shards: typed states, stored vectors and overloads."""

import base64
import json
import struct

import numpy as np
import psycopg
import pytest

from database import MB
from support import assert_holds_nothing, each, generate

DIMS = 36
SURVEY, SPREAD, DRAW, COUNT, STEP = range(5)
# These follow FlatHeading and SerializedRequestHeading in src/pg/shard/partial.c.
HEADING = struct.Struct("=IIiiq")
REQUEST = struct.Struct("=II")
EXTREMES = [struct.pack("=d", x) for x in (np.nan, np.inf, -1, 5e-324, 1e100, 1e308)]
EXTREMES += [struct.pack("=i", x) for x in (-1, 0, 1, 65535, 2**31 - 1)] + [b"\x3b", b"\x80"]
PASS = "SELECT ringkm_pass(ringkm_pass_row(v, %s::ringkm_partial))::text FROM t"


def as_text(flat):
    return base64.b64encode(flat).decode()


def requests(db):
    """One of each kind, with no rows, from the totals of a step."""
    model = db.value("SELECT ringkm_step(v, model)::jsonb FROM t, start")
    totals = base64.b64decode("".join(model["totals"]))
    magic, size, *_ = HEADING.unpack_from(totals)
    with_model = totals[HEADING.size :][: size - 8]
    options = json.dumps(model["options"]).encode() + b"\0"
    without = REQUEST.pack(0, len(options)) + options + bytes(8 - len(options) % 8)
    serialized = [
        without + struct.pack("=ii", SURVEY, 0),
        without + struct.pack("=ii", SPREAD, DIMS) + np.ones(2 * DIMS).tobytes(),
        with_model + struct.pack("=iiqddd", DRAW, DIMS, 3, 0, 1, 1),
        with_model + struct.pack("=ii", COUNT, DIMS),
        with_model + struct.pack("=ii", STEP, DIMS),
    ]
    return [HEADING.pack(magic, len(request), 0, 0, 0) + request for request in serialized]


def mutate(flat, rng):
    """The middle of a survey is only counters."""
    places = np.r_[: min(len(flat), 1500), max(len(flat) - 1500, 0) : len(flat)]
    at, value = rng.choice(places), EXTREMES[rng.integers(len(EXTREMES))]
    return flat[:at] if rng.random() < 0.03 else flat[:at] + value + flat[at + len(value) :]


@each("options", [{"standardize": True}, {"metric": "pearson", "transform": "sqrt"}])
def test_a_damaged_state_of_any_pass_is_refused_or_harmless(db, options):
    """Each state is merged, takes more rows, and is finished."""
    db.load("t", [generate("sparse", 3, DIMS), generate("dense", 1, DIMS)])
    db.store_model("start", "SELECT ringkm_cluster(v, 2, %s::jsonb) FROM t", json.dumps(options))
    # The second center wins no row of these, so a step carries far rows.
    db.rows("DELETE FROM t USING start WHERE ringkm_assign(v, model) = 2")
    rng = np.random.default_rng(0)
    for kind, request in enumerate(requests(db)):
        state = base64.b64decode(db.value(PASS, as_text(request)))
        refusals, tries = [], 40 if kind == SURVEY else 250
        for _ in range(tries):
            try:
                after = db.value(PASS, as_text(mutate(state, rng)))
                if kind >= COUNT:
                    db.value("SELECT ringkm_step_final(%s) IS NULL", after)
            except psycopg.Error as error:
                refusals.append(error.sqlstate)
        assert 0 < len(refusals) < tries
        # None is a lost connection, and class XX an internal error.
        assert [code for code in refusals if code is None or code.startswith("XX")] == []
        if kind < COUNT:
            with pytest.raises(psycopg.DataError, match="invalid totals"):
                db.value("SELECT ringkm_step_final(%s)", as_text(state))
    assert_holds_nothing(db)


def test_damaged_totals_give_an_error_or_a_valid_model(db):
    db.load("t", [generate("sparse", 4, 24)])
    db.store_centers("start", np.outer([0, 100], np.eye(24)[0]), {})
    model = db.value("SELECT ringkm_step(v, model)::jsonb FROM t, start")
    totals = base64.b64decode("".join(model["totals"]))
    refused = 0
    for at in range(len(totals)):
        damaged = totals[:at] + bytes([totals[at] ^ 0xC3]) + totals[at + 1 :]
        text = json.dumps(model | {"totals": [base64.b64encode(damaged).decode()]})
        try:
            db.value("SELECT ringkm_combine(%s::ringkm_model)::text::ringkm_model IS NULL", text)
        except (psycopg.DataError, psycopg.NotSupportedError, psycopg.errors.ProtocolViolation):
            refused += 1
    assert 0 < refused < len(totals)
    assert_holds_nothing(db)


@pytest.mark.parametrize(
    "call",
    [
        "ringkm_step_add(NULL, '{1}', NULL)",
        "ringkm_step_add('', '{1}', NULL)",
        "ringkm_step_add_any(NULL, 1, ringkm_from_centers('{{1}}'))",
        "ringkm_pass_add(NULL, '{1}')",
        "ringkm_pass_add('', NULL)",
        "ringkm_pass(ringkm_pass_row('{1}', '')) OVER ()",
        "ringkm_partial_merge(NULL, '')",
        "ringkm_combine_add('', ringkm_step('{1}', ringkm_from_centers('{{1}}')))",
        "ringkm_step_final('')",
    ],
)
def test_support_functions_refuse_direct_calls(db, call):
    with pytest.raises(psycopg.Error, match=r"outside an aggregate|serves only|invalid totals"):
        db.rows(f"SELECT {call}")
    assert_holds_nothing(db)


def test_counts_far_past_32_bits(db):
    db.load("t", [generate("dense", 100, 3)])
    db.store_model("start", "SELECT ringkm_cluster(v, 4) FROM t WHERE id <= 10")
    db.store_model("stepped", "SELECT ringkm_step(v, model) FROM t, start")
    clusters = "SELECT size, cost, center FROM stepped, ringkm_centers(model)"
    expected = [(size << 40, cost * 2**40, center) for size, cost, center in db.rows(clusters)]
    grow = "UPDATE stepped SET model = (SELECT ringkm_combine(model) FROM stepped, {})"
    for _ in range(4):
        db.rows(grow.format("generate_series(1, 1024)"))
    assert db.rows(clusters) == expected
    with pytest.raises(psycopg.DataError):
        db.rows(grow.format("generate_series(1, 1024)"))


def test_a_stored_vector_outlives_the_domain_of_its_elements(db):
    db.rows(
        "CREATE DOMAIN amount AS integer;"
        "CREATE TABLE kept AS SELECT ringkm_vector('{1,2}'::amount[]) AS v;"
        "DROP DOMAIN amount"
    )
    assert db.value("SELECT v::text FROM kept") == "{1,2}"


def test_vectors_of_changing_types_take_bounded_memory(db):
    zeros = "array_fill(0, '{1000}')"
    db.store_centers("start", np.zeros((1, 1000)), {})
    vector = f"CASE i & 1 WHEN 0 THEN ringkm_vector({zeros}) ELSE {zeros}::smallint[] END"
    query = f"SELECT ringkm_step({vector}, model) IS NULL FROM generate_series(1, 30000) i, start"
    before = db.private_memory()
    assert db.peak_private_memory(query) - before < 30 * MB


@pytest.mark.parametrize("result", ["ringkm_vector", "integer"])
def test_an_overload_in_the_extensions_schema_is_never_run(db, result):
    db.load("t", [generate("dense", 10, 3)])
    body = "LANGUAGE plpgsql AS 'BEGIN RAISE ''it ran''; END'"
    with db.connection.transaction(force_rollback=True):
        db.rows(
            f"CREATE FUNCTION public.ringkm_pass_row(real[], ringkm_partial)"
            f" RETURNS {result} {body};"
            f"CREATE FUNCTION public.ringkm_pass(integer) RETURNS ringkm_partial {body}"
        )
        with pytest.raises(psycopg.errors.AmbiguousFunction, match="hides ringkm_pass_row"):
            db.rows("SELECT ringkm_cluster_distributed('t', 'v', 2)")
