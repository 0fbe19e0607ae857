-- ringkm_cluster and ringkm_refine.
\pset format unaligned

-- The blobs are found, and numbered largest first.
CREATE TEMP TABLE fit AS SELECT ringkm_cluster(v, 3) AS model FROM oracle.blobs;
SELECT blob, ringkm_assign(v, model) AS cluster, count(*) FROM oracle.blobs, fit GROUP BY 1, 2 ORDER BY 1;
SELECT method, metric, clusters, dims, rows, skipped, converged FROM fit, ringkm_info(model);

-- In every metric, size, cost and radius are those of each center's nearest rows.
CREATE TEMP TABLE fits AS
SELECT metric, ringkm_cluster(v, 5, ringkm_options(metric => metric, tolerance => 0)) AS model
FROM oracle.cloud, unnest('{euclidean,cosine,pearson}'::text[]) metric GROUP BY metric;
CREATE TEMP TABLE members AS SELECT metric, v, n.* FROM fits, oracle.cloud, oracle.nearest(v, model) n;
SELECT metric, count(*) AS clusters, bool_and(c.size = m.size AND c.weight = m.size) AS sizes,
       bool_and(abs(c.cost / m.cost - 1) < 1e-9) AS costs, bool_and(abs(c.radius / m.radius - 1) < 1e-9) AS radii
FROM (SELECT metric, c.* FROM fits, ringkm_centers(model) c) c
JOIN (SELECT metric, cluster, count(*) AS size, max(distance) AS radius,
             sum(CASE metric WHEN 'euclidean' THEN distance ^ 2 ELSE distance END) AS cost
      FROM members GROUP BY 1, 2) m USING (metric, cluster)
GROUP BY metric ORDER BY metric;

-- Once no row moves, each center is its rows' mean, or the direction of their mean direction.
SELECT metric, bool_and(oracle.distance(center, CASE metric WHEN 'euclidean' THEN mean ELSE oracle.unit(mean, false) END) < 1e-9) AS means
FROM (SELECT metric, c.* FROM fits, ringkm_centers(model) c) c
JOIN (SELECT metric, cluster, array_agg(x ORDER BY i) AS mean
      FROM (SELECT metric, cluster, i, avg(x) AS x
            FROM members, unnest(CASE metric WHEN 'euclidean' THEN v ELSE oracle.unit(v, metric = 'pearson') END)
                 WITH ORDINALITY u(x, i)
            GROUP BY 1, 2, 3) elements
      GROUP BY 1, 2) m USING (metric, cluster)
GROUP BY metric ORDER BY metric;

-- Row order changes nothing, and NULL options are the defaults.
SELECT ringkm_cluster(v, 9 ORDER BY id) = ringkm_cluster(v, 9 ORDER BY id DESC) AS any_order,
       ringkm_cluster(v, 9) = ringkm_cluster(v, 9, NULL) AS null_options,
       ringkm_cluster(v, 9) = ringkm_cluster(v, 9, '{}') AS empty_options,
       oracle.show(ringkm_cluster(v, 9, '{"seed": 1, "max_iter": 0, "init": "random"}'))
           <> oracle.show(ringkm_cluster(v, 9, '{"seed": 2, "max_iter": 0, "init": "random"}')) AS seed_counts
FROM oracle.cloud;

-- Transforms: centers go out transformed, but not standardized.
SELECT oracle.show(ringkm_cluster(v, 1, '{"transform": "sqrt"}')) AS sqrt,
       oracle.show(ringkm_cluster(v, 1, '{"transform": "log1p"}')) AS log1p,
       oracle.show(ringkm_cluster(v, 1, '{"unit_length": true}')) AS unit_length,
       oracle.show(ringkm_cluster(v, 1, '{"unit_length": true, "split_at": 2}')) AS split_at,
       oracle.show(ringkm_cluster(v, 1, '{"standardize": true}')) AS standardize
FROM (VALUES (ARRAY[9, 0, 2]), (ARRAY[0, 4, 0])) t(v) \gx

-- The ways to search.
SELECT options, (SELECT array_agg(size) FROM ringkm_centers(model)) AS sizes, jsonb_array_length((ringkm_info(model)).trials) AS trials
FROM (SELECT options, ringkm_cluster(v, k, options) AS model
      FROM oracle.blobs, (VALUES (3, jsonb '{"init": "kmeans++"}'), (3, '{"init": "random", "restarts": 30}'),
                                 (2, '{"max_k": 6}')) t(k, options)
      GROUP BY options) fits ORDER BY options::text;

-- size counts rows and weight sums weights. A row of weight 0 is counted, but moves nothing.
SELECT size, weight, center, cost FROM ringkm_centers(
    (SELECT ringkm_cluster(ARRAY[x], 2, NULL, w) FROM (VALUES (0, 3), (4, 1), (100, 0.5), (1000, 0)) t(x, w))) ORDER BY center;
