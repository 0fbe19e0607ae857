-- Every vector type, however it is stored, gives the same numbers.
\pset format unaligned
\pset tuples_only on

CREATE DOMAIN pg_temp.spectrum AS real[];
CREATE DOMAIN pg_temp.checked_spectrum AS pg_temp.spectrum CHECK (cardinality(VALUE) > 0);
CREATE DOMAIN pg_temp.amount AS integer;
CREATE TYPE pg_temp.mixed AS (a smallint, dropped text, b integer, c bigint, d real, e numeric, f pg_temp.amount);
ALTER TYPE pg_temp.mixed DROP ATTRIBUTE dropped;
CREATE DOMAIN pg_temp.mixed_domain AS pg_temp.mixed;

-- The leading boolean leaves short arrays unaligned.
CREATE TEMP TABLE typed AS
SELECT true AS pad, v::int2[] AS int2s, v::int4[] AS int4s, v::int8[] AS int8s, v::real[] AS reals, v AS doubles,
       v::numeric[] AS numerics, v::real[]::pg_temp.checked_spectrum AS domain, v::int[]::pg_temp.amount[] AS domains,
       ROW(v[1], v[2], v[3], v[4], v[5], v[6])::pg_temp.mixed AS composite,
       ('[-3:2]=' || v::text)::real[] AS shifted
FROM oracle.cloud;
CREATE TEMP TABLE reference AS SELECT ringkm_cluster(v, 5) AS model FROM oracle.cloud;

CREATE FUNCTION pg_temp.agrees(vector text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    agrees boolean;
BEGIN
    EXECUTE format('SELECT ringkm_cluster(%1$s, 5) = model
                           AND bool_and(ringkm_distance(%1$s, model) = ringkm_distance(doubles, model))
                    FROM typed, reference GROUP BY model', vector) INTO agrees;
    RETURN agrees;
END $$;

SELECT vector, pg_temp.agrees(vector) FROM unnest(ARRAY[
    'int2s', 'int4s', 'int8s', 'reals', 'doubles', 'numerics', 'domain', 'domains', 'shifted',
    'reals[1:6]', 'reals[1:2] || reals[3:6]', 'array_remove(reals || NULL::real, NULL)', '(reals || NULL::real)[1:6]',
    'composite', 'composite::pg_temp.mixed_domain',
    'ROW(int2s[1], int4s[2], int8s[3], reals[4], doubles[5], numerics[6])']) vector;

-- Long vectors: compressed, external, and both.
CREATE TEMP TABLE long (doubles float8[], compressed real[], external real[], both_ways int[], numerics numeric[]);
ALTER TABLE long ALTER compressed SET STORAGE main, ALTER external SET STORAGE external;
INSERT INTO long SELECT v, v, v, v, v
FROM (SELECT oracle.noise(i, 600) || array_fill(0::float8, '{3000}') FROM generate_series(1, 8) i) t(v);
SELECT bool_and(pg_column_compression(compressed) IS NOT NULL AND pg_column_compression(external) IS NULL),
       ringkm_cluster(doubles, 3) = ALL (ARRAY[ringkm_cluster(compressed, 3), ringkm_cluster(external, 3),
                                               ringkm_cluster(both_ways, 3), ringkm_cluster(numerics, 3)])
FROM long;

-- PL/pgSQL's expanded arrays and records.
DO $$
DECLARE
    v real[] := '{0,0}';
    r record;
BEGIN
    v[1] := 3;
    v[2] := 4;
    FOR r IN SELECT 6 AS x, 8.0 AS y LOOP
        RAISE NOTICE '% %', ringkm_distance(v, ringkm_from_centers('{{0,0}}')), ringkm_distance(r, ringkm_from_centers('{{0,0}}'));
    END LOOP;
END $$;

-- Whole rows, literals, and records whose type changes from row to row.
SELECT oracle.show(ringkm_cluster(t, 1)) FROM (VALUES (1, 2.5), (3, 4.5)) t;
SELECT oracle.show(ringkm_cluster('{1.5,2}', 1)), oracle.show(ringkm_cluster(ROW('1.5', 2), 1));
SELECT ringkm_distance(CASE WHEN i % 2 = 1 THEN ROW(3, 4) ELSE ROW(6.0, 8::real) END, ringkm_from_centers('{{0,0}}'))
FROM generate_series(1, 3) i;

-- Precision is kept where a float would lose it.
SELECT (ringkm_centers(model)).center FROM (
    SELECT ringkm_cluster(ARRAY[16777216, -16777216], 1) UNION ALL
    SELECT ringkm_cluster(ARRAY[1, 16777217], 1) UNION ALL
    SELECT ringkm_cluster(ARRAY[-16777217, 1], 1) UNION ALL
    SELECT ringkm_cluster('{-2147483648,2147483647}'::int[], 1) UNION ALL
    SELECT ringkm_cluster('{-32768,32767}'::int2[], 1) UNION ALL
    SELECT ringkm_cluster('{9007199254740991,-9223372036854775808}'::int8[], 1) UNION ALL
    SELECT ringkm_cluster('{0.1,1e-400}'::numeric[], 1) UNION ALL
    SELECT ringkm_cluster('{0.1,1e-300}', 1)) fits(model);
SELECT (ringkm_centers(ringkm_cluster(ARRAY[x], 1))).center FROM unnest('{1,16777217,3}'::int[]) x;

-- The longest vector, and one longer.
SELECT (ringkm_info(ringkm_cluster(array_fill(1::real, '{65535}'), 1))).dims;
SELECT ringkm_cluster(array_fill(1::real, '{65536}'), 1, '{"invalid": "skip"}');

-- What is no vector.
SELECT ringkm_cluster(1.5, 1);
SELECT ringkm_cluster(ROW(1, 'a'::text), 1);
CREATE TYPE pg_temp.vector AS ENUM ('[1]');
SELECT oracle.error(format('SELECT ringkm_cluster(%s, 1)', vector)) FROM unnest(ARRAY[
    $$'{1}'::text$$, $$'{1}'::text[]$$, 'NULL::boolean[]', 'point(1, 2)', 'ROW(ARRAY[1])', $$'[1]'::pg_temp.vector$$,
    $$'{x}'$$]) vector;
