-- Small inputs of the kinds that break clustering tools.
\pset format unaligned
\pset tuples_only on

-- Fewer distinct rows than k: one cluster for each.
SELECT clusters, cost FROM ringkm_info((SELECT ringkm_cluster(ARRAY[i, i * i], 75) FROM generate_series(1, 40) i));
SELECT i, oracle.show(ringkm_cluster(ARRAY[i], 2)) FROM generate_series(1, 3) i GROUP BY i ORDER BY i;
SELECT k, ARRAY(SELECT size FROM ringkm_centers(model)), (ringkm_info(model)).cost
FROM (SELECT k, ringkm_cluster(ARRAY[x], k) AS model
      FROM unnest('{0,0,0,1,2}'::int[]) x, unnest('{3,4}'::int[]) k GROUP BY k) fits ORDER BY k;
SELECT converged, iterations <= 2, cost
FROM ringkm_info((SELECT ringkm_cluster(ARRAY[x], 3, '{"max_iter": 10000}') FROM unnest('{0,0,1}'::int[]) x));
SELECT oracle.show(ringkm_cluster(ARRAY[x], 9223372036854775807)) FROM unnest('{5,5,7}'::int[]) x;

-- An empty cluster takes a row: three clusters of cost 0.5.
SELECT count(*) FILTER (WHERE size > 0), sum(cost)
FROM ringkm_centers((SELECT ringkm_refine(ARRAY[x], ringkm_from_centers('{{0},{10},{100}}'))
                     FROM unnest('{0,1,10,11}'::int[]) x));

-- Sizes are counted against the final centers: 0 and 5, with 2 rows each, not converged.
SELECT oracle.show(model), (ringkm_info(model)).converged
FROM (SELECT ringkm_refine(ARRAY[x], ringkm_from_centers('{{0},{3}}'), '{"max_iter": 1}') AS model
      FROM unnest('{0,2,3,10}'::int[]) x) fit;

-- A cluster that no row can fill stays, with size 0.
SELECT (ringkm_info(model)).converged, ARRAY(SELECT size FROM ringkm_centers(model) ORDER BY size)
FROM (SELECT ringkm_refine(ARRAY[x], ringkm_from_centers('{{0},{1},{2}}')) AS model
      FROM unnest('{0,0,1}'::int[]) x) fit;

-- NULLs
CREATE TEMP TABLE holes AS SELECT v::int[] FROM unnest(ARRAY['{1,1}', '{3,3}', '{NULL,2}', NULL]) v;
SELECT ringkm_cluster(v, 1) FROM holes;
SELECT oracle.show(model), (ringkm_info(model)).skipped
FROM (SELECT ringkm_cluster(v, 1, ringkm_options(invalid => 'skip')) AS model FROM holes) fit;

-- Values whose squares overflow a float.
SELECT center::real[] FROM ringkm_centers(
    (SELECT ringkm_cluster(ARRAY[x], 3) FROM unnest('{-3e38,0,3e38}'::real[]) x)) ORDER BY 1;
SELECT center FROM ringkm_centers(
    (SELECT ringkm_cluster(ARRAY[x], 3) FROM unnest('{-1e100,0,1e100}'::float8[]) x)) ORDER BY 1;

-- One huge value must not erase the others.
SELECT center, cost FROM ringkm_centers(
    (SELECT ringkm_cluster(ARRAY[x], 3) FROM unnest('{1,2,101,102,1e30}'::float8[]) x)) ORDER BY 1;

-- Small differences far from the origin.
SELECT ringkm_assign(v, model), ringkm_distance(v, model)
FROM ringkm_from_centers('{{100000},{100001}}') model, CAST('{100000.25}' AS real[]) v;
SELECT center FROM ringkm_centers(
    (SELECT ringkm_cluster(ARRAY[1e9 + x], 2) FROM unnest('{1,2,101,102}'::float8[]) x)) ORDER BY 1;

-- A cost that a float cannot hold: 33554434.
SELECT (ringkm_info(ringkm_cluster(ARRAY[x], 1))).cost FROM unnest('{4096,-4096,1,-1}'::real[]) x;