SELECT oracle.show(ringkm_refine(ARRAY[x], ringkm_from_centers('{{1},{90}}'), NULL, w))
FROM (VALUES (0, 3), (4, 1), (100, 0.5), (1000, 0)) t(x, w);

-- With no weight at all there is nothing to seed from; a given model is only counted.
SELECT i % 2 AS odd, ringkm_cluster(ARRAY[i], 1, NULL, 0) IS NULL AS no_model,
       oracle.show(ringkm_refine(ARRAY[i], ringkm_from_centers('{{7}}'), NULL, 0)) AS refined
FROM generate_series(1, 4) i GROUP BY 1 ORDER BY 1;

-- Refining keeps cluster numbers, gaps included, and the model's space.
SELECT cluster, size FROM ringkm_centers(
    (SELECT ringkm_refine(v, ringkm_keep(ringkm_from_centers('{{0,0,2000,0},{0,0,0,0},{0,2000,0,0},{2000,0,0,0}}'), '{1,3,4}'))
     FROM oracle.blobs));
SELECT metric, oracle.show(ringkm_refine(v, model)) = oracle.show(model) AS settled
FROM fits, oracle.cloud GROUP BY metric, model ORDER BY metric;
SELECT ringkm_refine(v, model, '{"metric": "cosine"}') FROM fit, oracle.blobs;

-- max_iter 0 only counts, as does refining a threshold model.
SELECT oracle.show(ringkm_refine(ARRAY[x], ringkm_from_centers('{{0},{10}}'), '{"max_iter": 0}')) AS counted,
       oracle.show(ringkm_refine(ARRAY[x], ringkm_from_centers('{{0},{10}}', '{"metric": "euclidean"}', 3))) AS threshold
FROM unnest('{1,2,6,9}'::int[]) x;

-- With no usable row, the result is NULL or the given model; with no row at all, always NULL.
SELECT ringkm_cluster(NULL::real[], 2) IS NULL AS cluster, ringkm_refine(NULL::real[], model) = model AS refine
FROM fit GROUP BY model;
SELECT ringkm_cluster(v, 2) IS NULL AS cluster, ringkm_refine(v, model) IS NULL AS refine FROM fit, oracle.blobs WHERE false;

-- FILTER, DISTINCT and grouping sets.
SELECT (ringkm_info(ringkm_cluster(v, 1) FILTER (WHERE id <= 6))).rows AS filtered,
       (ringkm_info(ringkm_cluster(DISTINCT ARRAY[id % 7], 1))).rows AS distinct
FROM oracle.blobs GROUP BY ROLLUP (blob) ORDER BY blob;

-- Hashed, sorted and separate fits of the same groups agree, also when the hash table spills.
CREATE TEMP TABLE grouped AS SELECT i % 500 AS g, oracle.noise(i, 3) AS v FROM generate_series(1, 5000) i;
CREATE TEMP VIEW by_group AS SELECT g, ringkm_cluster(v, 3) AS model FROM grouped GROUP BY g;
SET enable_hashagg = off;
CREATE TEMP TABLE sorted AS TABLE by_group;
RESET enable_hashagg;
SET enable_sort = off;
SET work_mem = '64kB';
SELECT count(*) FROM by_group h JOIN sorted s USING (g) WHERE h.model = s.model;
RESET work_mem;
SELECT count(*) FROM sorted s WHERE g < 20 AND model = (SELECT ringkm_cluster(v, 3) FROM grouped WHERE g = s.g);

-- A hash table that is scanned again has its groups finalized again.
SELECT i, (SELECT string_agg(shown, '; ' ORDER BY shown)
           FROM (SELECT oracle.show(ringkm_cluster(ARRAY[x], 1)) || ' ' || (ringkm_score(ARRAY[x], ringkm_from_centers('{{0}}'))).cost AS shown
                 FROM generate_series(1, 4) x GROUP BY x % 2 OFFSET 0) groups
           WHERE length(shown) > i)
FROM generate_series(1, 3) i;
RESET enable_sort;

-- A parallel scan beneath, and a read-only transaction.
CREATE TEMP TABLE serial_fit AS SELECT ringkm_cluster(v, 9) AS model FROM oracle.cloud;
BEGIN READ ONLY;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL max_parallel_workers_per_gather = 1;
SET LOCAL ringkm.max_threads = 2;
EXPLAIN (COSTS OFF) SELECT ringkm_cluster(v, 9) FROM oracle.cloud;
SELECT (SELECT ringkm_cluster(v, 9) FROM oracle.cloud) = model AS same FROM serial_fit;
COMMIT;

-- As a window function it would fit again for every row.
SELECT oracle.error(format('SELECT %s OVER () FROM oracle.blobs, fit', call))
FROM unnest(ARRAY['ringkm_cluster(v, 3)', 'ringkm_refine(v, model)', 'ringkm_score(v, model)']) call;
