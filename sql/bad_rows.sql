-- Rows that are NULL, have no direction, are invalid or have the wrong shape, in every function.
\pset format unaligned
\pset tuples_only on

CREATE TEMP TABLE input (id int, v float8[]);

-- What each function makes of a row that follows a good one.
CREATE FUNCTION pg_temp.outcomes(bad text, options jsonb) RETURNS TABLE (call text, outcome text) LANGUAGE plpgsql AS $$
DECLARE
    model ringkm_model := ringkm_from_centers('{{1,2,4}}', options);
    query text;
BEGIN
    TRUNCATE input;
    INSERT INTO input VALUES (1, '{1,2,4}'), (2, bad::float8[]);
    FOR call, query IN VALUES
        ('cluster', 'SELECT (ringkm_info(ringkm_cluster(v, 1, $1))).skipped = 1 FROM input'),
        ('refine', 'SELECT (ringkm_info(ringkm_refine(v, $2))).skipped = 1 FROM input'),
        ('score', 'SELECT (ringkm_score(v, $2)).rows = 1 FROM input'),
        ('label', 'SELECT ringkm_label(v, 1, $1) OVER () IS NULL FROM input OFFSET 1'),
        ('cluster_rows', 'SELECT (cluster, distance) IS NULL FROM ringkm_cluster_rows(''TABLE input'', 1, $1) WHERE id = 2'),
        ('assign_rows', 'SELECT (cluster, distance) IS NULL FROM ringkm_assign_rows(''TABLE input'', $2) WHERE id = 2'),
        ('assign', 'SELECT ringkm_assign(v, $2) IS NULL FROM input WHERE id = 2'),
        ('distance', 'SELECT ringkm_distance(v, $2) IS NULL FROM input WHERE id = 2'),
        ('nearest', 'SELECT count(*) = 0 FROM input, ringkm_nearest(v, $2, 1) WHERE id = 2')
    LOOP
        BEGIN
            EXECUTE query INTO STRICT outcome USING options, model;
            outcome := CASE outcome WHEN 'true' THEN 'left out' ELSE 'used' END;
        EXCEPTION WHEN data_exception THEN
            outcome := 'error ' || SQLSTATE;
        END;
        RETURN NEXT;
    END LOOP;
END $$;

-- All functions agree, so each line shows one outcome by default and one under 'skip'.
SET client_min_messages = warning;
SELECT bad, options,
       (SELECT string_agg(DISTINCT outcome, ' OR ') FROM pg_temp.outcomes(bad, options)),
       (SELECT string_agg(DISTINCT outcome, ' OR ') FROM pg_temp.outcomes(bad, options || '{"invalid": "skip"}'))
FROM (VALUES (NULL, jsonb '{}'),
             ('{0,0,0}', '{}'),
             ('{0,0,-0}', '{"metric": "cosine"}'),
             ('{5,5,5}', '{"metric": "cosine"}'),
             ('{5,5,5}', '{"metric": "pearson"}'),
             ('{}', '{}'),
             ('{1,NULL,3}', '{}'),
             ('{1,NaN,3}', '{}'),
             ('{1,2,-Infinity}', '{}'),
             ('{1,2,1.1e100}', '{}'),
             ('{1,2,-1e100}', '{}'),
             ('{1,2,-1e-9}', '{"transform": "sqrt"}'),
             ('{1,2,-0}', '{"transform": "sqrt"}'),
             ('{1,2,-1}', '{"transform": "log1p"}'),
             ('{1,2,-0.9}', '{"transform": "log1p"}'),
             ('{1,2}', '{}'),
             ('{1,NULL}', '{}'),
             ('{{1,2,3}}', '{}')) t(bad, options);
RESET client_min_messages;

-- Errors name the row and the element, counted from 1 whatever the array's bounds.
SELECT ringkm_cluster(v::real[], 1) FROM unnest(ARRAY['{1,2}', NULL, '[5:6]={1,NaN}']) v;
SELECT ringkm_cluster('{1,-0.1}'::real[], 1, '{"transform": "sqrt"}');
SELECT ringkm_cluster('{-1}', 1, '{"transform": "log1p"}');
SELECT ringkm_cluster('{}', 1);
SELECT ringkm_assign('{1,1e101}', ringkm_from_centers('{{1,2}}'));
SELECT ringkm_assign('{1}', ringkm_from_centers('{{1,2}}'));
SELECT ringkm_cluster('{{1,2},{3,4}}', 1);
SELECT oracle.error(format('SELECT ringkm_cluster(%s, 1)', vector)) FROM unnest(ARRAY[
    $$'{1,NULL}'::int2[]$$, $$'{1,NULL}'::numeric[]$$, $$'{1,NaN}'::numeric[]$$, $$'{1,1e400}'::numeric[]$$,
    $$'{1,Infinity}'::real[]$$, 'ROW(1, NULL)', 'ROW(1, 2, NULL::real)', 'ROW()']) vector;

-- A row that is skipped may have any length, in either order. Two dimensions are still an error.
SELECT oracle.error(format($$SELECT ringkm_cluster(v::int[], 1, '{"invalid": "skip"}') FROM unnest(%L::text[]) v$$, vectors))
FROM (VALUES (ARRAY['{NULL}', '{1,2}']), (ARRAY['{1,2}', '{NULL}']), (ARRAY['{1,2}', '{{1},{2}}']), (ARRAY['{}', '{1,2}'])) t(vectors);

-- A bad weight makes its row invalid.
SELECT ringkm_cluster('{1}', 1, NULL, -1);
SELECT weight, oracle.error(format($$SELECT ringkm_cluster('{1}', 1, NULL, %L)$$, weight)),
       (SELECT (ringkm_info(ringkm_cluster('{1}', 1, '{"invalid": "skip"}', w))).skipped FROM unnest(ARRAY[1, weight]) w)
FROM unnest('{NULL,NaN,-1e-300,1.1e100,Infinity,1e100}'::float8[]) weight;
SELECT (ringkm_info(ringkm_cluster(v, 1, NULL, w))).skipped FROM (VALUES (ARRAY[1], 1), (NULL, NULL)) t(v, w);

-- One notice for a statement, however many groups, calls and nested statements it has.
CREATE TEMP TABLE flat AS SELECT i AS id, i % 5 AS g, ARRAY[i / 6, 0, 0] AS v FROM generate_series(1, 10) i;
SELECT count(a), count(b) FROM (SELECT ringkm_cluster(v, 1, '{"metric": "cosine"}') AS a,
                                       ringkm_cluster(v, 1, '{"metric": "cosine", "seed": 1}') AS b FROM flat GROUP BY g) fits;
SELECT count(cluster) FROM (SELECT ringkm_label(v, 1, '{"metric": "pearson"}') OVER (PARTITION BY g) AS cluster FROM flat) labels;
SELECT count(cluster) FROM generate_series(3, 5) k, ringkm_cluster_rows('SELECT id, v FROM flat', k);

-- Statements that are sent together each get theirs.
SELECT ringkm_cluster('{0,0}', 1, '{"metric": "cosine"}') IS NULL \; SELECT ringkm_cluster('{0,0}', 1, '{"metric": "cosine"}') IS NULL;

-- Labelling by a model gives none.
SELECT count(ringkm_assign(v, model)), (SELECT count(cluster) FROM ringkm_assign_rows('SELECT id, v FROM flat', model))
FROM flat, ringkm_from_centers('{{1,0,0}}', '{"metric": "cosine"}') model GROUP BY model;
