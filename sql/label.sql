-- The window function ringkm_label.
\pset format unaligned

SELECT blob, cluster, count(*) FROM (SELECT blob, ringkm_label(v, 3) OVER () AS cluster FROM oracle.blobs) labels
GROUP BY 1, 2 ORDER BY 1;

-- Labels are those of the aggregate's model, with rows left out at the start, within and at the end.
CREATE TEMP TABLE gappy AS
SELECT id, id % 3 AS g, CASE WHEN id > 9 AND id < 395 AND id % 11 <> 0 THEN v END AS v FROM oracle.cloud;
CREATE TEMP VIEW agreement AS
SELECT g, count(*) AS rows, count(cluster) AS labelled, bool_and(cluster IS NOT DISTINCT FROM ringkm_assign(v, model)) AS agrees
FROM (SELECT g, v, ringkm_label(v, 4 + g, '{"metric": "cosine"}') OVER (PARTITION BY g ORDER BY id) AS cluster FROM gappy) labels
JOIN (SELECT g, ringkm_cluster(v, 4 + g, '{"metric": "cosine"}') AS model FROM gappy GROUP BY g) fits USING (g)
GROUP BY g ORDER BY g;
TABLE agreement;

-- Order and frame make no difference, nor does a partition that goes to disk.
SET work_mem = '64kB';
SELECT bool_and(plain = framed AND plain = named) AS same
FROM (SELECT ringkm_label(v, 6) OVER () AS plain,
             ringkm_label(v, 6) OVER (ORDER BY id DESC ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS framed,
             ringkm_label(k => 6, v => v::numeric[], options => NULL) OVER () AS named
      FROM oracle.cloud, generate_series(1, 5)) labels;
RESET work_mem;

-- A partition with no usable row, and one with too few.
SELECT g, v, ringkm_label(v, 2) OVER (PARTITION BY g)
FROM (VALUES (1, NULL), (1, NULL), (2, ARRAY[5]), (3, ARRAY[7]), (3, ARRAY[7]), (3, ARRAY[9])) t(g, v) ORDER BY g, v;

-- Stopping early, and starting again.
SELECT k, (SELECT max(cluster) FROM (SELECT ringkm_label(v, k) OVER () AS cluster FROM oracle.cloud LIMIT 300) labels)
FROM generate_series(1, 3) k;

SELECT ringkm_label('{1}', NULL) OVER ();
SELECT ringkm_label(v::int[], 1) OVER () FROM unnest(ARRAY['{1,2}', '{1,NULL}']) v;
