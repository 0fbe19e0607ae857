-- k, the model and the options: their ranges, and that they are constant within a group.
\pset format unaligned
\pset tuples_only on

SELECT ringkm_cluster('{1}', 0);
SELECT ringkm_cluster(NULL::real[], -1);
SELECT ringkm_cluster('{1}', NULL);
SELECT ringkm_cluster('{1}', 3, '{"max_k": 2}');
SELECT ringkm_cluster('{1,2}', 1, '{"unit_length": true, "split_at": 2}');
SELECT ringkm_cluster('{1,2}', 1, '{"dim_names": ["a"]}');
SELECT ringkm_refine('{1,2}', ringkm_from_centers('{{1,2}}'), '{"dim_names": ["a"]}');
SELECT (ringkm_info(ringkm_cluster('{1,2}', 1, '{"dim_names": ["a", "b"]}'))).options -> 'dim_names';

-- A NULL model gives NULL.
SELECT ringkm_refine(v, NULL) IS NULL, ringkm_score(v, NULL) IS NULL FROM oracle.blobs;

-- Two rows with each of two values of every argument. The large ones lie in the TOAST table.
CREATE TEMP TABLE calls (g int, v float8[], k int, options jsonb, large_options jsonb, model ringkm_model, large_model ringkm_model);
ALTER TABLE calls ALTER large_options SET STORAGE external;
INSERT INTO calls
SELECT g, oracle.noise(10 * g + i, 500), g, ringkm_options(max_iter => g),
       ringkm_options(dim_names => array_fill('element of group ' || g, '{500}')),
       ringkm_from_centers(ARRAY[[g]]), ringkm_from_centers(ARRAY[oracle.noise(g, 500)])
FROM generate_series(1, 2) g, generate_series(1, 2) i ORDER BY g, i;

SELECT ringkm_cluster(v, k) FROM calls;
SELECT oracle.error(format('SELECT %s FROM calls', call)) AS together,
       oracle.error(format('SELECT %s FROM calls GROUP BY g', call)) AS apart
FROM (VALUES ('ringkm_cluster(v, k)'),
             ('ringkm_cluster(v, nullif(k, 2))'),
             ('ringkm_cluster(NULL::real[], k)'),
             ('ringkm_cluster(v, 1, options)'),
             ('ringkm_cluster(v, 1, large_options)'),
             ('ringkm_cluster(v, 1, CASE g WHEN 1 THEN options END)'),
             ('ringkm_cluster(v, 1, CASE g WHEN 2 THEN options END)'),
             ('ringkm_refine(v[1:1], model)'),
             ('ringkm_refine(v, large_model)'),
             ('ringkm_refine(v[1:1], CASE g WHEN 1 THEN model END)'),
             ('ringkm_refine(v[1:1], CASE g WHEN 2 THEN model END)'),
             ('ringkm_refine(v, (SELECT large_model FROM calls LIMIT 1), options)'),
             ('ringkm_score(v, large_model)')) t(call);
SELECT oracle.error(format('SELECT %s OVER () FROM calls', call)) AS together,
       oracle.error(format('SELECT %s OVER (PARTITION BY g) FROM calls', call)) AS apart
FROM (VALUES ('ringkm_label(v, k)'), ('ringkm_label(v, 1, options)'), ('ringkm_label(v, 1, large_options)')) t(call);

-- Each group gets its own arguments, and so does each scan with a new parameter.
SELECT g, (ringkm_info(ringkm_cluster(v, k))).clusters,
       (ringkm_info(ringkm_cluster(v, 1, options))).options -> 'max_iter',
       (ringkm_info(ringkm_cluster(v, 1, large_options))).options -> 'dim_names' -> 0,
       oracle.show(ringkm_refine(v[1:1], model, '{"max_iter": 0}'))
FROM calls GROUP BY g ORDER BY g;
SELECT k, (SELECT (ringkm_info(ringkm_cluster(v, k))).clusters FROM oracle.cloud) FROM generate_series(1, 3) k;
