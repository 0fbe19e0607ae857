\pset null '(null)'

-- ringkm_from_centers takes any array of numbers, and keeps its order.
SELECT * FROM ringkm_centers(ringkm_from_centers('{{3,4},{0,0},{-1.5,1e100}}'));
SELECT ringkm_from_centers(ARRAY[[1, 2]]) = ringkm_from_centers('{{1,2}}') AS integers,
       ringkm_from_centers(ARRAY[[0.1, 2]]) = ringkm_from_centers('{{0.1,2}}') AS numerics,
       ringkm_from_centers('{{0.5,2}}'::real[]) = ringkm_from_centers('{{0.5,2}}') AS reals,
       ringkm_from_centers('[0:0][5:6]={{1,2}}') = ringkm_from_centers('{{1,2}}') AS bounds,
       ringkm_from_centers('{{1}}', NULL, NULL) = ringkm_from_centers('{{1}}') AS defaults,
       ringkm_from_centers(NULL) AS no_centers;

-- Centers come in already transformed and scaled.
SELECT center FROM ringkm_centers(
    ringkm_from_centers('{{0.6,0.8}}', ringkm_options(transform => 'sqrt', unit_length => true)));

-- Under cosine and Pearson, k-means centers are normalized; threshold centers are not.
SELECT metric, threshold, center::numeric(9, 6)[]
FROM unnest('{cosine,pearson}'::text[]) metric, unnest('{NULL,0.3}'::float8[]) threshold,
     ringkm_centers(ringkm_from_centers('{{0,3,4,0}}', ringkm_options(metric => metric), threshold))
ORDER BY 1, 2;
SELECT center::numeric(9, 6)[]
FROM ringkm_centers(ringkm_from_centers('{{3e-200,4e-200},{3e99,4e99}}', '{"metric": "cosine"}'));

-- The caller's array stays as it was.
SELECT ringkm_from_centers(a, '{"metric": "cosine"}') IS NOT NULL AS built, a
FROM (SELECT '{{3,4}}'::float8[] OFFSET 0) t (a);

SELECT ringkm_from_centers('{}');
SELECT ringkm_from_centers('{1,2}');
SELECT ringkm_from_centers('{{{1}}}');
SELECT ringkm_from_centers('{{1,NULL}}');
SELECT ringkm_from_centers('{{1,2},{NaN,4}}');
SELECT ringkm_from_centers('{{1,-Infinity}}');
SELECT ringkm_from_centers('{{1.1e100}}');
SELECT ringkm_from_centers(array_fill(1, '{1,65536}'));
SELECT ringkm_from_centers('{{1,2},{0,0}}', '{"metric": "cosine"}');
SELECT ringkm_from_centers('{{0.1,0.1,0.1}}', threshold => 0.3);
SELECT ringkm_from_centers('{{1,2}}', '{"standardize": true}');
SELECT ringkm_from_centers('{{1,2}}', threshold => 0);
SELECT ringkm_from_centers('{{1,2}}', threshold => 'NaN');
SELECT ringkm_from_centers('{{1,2}}', threshold => 'Infinity');

CREATE TEMP TABLE fitted AS SELECT '{
    "format": 1, "method": "kmeans", "metric": "euclidean", "clusters": 3, "dims": 3, "rows": 9,
    "skipped": 1, "cost": 7, "iterations": 4, "converged": true, "options": {"max_k": 3},
    "trials": [{"k": 1, "cost": 90, "silhouette": null}, {"k": 3, "cost": 7, "silhouette": 0.75}],
    "centers": [
        {"cluster": 1, "size": 4, "weight": 8, "cost": 4, "radius": 1.5, "center": [1, 2, 3]},
        {"cluster": 2, "size": 3, "weight": 6, "cost": 2, "radius": 1, "center": [0, 5, 0]},
        {"cluster": 7, "size": 2, "weight": 4, "cost": 1, "radius": 0.5, "center": [0, 0, 9]}]
    }'::ringkm_model AS model;

-- ringkm_centers and ringkm_info
SELECT c.* FROM fitted, ringkm_centers(model) c;
SELECT ringkm_centers(model) FROM fitted LIMIT 1;
SELECT count(*) FROM ringkm_centers(NULL);
\x on
\pset format unaligned
SELECT i.* FROM fitted, ringkm_info(model) i;
SELECT * FROM ringkm_info(ringkm_from_centers('{{1,2,4}}', threshold => 0.3));
\pset format aligned
\x off
SELECT ringkm_info(NULL);

-- ringkm_keep
SELECT c.* FROM fitted, ringkm_centers(ringkm_keep(model, '{7,2,7}')) c;
SELECT clusters, rows, skipped, cost FROM fitted, ringkm_info(ringkm_keep(model, '{7,2}'));
SELECT ringkm_keep(model, '{1,2,7}') = model AS everything,
       ringkm_keep(ringkm_keep(model, '{2,7}'), '{7}') = ringkm_keep(model, '{7}') AS twice,
       ringkm_keep(model, NULL) AS no_list
FROM fitted;
SELECT ringkm_keep(model, '{1,3}') FROM fitted;
SELECT ringkm_keep(model, '{}') FROM fitted;
SELECT ringkm_keep(model, '{1,NULL}') FROM fitted;
