-- What ringkm_extend and ringkm_refine keep of a threshold model. threshold.sql checks the centers.
\pset format unaligned
\pset tuples_only on

CREATE TEMP TABLE fit AS
SELECT ringkm_incremental(v, 2, '{"metric": "euclidean", "row_order": "input", "dim_names": ["x"]}') AS model
FROM (VALUES ('{0}'::int[]), ('{1}'), ('{10}'), (NULL), ('{20}')) t(v);
CREATE TEMP TABLE more (v) AS VALUES ('{2}'::int[]), (NULL), ('{30}'), (NULL), ('{31}');

-- Center 0.5 gains a row and stays. Counts and costs add up: 7 rows, 3 skipped, 0.5 + 2.25 + 0.5.
SELECT oracle.show(model), rows, skipped, cost, options -> 'dim_names'
FROM (SELECT ringkm_extend(v, model) AS model FROM more, fit) extended, ringkm_info(model);

-- New clusters are numbered after the last old one, whatever the gaps.
SELECT ARRAY(SELECT cluster FROM ringkm_centers(model))
FROM (SELECT ringkm_extend(v, ringkm_keep(model, '{1,3}')) AS model FROM more, fit) extended;

-- An old cluster with no rows stays.
SELECT oracle.show(ringkm_extend(v, ringkm_from_centers('{{100},{3}}', '{"metric": "euclidean"}', 2))) FROM more;

-- No usable row gives the model back; no row, or no model, gives NULL.
SELECT ringkm_extend(v, model) = model FROM more, fit WHERE v IS NULL GROUP BY model;
SELECT ringkm_extend(v, model) IS NULL FROM more, fit WHERE false;
SELECT ringkm_extend(v, NULL) IS NULL FROM more;

-- A standardized model keeps its deviations.
SELECT (SELECT ringkm_extend(v, model) FROM more)::jsonb -> 'deviations'
FROM (SELECT ringkm_incremental(ARRAY[x], 1, '{"metric": "euclidean", "standardize": true}') AS model
      FROM unnest('{0,6}'::int[]) x) standardized;

SELECT ringkm_extend(v, ringkm_from_centers('{{1}}')) FROM more;
SELECT ringkm_extend('{1,2}', model) FROM fit;
SELECT ringkm_extend(v, ringkm_keep(model, ARRAY[1 + v[1] % 2])) FROM more, fit WHERE v IS NOT NULL;

-- Options are the model's unless given anew, and its space cannot change.
SELECT (ringkm_info(ringkm_extend(v, model, '{"method": "rounds", "round_size": 1, "seed": 4}'))).options
FROM more, fit;
SELECT ringkm_extend(v, model, (ringkm_info(model)).options) = ringkm_extend(v, model) FROM more, fit;
SELECT call, options, oracle.error(format('SELECT %s(v, model, %L) FROM more, fit', call, options))
FROM unnest('{ringkm_extend,ringkm_refine}'::text[]) call,
     unnest(ARRAY['{"metric": "euclidean"}', '{"metric": "cosine"}', '{"transform": "sqrt"}',
                  '{"invalid": "skip"}', '{"dim_names": ["a", "b"]}', '{"absorb_below": 1}',
                  '{"max_iter": 0}', '{"max_iter": 3}', '{"restarts": 2}']) options;

-- ringkm_refine only recounts.
SELECT oracle.show(ringkm_refine(v, model)) FROM more, fit;

-- min_size
SELECT min_size, ARRAY(SELECT cluster FROM ringkm_centers(model, min_size))
FROM fit, generate_series(0, 3) min_size;

-- ringkm_info fetches only the parts of a stored model that it shows.
CREATE TEMP TABLE stored AS
SELECT ringkm_cluster(oracle.noise(id, 600), 2, ringkm_options(max_k => 4, standardize => true,
           dim_names => ARRAY(SELECT 'mz' || i FROM generate_series(1, 600) i))) AS model
FROM generate_series(1, 20) id;
SELECT pg_column_size(model) > 8192, options = model::jsonb -> 'options', trials = model::jsonb -> 'trials'
FROM stored, ringkm_info(model);
