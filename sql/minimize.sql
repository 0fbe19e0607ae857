-- ringkm_minimize. Results are rounded, since cos and exp differ between C libraries.
\pset format unaligned
CREATE SCHEMA minimize;
SET search_path = minimize, public;

CREATE FUNCTION rounded(x float8[], digits int = 4) RETURNS numeric[]
RETURN ARRAY(SELECT trim_scale(round(e::numeric, digits)) FROM unnest(x) e);

-- The standard problems, with their published minima.
CREATE FUNCTION branin(x float8[]) RETURNS float8
RETURN (x[2] - 5.1 / (4 * pi() ^ 2) * x[1] ^ 2 + 5 / pi() * x[1] - 6) ^ 2 + 10 * (1 - 1 / (8 * pi())) * cos(x[1]) + 10;
CREATE FUNCTION camel(x float8[]) RETURNS float8
RETURN (4 - 2.1 * x[1] ^ 2 + x[1] ^ 4 / 3) * x[1] ^ 2 + x[1] * x[2] + (4 * x[2] ^ 2 - 4) * x[2] ^ 2;
CREATE FUNCTION hartmann(x float8[]) RETURNS float8
RETURN (SELECT -sum(c * exp(-(SELECT sum(a[j] * (x[j] - p[j] / 1e4::float8) ^ 2) FROM generate_series(1, 6) j)))
        FROM (VALUES (1::float8, '{10,3,17,3.5,1.7,8}'::float8[], '{1312,1696,5569,124,8283,5886}'::float8[]),
                     (1.2, '{0.05,10,17,0.1,8,14}', '{2329,4135,8307,3736,1004,9991}'),
                     (3, '{3,3.5,1.7,10,17,8}', '{2348,1451,3522,2883,3047,6650}'),
                     (3.2, '{17,8,0.05,10,0.1,14}', '{4047,8828,8732,5743,1091,381}')) terms (c, a, p));
CREATE FUNCTION shekel(x float8[]) RETURNS float8
RETURN (SELECT -sum(1 / (c + (x[1] - a[1]) ^ 2 + (x[2] - a[2]) ^ 2 + (x[3] - a[3]) ^ 2 + (x[4] - a[4]) ^ 2))
        FROM (VALUES (0.1::float8, '{4,4,4,4}'::float8[]), (0.2, '{1,1,1,1}'), (0.2, '{8,8,8,8}'),
                     (0.4, '{6,6,6,6}'), (0.4, '{3,7,3,7}'), (0.6, '{2,9,2,9}'), (0.3, '{5,5,3,3}'),
                     (0.7, '{8,1,8,1}'), (0.5, '{6,2,6,2}'), (0.5, '{7,3.6,7,3.6}')) terms (c, a));
CREATE TABLE problems (name text, lower float8[], upper float8[], published float8);
INSERT INTO problems VALUES
    ('branin', '{-5,0}', '{10,15}', 0.397887357729738),
    ('camel', '{-3,-2}', '{3,2}', -1.031628453489877),
    ('hartmann', '{0,0,0,0,0,0}', '{1,1,1,1,1,1}', -3.32236801141551),
    ('shekel', '{0,0,0,0}', '{10,10,10,10}', -10.536409816692);

SELECT name, rounded(x), round(value::numeric, 8)
FROM problems, ringkm_minimize(name::regproc, lower, upper) WHERE abs(value - published) < 1e-6 ORDER BY 1, 2;

-- Makes an objective of an expression in x. It counts its calls.
CREATE SEQUENCE calls;
CREATE FUNCTION objective(expression text) RETURNS regprocedure LANGUAGE plpgsql AS $$
DECLARE
    name text := 'f' || md5(expression);
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION %I(x float8[]) RETURNS float8 LANGUAGE plpgsql AS %L',
                   name, format('BEGIN PERFORM nextval(''calls''); RETURN %s; END', expression));
    PERFORM setval('calls', 1, false);
    RETURN name::regproc;
END $$;

-- Clustering at least halves the evaluations of a search from each of the 100 kept points.
CREATE FUNCTION evaluations(p problems, k bigint) RETURNS bigint
RETURN (SELECT CASE WHEN min(value) - p.published < 1e-6 THEN currval('calls') END
        FROM ringkm_minimize(objective(p.name || '(x)'), p.lower, p.upper, k => k));
SELECT name, 2 * evaluations(problems, 20) < evaluations(problems, 100) AS fewer FROM problems;
SELECT evaluations(problems, 100) = evaluations(problems, 5000) AS no_more_starts_than_kept
FROM problems WHERE name = 'camel';

-- Local minima come back once each, best first.
SELECT round(value::numeric, 6) FROM ringkm_minimize('camel(float8[])', '{-3,-2}', '{3,2}', keep => 1, k => 100);

