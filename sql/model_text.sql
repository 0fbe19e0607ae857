\pset format unaligned
\pset tuples_only on

CREATE TEMP TABLE models (name text, model ringkm_model);
INSERT INTO models VALUES
    ('plain', ringkm_from_centers('{{1,-0},{0.1,-1e100},{5e-324,0.30000000000000004}}')),
    ('sparse', ringkm_from_centers(
        ARRAY[array_fill(0, '{29}') || 7, array_fill(0, '{30}'), array_fill(1, '{30}')],
        '{"metric": "euclidean", "method": "rounds"}', 2.5)),
    ('full', '{"centers": [{"center": {"values": [4, 0], "indices": [1, 2]}, "radius": 1,
                            "cost": 2, "weight": 2.5, "size": 2.0, "cluster": 3}],
               "trials": [{"silhouette": null, "cost": 2, "k": 1},
                          {"k": 2, "cost": 0, "silhouette": -0.25}],
               "deviations": [0.5, 1], "threshold": null,
               "options": {"standardize": true, "dim_names": ["a\"b", "c\\d\n"], "max_k": 2},
               "converged": true, "iterations": 1e1, "cost": 2, "skipped": 1, "rows": 2, "dims": 2,
               "clusters": 1, "metric": "Euclidean", "method": "kmeans", "format": 1}');

-- The text does not depend on this setting.
SET extra_float_digits = -5;
SELECT model FROM models;

-- Round trips, with awkward digits and many lines
INSERT INTO models
SELECT 'digits', ringkm_from_centers(array_agg(center))
FROM (SELECT array_agg(sin(i * j) * 10::float8 ^ (j % 400 - 300) * (j % i = 0)::int) AS center
      FROM generate_series(1, 20) i, generate_series(1, 500) j GROUP BY i) centers;
SELECT name, model::text::ringkm_model = model, model::json::ringkm_model = model,
       model::jsonb::ringkm_model = model, model::json::text = model::text,
       (SELECT max(length(line)) <= 100 FROM string_to_table(model::text, E'\n') line)
FROM models;
RESET extra_float_digits;

-- The casts apply on assignment, and to_jsonb embeds a model as an object.
CREATE TEMP TABLE as_json (j json, b jsonb);
INSERT INTO as_json SELECT model, model FROM models WHERE name = 'plain';
INSERT INTO models SELECT 'from json', j FROM as_json;
INSERT INTO models SELECT 'from jsonb', b FROM as_json;
SELECT name FROM models WHERE model = (SELECT model FROM models WHERE name = 'plain');
SELECT to_jsonb(m) #> '{model,centers,0,center}' FROM models m WHERE name = 'full';

-- Sparse centers stay sparse: dense, these would take 10 GB.
SELECT pg_column_size(model) < 2e6, length(model::text) < 4e6, model::text::ringkm_model = model
FROM (SELECT json_build_object(
          'format', 1, 'method', 'sequential', 'metric', 'pearson', 'clusters', count(*),
          'dims', 65535, 'rows', count(*), 'skipped', 0, 'cost', 0, 'iterations', 0,
          'converged', true, 'threshold', 0.3, 'options', NULL,
          'centers', json_agg(json_build_object(
              'cluster', i, 'size', 1, 'weight', 1, 'cost', 0, 'radius', 0,
              'center', json_build_object('indices', ARRAY[i, 65535], 'values', ARRAY[i, 1]))
              ORDER BY i))::ringkm_model AS model
      FROM generate_series(1, 20000) i) large;

