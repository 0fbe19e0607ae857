-- pgvector's types. Without that extension, the test ends here and matches pgvector_1.out.
SELECT NOT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector') AS absent \gset
\if :absent
\quit
\endif
\pset format unaligned
\pset tuples_only on

CREATE SCHEMA elsewhere;
CREATE EXTENSION vector SCHEMA elsewhere;
CREATE DOMAIN pg_temp.embedding AS elsewhere.vector(6);

-- Half of the elements are zero, and all fit a half exactly.
CREATE TEMP TABLE typed AS
SELECT true AS pad, v, v::elsewhere.vector AS dense, v::elsewhere.halfvec AS half,
       v::elsewhere.vector::elsewhere.sparsevec AS sparse
FROM (SELECT ARRAY(SELECT CASE WHEN x::int % 2 = 0 THEN 0 ELSE (x - 50) / 8 END FROM unnest(oracle.noise(i, dims)) x)::real[]
      FROM unnest('{6,3000}'::int[]) dims, generate_series(1, 30) i) t(v);

SELECT cardinality(v), ringkm_cluster(v, 4) = ALL (ARRAY[ringkm_cluster(dense, 4), ringkm_cluster(half, 4), ringkm_cluster(sparse, 4)])
FROM typed GROUP BY 1 ORDER BY 1;
SELECT bool_and(ringkm_distance(v, model) = ALL (ARRAY[ringkm_distance(dense, model), ringkm_distance(half, model),
                                                       ringkm_distance(sparse, model), ringkm_distance(dense::pg_temp.embedding, model)]))
FROM typed, ringkm_from_centers('{{1,2,3,4,5,6}}') model WHERE cardinality(v) = 6;

-- The largest, smallest and subnormal halves, against pgvector's own conversion.
SELECT (ringkm_centers(ringkm_cluster(half, 1))).center = half::real[]::float8[]
FROM CAST('[65504,-65504,6.1e-5,6e-8,-3e-6,0.1,-0]' AS elsewhere.halfvec) half GROUP BY half::real[];

SELECT oracle.show(ringkm_cluster('{}/3'::elsewhere.sparsevec, 1));
SELECT ringkm_cluster('{1:1}/1000000000'::elsewhere.sparsevec, 1);
SELECT ringkm_assign('[1,2]'::elsewhere.vector, ringkm_from_centers('{{1}}'));
SELECT oracle.error($$SELECT ringkm_cluster(ARRAY['[1]'::elsewhere.vector], 1)$$);

DROP TABLE typed;
DROP DOMAIN pg_temp.embedding;
DROP EXTENSION vector;
DROP SCHEMA elsewhere;
