-- ringkm_cluster_rows and ringkm_assign_rows.
\pset format unaligned

CREATE TEMP TABLE gappy AS SELECT id, CASE WHEN id % 10 <> 1 THEN v END AS v FROM oracle.cloud;
CREATE TEMP TABLE fit AS SELECT ringkm_cluster(v, 6, '{"metric": "pearson"}') AS model FROM gappy;

-- Every row comes back, with the label and distance that the aggregate's model gives it.
CREATE TEMP VIEW agreement AS
SELECT call, count(*) AS rows, count(cluster) AS labelled,
       bool_and((cluster, distance) IS NOT DISTINCT FROM (ringkm_assign(v, model), ringkm_distance(v, model))) AS agrees
FROM fit, LATERAL (SELECT 'cluster_rows' AS call, * FROM ringkm_cluster_rows('TABLE gappy', 6, '{"metric": "pearson"}')
                   UNION ALL SELECT 'assign_rows', * FROM ringkm_assign_rows('TABLE gappy', model)) labels
JOIN gappy USING (id) GROUP BY call ORDER BY call;
TABLE agreement;

-- The same in many batches, with keys and results on disk.
SET ringkm.memory_limit = '1MB';
SET work_mem = '64kB';
SELECT count(*) AS rows, count(cluster) AS labelled,
       bool_and((cluster, distance) IS NOT DISTINCT FROM (ringkm_assign(v, model), ringkm_distance(v, model))) AS agrees
FROM fit, ringkm_assign_rows('SELECT id, v FROM gappy, generate_series(1, 50)', model) JOIN gappy USING (id);
RESET ringkm.memory_limit;
RESET work_mem;

-- Keys: integers become bigint, and any other type is named first. They may repeat or be NULL.
SELECT ringkm_from_centers('{{0},{10}}') AS model \gset
SELECT pg_typeof(id), * FROM ringkm_cluster_rows('VALUES (-1::int2, ARRAY[0]), (-1::int2, ARRAY[2]), (NULL, ARRAY[9])', 2);
SELECT * FROM ringkm_assign_rows('VALUES (-2147483647, ARRAY[1])', :'model');
SELECT * FROM ringkm_assign_rows('VALUES (9223372036854775807, ROW(8))', :'model');
SELECT * FROM ringkm_cluster_rows(NULL::uuid, $$SELECT md5('a')::uuid, ARRAY[1]$$, 1);
SELECT * FROM ringkm_cluster_rows(NULL::text, $$VALUES ('a'::varchar, ARRAY[1]), ('b'::varchar, '{NULL}')$$, 1, '{"invalid": "skip"}');
SELECT pg_typeof(id), * FROM ringkm_assign_rows(NULL::int, 'SELECT 1, ARRAY[1]', :'model');
SELECT * FROM ringkm_assign_rows(NULL::date, $$SELECT date 'infinity', ARRAY[7]$$, :'model');
SELECT (id).id, cluster FROM ringkm_assign_rows(NULL::gappy, 'SELECT g, ARRAY[id] FROM gappy g WHERE id IN (1, 9)', :'model');
SELECT count(*) FROM ringkm_assign_rows(NULL::tid, 'SELECT ctid, ARRAY[id] FROM gappy', :'model') r JOIN gappy g ON g.ctid = r.id;
CREATE TEMP TABLE long_keys AS SELECT string_agg(md5(i::text), '') AS key FROM generate_series(1, 1000) i;
SELECT id = key AS intact FROM ringkm_assign_rows(NULL::text, 'SELECT key, ARRAY[1] FROM long_keys', :'model'), long_keys;
SELECT * FROM ringkm_cluster_rows($$SELECT 'a'::text, ARRAY[1]$$, 1);

-- A threshold model gives a distance even where it gives no cluster. A NULL model gives neither.
SELECT * FROM ringkm_assign_rows('SELECT i, ARRAY[i] FROM generate_series(1, 2) i', ringkm_from_centers('{{0}}', '{"metric": "euclidean"}', 2));
SELECT * FROM ringkm_assign_rows('SELECT 1, ARRAY[1]', NULL);

-- No rows, a call in the select list, and a fit within a fit.
SELECT count(*) FROM ringkm_cluster_rows('SELECT id, v FROM gappy WHERE false', 3);
SELECT ringkm_cluster_rows('SELECT 1, ARRAY[1]', 1);
SELECT cluster, count(*) FROM ringkm_cluster_rows(
    $$SELECT id, ARRAY[cluster] FROM ringkm_cluster_rows('SELECT id, v FROM oracle.blobs', 3)$$, 3) GROUP BY 1 ORDER BY 1;

-- A parallel plan.
BEGIN READ ONLY;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT count(*) FROM ringkm_cluster_rows('SELECT id, v FROM oracle.blobs', 3) JOIN oracle.blobs USING (id) WHERE cluster = blob;
COMMIT;

-- An error names the row by its key.
SELECT * FROM ringkm_cluster_rows($$VALUES (7, '{1}'::real[]), (8, '{NaN}')$$, 1);

-- Only one read-only SELECT of two columns will do.
SELECT query, oracle.error(format('SELECT * FROM ringkm_cluster_rows(%L, 1)', query)) FROM (VALUES
    (NULL), (''), ('SELECT 1'), ('SELECT 1, ARRAY[1], 1'), ('SELECT 1, 1'), ('SELECT 1.5, ARRAY[1]'), ('SELECT FROM absent'),
    ('TABLE gappy; TABLE gappy'), ('DELETE FROM gappy RETURNING *'), ('WITH d AS (DELETE FROM gappy RETURNING *) TABLE d'),
    ('TABLE gappy FOR UPDATE'), ('SELECT * FROM (TABLE gappy FOR SHARE) g'), ('SELECT * INTO copied FROM gappy'),
    ('EXPLAIN TABLE gappy'), ('COMMIT'), ('TABLE gappy;')) t(query);
SELECT count(*) FROM gappy;

-- The query runs with the caller's rights, under row security.
CREATE ROLE regress_ringkm_reader;
CREATE TABLE guarded AS TABLE gappy;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON guarded USING (id <= 20);
SET ROLE regress_ringkm_reader;
SELECT count(*) FROM ringkm_cluster_rows('TABLE guarded', 2);
RESET ROLE;
GRANT SELECT ON guarded TO regress_ringkm_reader;
SET ROLE regress_ringkm_reader;
SELECT count(*) FROM ringkm_cluster_rows('TABLE guarded', 2);
SELECT count(*) FROM ringkm_assign_rows('SELECT id, ARRAY[id] FROM guarded', :'model');
RESET ROLE;
DROP TABLE guarded;
DROP ROLE regress_ringkm_reader;
