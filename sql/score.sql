-- The aggregate ringkm_score.
\pset format unaligned

-- Against the definitions, for a model whose centers are its rows' means.
CREATE TEMP TABLE fit AS SELECT ringkm_cluster(v, 5, '{"tolerance": 0}') AS model FROM oracle.cloud;
CREATE TEMP TABLE centers AS SELECT c.* FROM fit, ringkm_centers(model) c;
CREATE TEMP TABLE members AS
SELECT n.*, (SELECT min(oracle.distance(v, center)) FROM centers c WHERE c.cluster <> n.cluster) AS runner_up
FROM fit, oracle.cloud, oracle.nearest(v, model) n;

WITH spreads AS (SELECT cluster, center, avg(distance) AS spread FROM members JOIN centers USING (cluster) GROUP BY 1, 2),
     worst AS (SELECT max((a.spread + b.spread) / oracle.distance(a.center, b.center)) AS ratio
               FROM spreads a JOIN spreads b ON a.cluster <> b.cluster GROUP BY a.cluster),
     total AS (SELECT sum(squares) AS squares
               FROM (SELECT var_pop(x) * count(*) AS squares FROM oracle.cloud, unnest(v) WITH ORDINALITY u(x, i) GROUP BY i) columns),
     plain AS (SELECT sum(distance ^ 2) AS cost, avg(1 - distance / runner_up) AS silhouette FROM members),
     scored AS (SELECT (ringkm_score(v, model)).* FROM oracle.cloud, fit)
SELECT rows, unassigned, abs(s.cost / p.cost - 1) < 1e-9 AS cost,
       abs(davies_bouldin / (SELECT avg(ratio) FROM worst) - 1) < 1e-9 AS davies_bouldin,
       abs(calinski_harabasz / ((squares - p.cost) / (5 - 1) / (p.cost / (400 - 5))) - 1) < 1e-9 AS calinski_harabasz,
       abs(s.silhouette / p.silhouette - 1) < 1e-9 AS silhouette
FROM scored s, plain p, total;

-- On the rows it was fitted on, the cost is the model's.
SELECT metric, abs((ringkm_score(v, model)).cost / (ringkm_info(model)).cost - 1) < 1e-12 AS same_cost
FROM oracle.cloud, (SELECT metric, ringkm_cluster(v, 5, ringkm_options(metric => metric)) AS model
                    FROM oracle.cloud, unnest('{euclidean,cosine,pearson}'::text[]) metric GROUP BY metric) fits
GROUP BY metric, model ORDER BY metric;

-- What is not defined is NULL: with one cluster, with no usable row, and with no row.
SELECT (ringkm_score(ARRAY[x], ringkm_from_centers('{{0}}'))).* FROM unnest('{-1,1}'::int[]) x;
SELECT (ringkm_score(NULL::real[], ringkm_from_centers('{{0}}'))).*;
SELECT (ringkm_score(v, model)).* FROM oracle.cloud, fit WHERE false;

-- Rows beyond a threshold are unassigned.
SELECT (score).rows, (score).unassigned, (score).cost
FROM (SELECT ringkm_score(ARRAY[x], ringkm_from_centers('{{0},{10}}', '{"metric": "euclidean"}', 2)) AS score
      FROM unnest('{1,2,5,9,10}'::int[]) x) scored;
