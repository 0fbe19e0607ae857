"""The suites of the functions that read no vectors. Each one's docstring heads its table."""

import time
from collections.abc import Iterator

from contenders import Statement
from database import Database
from harness import Bench, Row
from trials import Trial, compare, race

MODEL_TRIALS = [
    Trial.of_forms(name, "SELECT count({}) FROM models", ours, floor)
    for name, ours, floor in (
        ("text out", "length(model::text)", "length(centers::text)"),
        ("text in", "model_text::ringkm_model", "centers_text::float8[]"),
        ("to jsonb", "model::jsonb", "model_text::jsonb"),
        ("binary out", "ringkm_model_send(model)", "array_send(centers)"),
        ("ringkm_from_centers", "ringkm_from_centers(centers)", "centers[2:]"),
        ("ringkm_keep", "ringkm_keep(model, '{1,2}')", "centers[1:2]"),
        ("ringkm_info", "ringkm_info(model)", "ROW(id, options_text::jsonb)"),
    )
]


class BinaryCopy(Statement):
    """Copies a column of the table models into an empty table, in binary form."""

    def __init__(self, db: Database, column: str) -> None:
        super().__init__(db, f"COPY received ({column}) FROM STDIN (FORMAT binary)")
        with db.connection.cursor().copy(
            f"COPY models ({column}) TO STDOUT (FORMAT binary)"
        ) as out:
            self.stream = b"".join(out)

    def run(self) -> None:
        self.db.rows("TRUNCATE received")
        began = time.perf_counter()
        with self.db.connection.cursor().copy(self.query) as copy:
            copy.write(self.stream)
        self.times.append(time.perf_counter() - began)


def create_models(db: Database, count: int, k: int, dims: int) -> None:
    db.rows(f"""
        DROP TABLE IF EXISTS ringkm_bench.models, ringkm_bench.received;
        CREATE UNLOGGED TABLE models AS
        SELECT id, centers, centers::text AS centers_text, model, model::text AS model_text,
               (ringkm_info(model)).options::text AS options_text
        FROM generate_series(1, {count}) id,
             LATERAL (SELECT array_agg(ARRAY(SELECT random() + 0 * id * c
                                             FROM generate_series(1, {dims})))
                      FROM generate_series(1, {k}) c) s (centers),
             ringkm_from_centers(centers) model;
        CREATE UNLOGGED TABLE received (centers float8[], model ringkm_model);
        ALTER TABLE received ALTER centers SET STORAGE external;
        ANALYZE models""")


def join_trial(count: int, rows: int, dims: int) -> Trial:
    """Each row needs another model than the last."""
    join = f"""SELECT count({{}}) FROM models JOIN
        (SELECT 1 + n::bigint * 7919 % {count}, array_fill(n % 10 / 10::real, '{{{{{dims}}}}}')
         FROM generate_series(1, {rows}) n) r (id, v)
        USING (id)"""
    calls = ("ringkm_assign(v, model)", "array_ndims(centers || v)")
    return Trial.of_forms("ringkm_assign in a join", join, *calls)


def models(bench: Bench) -> Iterator[Row]:
    """Models in and out, against float8 arrays of their centers; and a join with many models.

    The floor of a cast to jsonb is parsing the model's text; of ringkm_info, parsing its options.
    """
    db, scale = bench.db, bench.arguments.scale
    for count, k, dims in ((round(5000 * scale), 4, 12), (2, round(2000 * scale), 640)):
        create_models(db, count, k, dims)
        shape = f"{count:,} models of {k:,} x {dims}"
        for trial in MODEL_TRIALS:
            yield compare(bench, shape, trial)

        heading = {"input": shape, "statement": "binary in"}
        yield race(bench, heading, BinaryCopy(db, "model"), BinaryCopy(db, "centers"))

        centers = "SELECT count(center) FROM models, ringkm_centers(model)"
        elements = "SELECT count(*) FROM (SELECT unnest(centers) FROM models) s"
        yield compare(bench, shape, Trial("ringkm_centers", centers, elements))
        yield compare(bench, shape, join_trial(count, round(4e7 * scale / (k * dims + 200)), dims))


def bin_trial(db: Database, spectra: int) -> Trial:
    db.rows(f"""
        DROP TABLE IF EXISTS ringkm_bench.peaks;
        CREATE UNLOGGED TABLE peaks AS
        SELECT n / 40 AS id, random() * 450 AS mz, random() AS area
        FROM generate_series(0, {spectra} * 40 - 1) n;
        ANALYZE peaks""")
    query = "SELECT count(v) FROM (SELECT {} FROM peaks GROUP BY id) s (v)"
    calls = ("ringkm_bin(mz, area, 0, 450)", "array_agg(mz + area)")
    return Trial.of_forms("ringkm_bin", query, *calls)


def combine_trial(db: Database, shards: int) -> Trial:
    db.rows(f"""
        DROP TABLE IF EXISTS ringkm_bench.steps;
        CREATE UNLOGGED TABLE steps AS
        WITH points AS (SELECT n, ARRAY(SELECT random() + 0 * n FROM generate_series(1, 100)) AS v
                        FROM generate_series(1, {shards} * 100) n)
        SELECT ringkm_step(v, (SELECT ringkm_cluster(v, 20) FROM points WHERE n <= 100)) AS step
        FROM points GROUP BY n / 100""")
    ours = "SELECT pg_column_size(ringkm_combine(step)) FROM steps"
    return Trial("ringkm_combine", ours, "SELECT count(ringkm_model_send(step)) FROM steps")


def minimize_trial(db: Database, samples: int) -> Trial:
    db.rows("""
        CREATE OR REPLACE FUNCTION bowl(x float8[]) RETURNS float8 LANGUAGE plpgsql
        AS 'BEGIN RETURN x[1] ^ 2 + x[2] ^ 2; END'""")
    call = f"ringkm_minimize('bowl(float8[])', '{{-1,-1}}', '{{1,1}}', {samples})"
    floor = f"SELECT min(bowl(ARRAY[random(), random()])) FROM generate_series(1, {samples})"
    return Trial("ringkm_minimize", f"SELECT count(*) FROM {call}", floor)


def options_trial(_: Database, calls: int) -> Trial:
    query = f"SELECT count({{}}) FROM generate_series(1, {calls}) n"
    ours = "ringkm_options(metric => 'cosine', seed => n)"
    floor = "jsonb_build_object('metric', 'cosine', 'seed', n)"
    return Trial.of_forms("ringkm_options", query, ours, floor)


def utilities(bench: Bench) -> Iterator[Row]:
    """The remaining functions, each on a small and a large input.

    The floors are array_agg of the same peaks, sending the steps in binary form, as many calls of
    the objective as there are samples, and jsonb_build_object.
    """
    for make, unit, large in (
        (bin_trial, "spectra", 20_000),
        (combine_trial, "shards", 400),
        (minimize_trial, "samples", 100_000),
        (options_trial, "calls", 100_000),
    ):
        for count in (round(size * bench.arguments.scale) for size in (large / 100, large)):
            yield compare(bench, f"{count:,} {unit}", make(bench.db, count))


SUITES = (models, utilities)
