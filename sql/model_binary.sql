\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE TEMP TABLE models (name text, model ringkm_model);
INSERT INTO models VALUES
    ('small', ringkm_from_centers('{{1,2,3},{0,4,0}}')),
    ('threshold', ringkm_from_centers('{{1,2,3},{0,0,7}}', '{"method": "rounds"}', 0.3)),
    ('wide', ringkm_from_centers(ARRAY[array_fill(1, '{65535}'), array_fill(0, '{65534}') || 1])),
    ('full', '{"format": 1, "method": "kmeans", "metric": "euclidean", "clusters": 1, "dims": 2,
               "rows": 3, "skipped": 1, "cost": 2, "iterations": 5, "converged": true,
               "options": {"standardize": true, "dim_names": ["a", "b"], "seed": -1},
               "deviations": [0.5, 1], "trials": [{"k": 1, "cost": 2, "silhouette": null}],
               "centers": [{"cluster": 4, "size": 3, "weight": 1, "cost": 2, "radius": 0.5,
                            "center": [0, -2]}]}');

-- The bytes, before and after the options
SELECT encode(substr(bytes, 1, 43), 'hex'), encode(substr(bytes, length(bytes) - 95), 'hex')
FROM models, ringkm_model_send(model) bytes WHERE name = 'full';

CREATE TEMP TABLE received (LIKE models);
\copy models TO 'results/model_binary.data' (FORMAT binary)
\copy received FROM 'results/model_binary.data' (FORMAT binary)
SELECT name, m.model = r.model FROM models m JOIN received r USING (name) ORDER BY name;

-- Binary COPY carries a bytea as it is, so it can deliver any bytes as a model.
\set write 'TO STDOUT (FORMAT binary) \\g results/model_binary.data'
\set read '\\copy received (model) FROM results/model_binary.data (FORMAT binary)'
CREATE FUNCTION pg_temp.small() RETURNS bytea
RETURN (SELECT ringkm_model_send(model) FROM models WHERE name = 'small');

-- A negative offset counts from the end.
CREATE FUNCTION pg_temp.patched(at integer, patch bytea) RETURNS bytea
RETURN overlay(pg_temp.small() PLACING patch
               FROM 1 + at + CASE WHEN at < 0 THEN length(pg_temp.small()) ELSE 0 END);

-- A negative zero is a zero.
TRUNCATE received;
COPY (SELECT pg_temp.patched(22, float8send('-0'))) :write
:read
SELECT name FROM models WHERE model = (SELECT model FROM received);

-- Too short and too long
COPY (SELECT substr(pg_temp.small(), 1, 50)) :write
:read
COPY (SELECT substr(pg_temp.small(), 1, length(pg_temp.small()) - 1)) :write
:read
COPY (SELECT pg_temp.small() || '\x00'::bytea) :write
:read

-- The summary: format, dims, rows, cost, iterations, threshold and options
COPY (SELECT pg_temp.patched(0, int4send(3))) :write
:read
COPY (SELECT pg_temp.patched(4, '\x0000')) :write
:read
COPY (SELECT pg_temp.patched(6, int8send(-1))) :write
:read
COPY (SELECT pg_temp.patched(22, float8send('NaN'))) :write
:read
COPY (SELECT pg_temp.patched(30, int4send(-1))) :write
:read
COPY (SELECT pg_temp.patched(35, float8send('NaN'))) :write
:read
COPY (SELECT pg_temp.patched(43, '{"matric"')) :write
:read

-- Counts of trials and clusters that the bytes do not bear out
COPY (SELECT pg_temp.patched(-118, int4send(2147483647))) :write
:read
COPY (SELECT pg_temp.patched(-114, int4send(-1))) :write
:read

-- The last cluster: its number, size, radius, index (twice) and value
COPY (SELECT pg_temp.patched(-48, int4send(1))) :write
:read
COPY (SELECT pg_temp.patched(-44, int8send(-1))) :write
:read
COPY (SELECT pg_temp.patched(-20, float8send('Infinity'))) :write
:read
COPY (SELECT pg_temp.patched(-10, '\x0000')) :write
:read
COPY (SELECT pg_temp.patched(-10, '\x0004')) :write
:read
COPY (SELECT pg_temp.patched(-8, float8send('NaN'))) :write
:read
