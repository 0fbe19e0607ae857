\pset format unaligned
\pset tuples_only on

-- Models of one letter are equal. Those of "e" and "f" are toasted.
CREATE TEMP TABLE models (letter text, model ringkm_model);
INSERT INTO models VALUES
    ('a', ringkm_from_centers('{{0,1}}')),
    ('a', ringkm_from_centers('{{-0,1}}', '{"metric": "EUCLIDEAN", "seed": 0}')),
    ('b', ringkm_from_centers('{{0,1}}', '{"seed": 1}')),
    ('c', ringkm_from_centers('{{0,1}}', '{"dim_names": ["x", "y"]}')),
    ('d', ringkm_from_centers('{{0,1.0000000000000002}}')),
    ('e', ringkm_from_centers(ARRAY[array_fill(1, '{5000}') || 1])),
    ('e', ringkm_from_centers(ARRAY[array_fill(1, '{5000}') || 1])),
    ('f', ringkm_from_centers(ARRAY[array_fill(1, '{5000}') || 2]));

-- A user may ask for compression.
ALTER TABLE models ALTER model SET STORAGE extended;
INSERT INTO models VALUES ('f', ringkm_from_centers(ARRAY[array_fill(1, '{5000}') || 2]));
SELECT pg_column_compression(model) IS NOT NULL FROM models WHERE letter = 'f';

SELECT bool_and((x.model = y.model) = (x.letter = y.letter)),
       bool_and((x.model <> y.model) = (x.letter <> y.letter)),
       bool_and((x.model < y.model) = (side < 0) AND (x.model <= y.model) = (side <= 0)),
       bool_and((x.model > y.model) = (side > 0) AND (x.model >= y.model) = (side >= 0)),
       bool_and(sign(side) = -sign(ringkm_model_cmp(y.model, x.model))),
       bool_and(ringkm_model_hash(x.model) = ringkm_model_hash(y.model))
           FILTER (WHERE x.letter = y.letter)
FROM models x, models y, ringkm_model_cmp(x.model, y.model) side;

\set groups 'SELECT string_agg(letter, '''') FROM models GROUP BY model'
SET enable_sort = off;
EXPLAIN (COSTS OFF) :groups;
SELECT * FROM (:groups) g ORDER BY 1;
RESET enable_sort;
SET enable_hashagg = off;
SELECT * FROM (:groups) g ORDER BY 1;
RESET enable_hashagg;
SELECT count(DISTINCT model) FROM models;

SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'ringkm_model_ops';

-- A concurrent refresh leaves an unchanged model's row alone.
CREATE MATERIALIZED VIEW model_view AS SELECT 1 AS id, ringkm_from_centers('{{0,1}}') AS model;
CREATE UNIQUE INDEX ON model_view (id);
SELECT xmin AS created FROM model_view \gset
REFRESH MATERIALIZED VIEW CONCURRENTLY model_view;
SELECT xmin = :'created' FROM model_view;
DROP MATERIALIZED VIEW model_view;