-- Bad text
CREATE FUNCTION pg_temp.fault(model text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM model::ringkm_model;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN format('%s %s: %s', SQLSTATE, SQLERRM, detail);
END $$;

SELECT pg_temp.fault(model)
FROM unnest(ARRAY['', '[]', '{}', '{"format": 3, "novelty": 1}', '{"format": 1,}', '{"format" 1}',
                  '{"format": 1 "dims": 1}', '{"format": 1, "format": 1}', '{"cost": NaN}',
                  '{"options": {"seed": 1, "seed": 2}}', '{"centers": [,]}',
                  '{"deviations": [1,]}', '{"deviations": [' || repeat('1,', 65535) || '1]}',
                  '{"' || repeat('k', 1000) || '": 1}',
                  '{"centers": ' || repeat('[', 1000000),
                  '{"options": {"dim_names": ' || repeat('[', 1000000)]) model;
SELECT pg_temp.fault(model || ' 1') FROM (SELECT model::text FROM models WHERE name = 'plain') m;

-- Every proper prefix of a model is refused.
SELECT DISTINCT left(pg_temp.fault(left(model::text, n)), 5)
FROM models, generate_series(0, length(model::text) - 1) n WHERE name = 'full';

-- One value changed in a valid model
CREATE FUNCTION pg_temp.edit(model ringkm_model, path text[], value jsonb) RETURNS text
RETURN pg_temp.fault(jsonb_set(model::jsonb, path, value)::text);

SELECT path, value, pg_temp.edit(model, path::text[], value::jsonb)
FROM models, (VALUES
    ('{colour}', '1'), ('{method}', '"rounds"'), ('{metric}', '"cosine"'), ('{metric}', '1'),
    ('{clusters}', '2'), ('{dims}', '3'), ('{dims}', '1.5'), ('{rows}', '1'), ('{rows}', '1e18'),
    ('{skipped}', '-1'), ('{cost}', '-1'), ('{cost}', 'null'), ('{converged}', '1'),
    ('{threshold}', '0'), ('{threshold}', '1'), ('{options,restarts}', '0'),
    ('{options,dim_names}', '["a"]'), ('{options,standardize}', 'false'),
    ('{deviations}', 'null'), ('{deviations}', '[1]'), ('{deviations,1}', '0'),
    ('{trials,0,k}', '0'), ('{trials,0,cost}', '-1'), ('{trials,0,silhouette}', '1.5'),
    ('{trials,0}', '{"k": 1}'), ('{centers}', '[]'), ('{centers,0}', '[4, 0]'),
    ('{centers,0,cluster}', '0'), ('{centers,0,weight}', '-1'), ('{centers,0,cost}', '-1'),
    ('{centers,0,radius}', '-1'), ('{centers,0,center}', '4'), ('{centers,0,center}', '[4]'),
    ('{centers,0,center}', '[4, null]'), ('{centers,0,center}', '[4, 1.1e100]'),
    ('{centers,0,center}', '[4, 1e400]'), ('{centers,0,center}', '{"indices": [1]}'),
    ('{centers,0,center}', '{"indices": [1], "values": []}'),
    ('{centers,0,center}', '{"indices": [0], "values": [1]}'),
    ('{centers,0,center}', '{"indices": [3], "values": [1]}'),
    ('{centers,0,center}', '{"indices": [2, 1], "values": [1, 1]}'),
    ('{centers,0,center}', '{"indices": [1, 2, 2], "values": [1, 1, 1]}'),
    ('{centers,0,center}', '{"indices": [], "values": []}')) AS edits (path, value)
WHERE name = 'full';

SELECT pg_temp.edit(model, '{centers,1,cluster}', '1') FROM models WHERE name = 'plain';
SELECT pg_temp.edit(model, '{dims}', '65536'), pg_temp.edit(model, '{dims}', '0')
FROM (SELECT ringkm_keep(model, '{1}') FROM models WHERE name = 'sparse') m (model);
SELECT pg_temp.fault((model::jsonb || '{"clusters": 0, "centers": []}')::text),
       pg_temp.edit(model, '{trials}', '[{"k": 1, "cost": 0, "silhouette": 0}]')
FROM models WHERE name = 'sparse';

-- What each metric demands of a center
SELECT metric, threshold, center,
       pg_temp.edit(ringkm_from_centers('{{1,2,4}}', ringkm_options(metric => metric), threshold),
                    '{centers,0,center}', center)
FROM unnest('{cosine,pearson}'::text[]) metric, unnest('{NULL,0.3}'::float8[]) threshold,
     unnest('{"[0,0,0]","[0,1,0]","[2,2,2]"}'::jsonb[]) center
ORDER BY 1, 2, 3;
