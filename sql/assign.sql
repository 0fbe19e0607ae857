-- ringkm_assign, ringkm_distance and ringkm_nearest.
\pset format unaligned

-- Against a plain search, in every metric.
CREATE TEMP TABLE fits AS
SELECT metric, ringkm_cluster(v, 7, ringkm_options(metric => metric)) AS model
FROM oracle.cloud, unnest('{euclidean,cosine,pearson}'::text[]) metric GROUP BY metric;
SELECT metric, bool_and(ringkm_assign(v, model) = n.cluster) AS assign,
       bool_and(abs(ringkm_distance(v, model) - n.distance) < 1e-11) AS distance,
       bool_and(ARRAY(SELECT cluster FROM ringkm_nearest(v, model, 4)) =
                ARRAY(SELECT cluster FROM ringkm_centers(model) ORDER BY oracle.distance(v, center, metric) LIMIT 4)) AS nearest,
       bool_and((SELECT distance FROM ringkm_nearest(v, model, 1)) = ringkm_distance(v, model)) AS same_distance
FROM fits, oracle.cloud, oracle.nearest(v, model) n WHERE id <= 100 GROUP BY metric ORDER BY metric;

-- A tie goes to the lower number, and n may be 0 or more than there are.
SELECT ringkm_from_centers('{{4},{0},{2},{2}}') AS model \gset
SELECT x, ringkm_assign(ARRAY[x], :'model') FROM generate_series(0, 4) x;
SELECT * FROM ringkm_nearest('{1}', :'model', 100);
SELECT ringkm_nearest('{1}', ringkm_keep(:'model', '{1,4}'), 2);
SELECT n, count(cluster) FROM unnest('{0,1,NULL}'::int[]) n LEFT JOIN ringkm_nearest('{1}', :'model', n) ON true GROUP BY n ORDER BY n;
SELECT * FROM ringkm_nearest('{1}', :'model', -1);
SELECT ringkm_assign('{1}', NULL) IS NULL AS assign, ringkm_distance('{1}', NULL) IS NULL AS distance;

-- Within a threshold means less than it. Only ringkm_assign heeds it.
SELECT x, ringkm_assign(ARRAY[x], model), ringkm_distance(ARRAY[x], model), ringkm_nearest(ARRAY[x], model, 1)
FROM ringkm_from_centers('{{0},{10}}', '{"metric": "euclidean"}', 2) model, unnest('{1.5,2,7,9}'::real[]) x;

-- Rows are transformed and standardized as the model's were.
SELECT ringkm_distance('{9,16}', ringkm_from_centers('{{0,0}}', '{"transform": "sqrt"}')) AS sqrt,
       ringkm_distance('{0,7}', ringkm_from_centers('{{0,0}}', '{"unit_length": true}')) AS unit_length,
       round(ringkm_distance('{3,400}', ringkm_cluster(ARRAY[x, 100 * x], 1, '{"standardize": true}'))::numeric, 9) AS standardize
FROM unnest('{-1,1}'::int[]) x;

-- Models that alternate from row to row: small ones, and more large ones than the cache keeps.
CREATE TEMP TABLE models AS
SELECT i, dims, ringkm_from_centers(ARRAY[array_fill(i::float8, ARRAY[dims]), array_fill(-1::float8, ARRAY[dims])]) AS model
FROM unnest('{4,40000}'::int[]) dims, generate_series(1, 60) i;
SELECT dims, count(*), bool_and(distance = 0.25 * sqrt(dims)) AS all_right
FROM (SELECT dims, ringkm_distance(array_fill((i + 0.25)::real, ARRAY[dims]), model) AS distance
      FROM (SELECT i, dims, model FROM generate_series(1, 3) round, models ORDER BY round, dims, i OFFSET 0) turns) answers
GROUP BY dims ORDER BY dims;

-- A model that changes in place, and one first used in a subtransaction that fails.
BEGIN;
DO $$
DECLARE
    stored ringkm_model;
BEGIN
    FOR step IN 1..3 LOOP
        UPDATE models SET model = ringkm_from_centers(ARRAY[array_fill(step::float8, '{40000}')]) WHERE i = 1 AND dims = 40000;
        SELECT model INTO stored FROM models WHERE i = 1 AND dims = 40000;
        BEGIN
            PERFORM ringkm_assign('{1}', stored);
        EXCEPTION WHEN array_subscript_error THEN
            RAISE NOTICE '% %', ringkm_distance(array_fill(0, '{40000}'), stored),
                (SELECT ringkm_distance(array_fill(0, '{40000}'), model) FROM models WHERE i = 1 AND dims = 40000);
        END;
    END LOOP;
END $$;
COMMIT;

-- A labeler that failed in the midst of a search is replaced.
CREATE TEMP TABLE narrow AS SELECT ringkm_cluster(ARRAY[x], 1, '{"standardize": true}') AS model FROM unnest('{-1e-100,1e-100}'::float8[]) x;
BEGIN;
SELECT left(oracle.error($$SELECT ringkm_nearest('{1e100}', model, 1) FROM narrow$$), 5) AS error;
SELECT round(ringkm_distance('{3e-100}', model)::numeric, 9) AS distance FROM narrow;
COMMIT;

-- A labeler in use across commits.
DO $$
BEGIN
    FOR x IN 1..3 LOOP
        RAISE NOTICE '%', ringkm_distance(ARRAY[x], ringkm_from_centers('{{0}}'));
        COMMIT;
    END LOOP;
END $$;

-- In a generated column and an index.
CREATE TEMP TABLE labelled (
    v real[],
    cluster int GENERATED ALWAYS AS (ringkm_assign(v, :'model')) STORED);
INSERT INTO labelled SELECT ARRAY[x] FROM generate_series(0, 2) x;
CREATE INDEX by_distance ON labelled (ringkm_distance(v, :'model'));
INSERT INTO labelled VALUES ('{9}'), (NULL);
UPDATE labelled SET v = '{3.5}' WHERE v = '{2}';
SET enable_seqscan = off;
SELECT * FROM labelled WHERE ringkm_distance(v, :'model') > 0 ORDER BY ringkm_distance(v, :'model');
RESET enable_seqscan;

-- In parallel workers.
CREATE TABLE blob_model AS SELECT ringkm_cluster(v, 3) AS model FROM oracle.blobs;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT count(*) FROM oracle.blobs WHERE ringkm_assign(v, (SELECT model FROM blob_model)) = blob;
DROP TABLE blob_model;