-- The seed alone decides the result.
CREATE FUNCTION outcome(seed bigint) RETURNS text
RETURN (SELECT array_agg(m)::text FROM ringkm_minimize('camel(float8[])', '{-3,-2}', '{3,2}', 5000, 1, 8, seed) m);
SET ringkm.threads = 1;
SELECT outcome(7) AS first \gset
SET ringkm.threads = 3;
SET ringkm.simd = 'portable';
SELECT outcome(7) = :'first' AS same_seed, outcome(-7) = :'first' AS other_seed;
RESET ringkm.threads;
RESET ringkm.simd;

-- Awkward objectives and boxes.
SELECT name, rounded(x, 3), rounded(ARRAY[value], 6) AS value FROM (VALUES
    ('one dimension', '(x[1] - 2) ^ 2', '{-5}'::float8[], '{5}'::float8[]),
    ('corner', 'x[1] - x[2]', '{1,1}', '{2,3}'),
    ('edge', '(x[1] + 1) ^ 2 + (x[2] - x[1] - 0.5) ^ 2', '{0,0}', '{1,1}'),
    ('both ends', '-(x[1] ^ 2)', '{-1}', '{1.01}'),
    ('fixed coordinate', '(x[1] - x[2]) ^ 2 + (x[3] + x[2]) ^ 2', '{-9,4,-9}', '{9,4,9}'),
    ('single point', 'x[1] + x[2]', '{1,2}', '{1,2}'),
    ('other subscripts', 'abs(x[1] - 1)', '[0:0]={0}', '[5:5]={3}'),
    ('narrow valley', '100 * (x[2] - x[1] ^ 2) ^ 2 + (1 - x[1]) ^ 2', '{-5,-5}', '{10,10}'),
    ('slanted kink', '10 * abs(x[1] - x[2]) + (x[1] + x[2] - 1) ^ 2', '{-2,-2}', '{2,2}'),
    ('high powers', 'x[1] ^ 4 + x[2] ^ 8', '{-1,-1}', '{2,2}'),
    ('huge box', '(x[1] - 3) ^ 2 + (x[2] + 1) ^ 2', '{-1e100,-1e100}', '{1e100,1e100}'),
    ('far from 0', '(x[1] - 1e9 - 0.25) ^ 2', '{1e9}', '{1000000001}'),
    ('tiny box', '(x[1] * 1e200 - 0.3) ^ 2 + 1', '{0}', '{1e-200}'),
    ('NULL outside a disc', 'CASE WHEN x[1] ^ 2 + x[2] ^ 2 <= 1 THEN x[1] + x[2] END', '{-2,-2}', '{2,2}'),
    ('NaN', $$CASE WHEN x[1] < 1 THEN 'NaN' ELSE x[1] END$$, '{0}', '{2}'),
    ('Infinity', $$CASE WHEN x[1] < 1 THEN 'Infinity' ELSE x[1] END$$, '{0}', '{2}')
) cases (name, expression, lower, upper), ringkm_minimize(objective(expression), lower, upper, k => 5);

-- A plateau is one minimum.
SELECT value FROM ringkm_minimize(objective('7'), '{0,0}', '{1,1}');
SELECT value FROM ringkm_minimize(objective('floor(x[1]) ^ 2 + floor(x[2]) ^ 2'), '{-50,-50}', '{50,50}');

-- The only center is infeasible; or it lies in a worse basin than the best sample.
SELECT rounded(x) FROM ringkm_minimize(objective('CASE WHEN abs(x[1]) > 1 THEN (x[1] - 1.5) ^ 2 END'), '{-2}', '{2}', keep => 1, k => 1);
SELECT rounded(x) FROM ringkm_minimize(objective('least(x[1] ^ 2, 9 * (x[1] - 4) ^ 2 - 1)'), '{-5}', '{5}', keep => 1, k => 1);

SELECT * FROM ringkm_minimize(objective('NULL'), '{0}', '{1}');
SELECT rounded(x) FROM ringkm_minimize(objective('(x[1] - 0.5) ^ 2'), '{0}', '{1}', samples => 1);
SELECT rounded(x) = ARRAY(SELECT generate_series(1, 50)::numeric) AS fifty_dimensions
FROM ringkm_minimize(objective('(SELECT sum(i * (x[i] - i) ^ 2) FROM generate_series(1, 50) i)'),
                     array_fill(-60, '{50}'), array_fill(60, '{50}'), k => 2);

-- An objective may itself fit or minimize.
SELECT rounded(x) FROM ringkm_minimize(
    objective('(SELECT (ringkm_info(ringkm_cluster(ARRAY[v], 1))).cost FROM unnest(ARRAY[1, 3, x[1]]) v)'),
    '{0}', '{9}', 50, k => 2);
CREATE FUNCTION nested(x float8[]) RETURNS float8 LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN x[1] = 0 THEN 0
                ELSE (SELECT value + 1 FROM ringkm_minimize('nested(float8[])', ARRAY[x[1] - 1], ARRAY[x[1] - 1])) END;
END $$;
SELECT nested('{30}');

-- Each evaluation's memory is released before the next.
CREATE FUNCTION own_memory(x float8[]) RETURNS float8
RETURN CASE WHEN nextval('calls') % 20000 = 0 THEN
    -(SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name IN ('ringkm minimize', 'ExprContext')) END;
