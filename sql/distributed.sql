-- ringkm_cluster_distributed on one server. test/server/test_shards.py has real shards.
\pset format unaligned
\pset tuples_only on

CREATE TABLE "Odd ""table""; --" ("The v; --" real[], spectrum int[], note text);
\set odd '''"Odd ""table""; --"'''
SELECT ringkm_cluster_distributed(:odd, 'spectrum', 2) IS NULL;
INSERT INTO "Odd ""table""; --" VALUES
    ('{0,0}', NULL), ('{2,0}', NULL), ('{10,1}', NULL), ('{10,3}', NULL), ('{10,5}', NULL),
    (NULL, NULL);
SELECT ringkm_cluster_distributed(:odd, 'spectrum', 2) IS NULL;
SELECT * FROM ringkm_centers(ringkm_cluster_distributed(:odd, 'The v; --', 2));
SELECT rows, skipped, cost, converged
FROM ringkm_info(ringkm_cluster_distributed(:odd, '"The v; --"', 2));

-- Fewer distinct rows than k, and a name as it would be written in a query.
UPDATE "Odd ""table""; --" SET spectrum = ARRAY[coalesce("The v; --"[1], 0)];
SELECT cluster, size, center
FROM ringkm_centers(ringkm_cluster_distributed(:odd, 'Spectrum', 1000000000000));

-- Options.
SELECT rows, skipped, options->'dim_names' FROM ringkm_info(ringkm_cluster_distributed(
    :odd, 'The v; --', 2, ringkm_options(metric => 'cosine', dim_names => '{x,y}')));
SELECT clusters, jsonb_array_length(trials) FROM ringkm_info(ringkm_cluster_distributed(
    :odd, 'The v; --', 2, ringkm_options(max_k => 4, restarts => 2)));
SELECT ringkm_cluster_distributed(:odd, 'The v; --', 2, '{"standardize": true}')::jsonb->'deviations'
       = ringkm_cluster("The v; --", 2, '{"standardize": true}')::jsonb->'deviations'
FROM "Odd ""table""; --";

-- A view, in a materialized view, with the extension outside the path.
BEGIN;
CREATE VIEW pairs AS SELECT ARRAY[i % 2, 7] AS v FROM generate_series(1, 9) i;
CREATE SCHEMA "Else where";
ALTER EXTENSION ringkm SET SCHEMA "Else where";
CREATE MATERIALIZED VIEW fitted AS
  SELECT "Else where".ringkm_cluster_distributed('pairs', 'v', 2) AS model;
REFRESH MATERIALIZED VIEW fitted;
SELECT size, center FROM fitted, "Else where".ringkm_centers(model);
ROLLBACK;

-- Errors.
SELECT ringkm_cluster_distributed(NULL, 'v', 2);
SELECT ringkm_cluster_distributed(:odd, NULL, 2);
SELECT ringkm_cluster_distributed(:odd, 'spectrum', NULL);
SELECT ringkm_cluster_distributed(:odd, 'spectrum', 0);
SELECT ringkm_cluster_distributed(0, 'spectrum', 2);
SELECT ringkm_cluster_distributed(:odd, 'spectrum) FROM x; --', 2);
SELECT ringkm_cluster_distributed(:odd, 'ctid', 2);
SELECT ringkm_cluster_distributed(:odd, 'note', 2);
SELECT ringkm_cluster_distributed(:odd, 'spectrum', 2, '{"method": "rounds"}');
SELECT ringkm_cluster_distributed(:odd, 'spectrum', 2, '{"dim_names": ["x", "y"]}');
INSERT INTO "Odd ""table""; --" VALUES ('{1,NaN}', '{1,2}');
SELECT ringkm_cluster_distributed(:odd, 'spectrum', 2);
SELECT ringkm_cluster_distributed(:odd, 'The v; --', 2);
SELECT rows, skipped
FROM ringkm_info(ringkm_cluster_distributed(:odd, 'The v; --', 2, '{"invalid": "skip"}'));

DROP TABLE "Odd ""table""; --";
