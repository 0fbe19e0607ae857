-- ringkm_step and ringkm_combine on one server. test/server/test_shards.py has real shards.
\pset format unaligned
\pset tuples_only on

-- Sizes, costs and radii are of the rows as they arrived; the centers have moved to their means.
CREATE TABLE points (part int, v float8[]);
INSERT INTO points VALUES (1, '{0,0}'), (2, '{2,0}'), (1, '{10,1}'), (2, '{10,5}'), (2, NULL);
CREATE TABLE start AS SELECT ringkm_from_centers('{{0,0},{10,0}}') AS model;
CREATE TABLE stepped AS SELECT ringkm_step(v, model) AS model FROM points, start;
SELECT c.* FROM stepped, ringkm_centers(model) c;
SELECT rows, skipped, cost, iterations, converged FROM stepped, ringkm_info(model);
SELECT cost, converged FROM ringkm_info((SELECT ringkm_step(v, model) FROM points, stepped));

-- Combined steps are the step over all rows, in any order and grouping, and through any form.
CREATE TABLE parts AS SELECT part, ringkm_step(v, model) AS model FROM points, start GROUP BY part;
SELECT ringkm_combine(model ORDER BY part) = (TABLE stepped),
       ringkm_combine(model ORDER BY part DESC) = (TABLE stepped),
       ringkm_combine(model::text::ringkm_model) = (TABLE stepped),
       ringkm_combine(model::jsonb::ringkm_model) = (TABLE stepped) FROM parts;
SELECT ringkm_combine(model) = (TABLE stepped)
FROM (SELECT ringkm_combine(model) AS model FROM parts UNION ALL SELECT NULL) nested;
SELECT max(length(line)) <= 100 FROM stepped, string_to_table(model::text, E'\n') line;
SELECT model::jsonb ? 'totals', ringkm_keep(model, '{1,2}')::jsonb ? 'totals' FROM stepped;

-- Sums are exact: 1e30 on one shard erases nothing on another.
SELECT center FROM ringkm_centers((
    SELECT ringkm_combine(step) FROM (
        SELECT ringkm_step(ARRAY[x], ringkm_from_centers('{{0}}')) AS step
        FROM unnest('{1e30,1,-1e30,2}'::float8[]) x GROUP BY x) s));

-- Empty clusters take the farthest distinct rows, as in ringkm_refine; one that finds none stays.
CREATE TABLE far AS SELECT ringkm_from_centers('{{100,100},{1,0},{200,200},{300,300}}') AS model;
SELECT cluster, size, center FROM ringkm_centers((SELECT ringkm_step(v, model) FROM points, far));
SELECT cluster, size, center FROM ringkm_centers((
    SELECT ringkm_step(v, model) FROM (VALUES ('{1,0}'::real[]), ('{4,0}'), ('{4,0}')) t (v), far));

-- Every type of vector.
CREATE DOMAIN pair AS real[];
CREATE DOMAIN amount AS integer;
SELECT DISTINCT unnest(ARRAY[
    ringkm_step(v::smallint[], model), ringkm_step(v::int[], model), ringkm_step(v::bigint[], model),
    ringkm_step(v::real[], model), ringkm_step(v::numeric[], model), ringkm_step(v::pair, model),
    ringkm_step(v::amount[], model),
    ringkm_step(CASE WHEN v IS NOT NULL THEN ROW(v[1], v[2]) END, model),
    ringkm_step(ringkm_vector(CASE WHEN v IS NOT NULL THEN ROW(v[1], v[2]) END), model)])
    = (TABLE stepped)
FROM points, start;
SELECT rows FROM ringkm_info((SELECT ringkm_step('{1,2}', model) FROM start));
SELECT ringkm_vector('{0.1,2}'::real[]), ringkm_vector(ROW(1, NULL::int)), '{1,2}'::ringkm_vector;

-- As a window function it gives the running step.
SELECT (ringkm_info(ringkm_step(v, model) OVER (ORDER BY v))).rows FROM points, start;

-- A threshold model is only recounted.
CREATE TABLE near AS
  SELECT ringkm_from_centers('{{0,0},{10,0}}', '{"metric": "euclidean"}', 3) AS model;
SELECT c.* FROM ringkm_centers((SELECT ringkm_step(v, model) FROM points, near)) c;

-- No rows, no usable rows, and no model.
SELECT ringkm_step(v, model) IS NULL FROM points, start WHERE false;
SELECT rows, skipped FROM ringkm_info((SELECT ringkm_step(NULL::real[], model) FROM points, start));
SELECT ringkm_step(v, NULL) IS NULL, ringkm_combine(NULL) IS NULL FROM points;
SELECT rows, skipped FROM ringkm_info((
    SELECT ringkm_step(v, ringkm_from_centers('{{1,0}}', '{"metric": "cosine"}')) FROM points));
SELECT rows, skipped FROM ringkm_info((
    SELECT ringkm_step(v, ringkm_from_centers('{{1}}', '{"invalid": "skip"}'))
    FROM (VALUES ('{NaN}'::real[]), ('{}'), ('{NULL}'), ('{3}')) t (v)));

-- Errors.
SELECT ringkm_step('{1,NaN}'::real[], model) FROM start;
SELECT ringkm_step('{1,2,3}'::real[], model) FROM start;
SELECT ringkm_step('x'::text, model) FROM start;
SELECT ringkm_step(v, model) FROM points, (TABLE start UNION ALL TABLE far) models;
SELECT ringkm_step(v, CASE part WHEN 2 THEN model END) FROM points, start;
SELECT ringkm_combine(model) FROM start;
SELECT ringkm_combine(model)
FROM (TABLE stepped UNION ALL SELECT ringkm_step(v, model) FROM points, far) steps;
SELECT ringkm_combine(jsonb_set(model::jsonb, '{totals}', '["AAAA"]')::ringkm_model) FROM stepped;
SELECT ringkm_combine((model::jsonb #- '{totals,-1}')::ringkm_model) FROM stepped;
\set VERBOSITY terse
SELECT jsonb_set(model::jsonb, '{totals}', '["?"]')::ringkm_model FROM stepped;
SELECT ringkm_pass(v) FROM points;

DROP TABLE points, start, stepped, parts, far, near;
DROP DOMAIN pair, amount;