SELECT -value < 500000 AS bounded FROM ringkm_minimize('own_memory(float8[])', '{0}', '{1}', 20000);

-- The objective's errors come through, with the point, and so does a cancel.
CREATE FUNCTION failing(x float8[]) RETURNS float8 LANGUAGE plpgsql AS $$BEGIN RAISE 'no good'; END$$;
SELECT * FROM ringkm_minimize('failing(float8[])', '{1,2.5}', '{1,2.5}');
SELECT * FROM ringkm_minimize(objective($$'-Infinity'$$), array_fill(1, '{11}'), array_fill(1, '{11}'));
\set VERBOSITY terse
SELECT * FROM ringkm_minimize(objective($$1 / (nextval('calls') < 1010)::int + x[1] ^ 2$$), '{0}', '{1}');
SET statement_timeout = '100ms';
SELECT * FROM ringkm_minimize('float8_avg(float8[])', '{1,0,0}', '{2,1,1}', 2000000000, 1e-9);
RESET statement_timeout;
\set VERBOSITY default

-- The caller needs the rights to call it; its own SECURITY DEFINER and SET apply.
CREATE ROLE regress_minimizer;
CREATE TABLE secret AS SELECT 3 AS target;
CREATE FUNCTION guarded(x float8[]) RETURNS float8 SECURITY DEFINER SET minimize.floor = 5
RETURN (SELECT (x[1] - target) ^ 2 + current_setting('minimize.floor')::float8 FROM secret);
SELECT 'guarded'::regproc::oid AS guarded \gset
SET ROLE regress_minimizer;
SELECT * FROM ringkm_minimize(:guarded, '{0}', '{9}');
RESET ROLE;
GRANT USAGE ON SCHEMA minimize TO regress_minimizer;
SET ROLE regress_minimizer;
SELECT rounded(x || value), current_user FROM ringkm_minimize(:guarded, '{0}', '{9}');
RESET ROLE;
REVOKE EXECUTE ON FUNCTION guarded FROM PUBLIC;
SET ROLE regress_minimizer;
SELECT * FROM ringkm_minimize(:guarded, '{0}', '{9}');
RESET ROLE;

-- What cannot be an objective.
CREATE PROCEDURE a_procedure(x float8[]) LANGUAGE sql AS '';
CREATE AGGREGATE an_aggregate(float8[]) (SFUNC = array_cat, STYPE = float8[], FINALFUNC = camel);
CREATE FUNCTION a_set(x float8[]) RETURNS SETOF float8 LANGUAGE sql AS 'SELECT x[1]';
CREATE FUNCTION a_real(x float8[]) RETURNS real RETURN x[1];
SELECT * FROM ringkm_minimize('a_procedure(float8[])', '{0}', '{1}');
SELECT * FROM ringkm_minimize('an_aggregate(float8[])', '{0}', '{1}');
SELECT * FROM ringkm_minimize('rank()', '{0}', '{1}');
SELECT * FROM ringkm_minimize('a_set(float8[])', '{0}', '{1}');
SELECT * FROM ringkm_minimize('a_real(float8[])', '{0}', '{1}');
SELECT * FROM ringkm_minimize('sqrt(float8)', '{0}', '{1}');
SELECT * FROM ringkm_minimize(0, '{0}', '{1}');

-- Bad bounds and arguments.
\set camel '''camel(float8[])'''
SELECT * FROM ringkm_minimize(NULL, '{0}', '{1}');
SELECT * FROM ringkm_minimize(:camel, '{0}', '{1}', seed => NULL);
SELECT * FROM ringkm_minimize(:camel, '{}', '{}');
SELECT * FROM ringkm_minimize(:camel, '{0}', '{{1}}');
SELECT * FROM ringkm_minimize(:camel, '{0,NULL}', '{1,1}');
SELECT * FROM ringkm_minimize(:camel, '{0,NaN}', '{1,1}');
SELECT * FROM ringkm_minimize(:camel, '{0,0}', '{Infinity,1}');
SELECT * FROM ringkm_minimize(:camel, '{0,0}', '{1}');
SELECT * FROM ringkm_minimize(:camel, '{0,2}', '{1,1}');
SELECT * FROM ringkm_minimize(:camel, array_fill(0, '{201}'), array_fill(1, '{201}'));
SELECT * FROM ringkm_minimize(:camel, '{0}', '{1}', samples => 0);
SELECT * FROM ringkm_minimize(:camel, '{0}', '{1}', samples => 20000000);
SELECT * FROM ringkm_minimize(:camel, '{0}', '{1}', keep => 10);
SELECT * FROM ringkm_minimize(:camel, '{0}', '{1}', keep => 'NaN');
SELECT * FROM ringkm_minimize(:camel, '{0}', '{1}', k => 3000000000);

SET client_min_messages = warning;
DROP SCHEMA minimize CASCADE;
DROP ROLE regress_minimizer;