-- Weights
SELECT oracle.show(ringkm_cluster(ARRAY[x], 1, NULL, w)) FROM (VALUES (0, 3), (4, 1)) t(x, w);

-- Under cosine, rows count by direction alone, and a mean of zero still leaves a unit center.
SELECT oracle.show(ringkm_cluster(v::int[], 1, '{"metric": "cosine"}')) FROM unnest(ARRAY['{100,0}', '{0,1}']) v;
SELECT round(oracle.distance(center, '{0,0}')::numeric, 9), round(cost::numeric, 9) FROM ringkm_centers(
    (SELECT ringkm_cluster(v::int[], 1, '{"metric": "cosine"}') FROM unnest(ARRAY['{1,0}', '{-1,0}']) v));
SELECT ringkm_distance('{1e-200,2e-200}', ringkm_from_centers('{{1,2}}', '{"metric": "cosine"}')) BETWEEN 0 AND 1e-12;

-- Under Pearson, rows of one shape are one row, and a flat row has none.
SELECT oracle.show(model), (ringkm_info(model)).skipped
FROM (SELECT ringkm_cluster(v::int[], 2, '{"metric": "pearson"}') AS model
      FROM unnest(ARRAY['{1,2,3}', '{2,4,6}', '{5,5,5}']) v) fit;
SELECT ringkm_distance(ARRAY[1e9 + 1, 1e9 + 2, 1e9 + 3]::float8[], model) BETWEEN 0 AND 1e-12,
       ringkm_assign('{0.1,0.1,0.1}', model) IS NULL,
       ringkm_assign('{0.1,0.1,0.1}'::real[], model) IS NULL
FROM ringkm_from_centers('{{1,2,3}}', '{"metric": "pearson"}') model;

-- A constant column changes nothing under standardize.
SELECT bool_and(with_constant = without) FROM (
    SELECT ringkm_label(v[1:3] || 0.1::float8, 3, '{"standardize": true}') OVER () AS with_constant,
           ringkm_label(v[1:3], 3, '{"standardize": true}') OVER () AS without
    FROM oracle.blobs) labels;

-- Both lengths are named.
SELECT ringkm_cluster(v::int[], 1) FROM unnest(ARRAY['{1,2}', '{1}']) v;

-- EXPLAIN runs no fit: each of these would fail.
SELECT oracle.error('EXPLAIN ' || query) AS explained, left(oracle.error(query), 5) AS run FROM (VALUES
    ($$SELECT ringkm_cluster('{NaN}', 1)$$),
    ($$SELECT ringkm_refine('{NaN}', ringkm_from_centers('{{1}}'))$$),
    ($$SELECT ringkm_score('{NaN}', ringkm_from_centers('{{1}}'))$$),
    ($$SELECT ringkm_label('{NaN}', 1) OVER ()$$),
    ($$SELECT * FROM ringkm_cluster_rows('SELECT 1, ARRAY[real ''NaN'']', 1)$$),
    ($$SELECT * FROM ringkm_assign_rows('SELECT 1, ARRAY[real ''NaN'']', ringkm_from_centers('{{1}}'))$$)) t(query);

-- A refresh fits the same model again, and so rewrites no row.
CREATE MATERIALIZED VIEW fitted AS SELECT 1 AS id, ringkm_cluster(v, 7) AS model FROM oracle.cloud;
CREATE MATERIALIZED VIEW fitted_centers AS SELECT c.* FROM fitted, ringkm_centers(model) c;
CREATE UNIQUE INDEX ON fitted (id);
CREATE UNIQUE INDEX ON fitted_centers (cluster);
CREATE TEMP VIEW versions AS SELECT ctid::text AS place, xmin::text AS version FROM fitted UNION ALL SELECT ctid::text, xmin::text FROM fitted_centers;
CREATE TEMP TABLE versions_before AS TABLE versions;
REFRESH MATERIALIZED VIEW CONCURRENTLY fitted;
REFRESH MATERIALIZED VIEW CONCURRENTLY fitted_centers;
SELECT count(*) FROM (TABLE versions INTERSECT ALL TABLE versions_before) unchanged;
DROP VIEW versions;
DROP MATERIALIZED VIEW fitted_centers, fitted;
