-- The extension as a whole: comments, markings, and independence of schema and search_path.
\pset format unaligned
\pset tuples_only on

CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
  AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ringkm');

-- Every object has a comment, but for the array types that PostgreSQL adds.
SELECT pg_describe_object(classid, objid, 0) FROM members
WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid))
  AND NOT (classid = 'pg_type'::regclass AND objid IN (SELECT typarray FROM pg_type));

-- Every function is the C function of its name, so none looks anything up by search_path.
SELECT oid::regprocedure FROM pg_proc JOIN members ON (classid, objid) = (tableoid, oid)
WHERE prokind <> 'a' AND (prosrc <> proname OR probin IS NULL OR prosecdef);

SELECT DISTINCT proname, provolatile, proparallel FROM pg_proc
WHERE proname ~ '^ringkm_(assign|distance|nearest|cluster|refine|score|label|assign_rows|cluster_rows|incremental(_label|_rows)?|extend|bin|profile)$' ORDER BY 1;

-- Moved to a schema outside the path, with types of the same names in front of it.
BEGIN;
CREATE SCHEMA moved;
ALTER EXTENSION ringkm SET SCHEMA moved;
CREATE TYPE pg_temp.ringkm_model AS (a text);
CREATE TYPE pg_temp.ringkm_scores AS (a text);
SET LOCAL search_path = '';
CREATE TEMP TABLE fit AS SELECT moved.ringkm_cluster(v, 3, moved.ringkm_options(seed => 1)) AS model FROM oracle.blobs;
SELECT (moved.ringkm_score(v, model)).rows, (moved.ringkm_info(moved.ringkm_refine(v, model))).clusters,
       max(moved.ringkm_assign(v, model)), max((SELECT cluster FROM moved.ringkm_nearest(v, model, 1)))
FROM oracle.blobs, fit;
SELECT max(cluster) FROM (SELECT moved.ringkm_label(v, 3) OVER () AS cluster FROM oracle.blobs) labels;
SELECT max(cluster) FROM moved.ringkm_cluster_rows('SELECT id, v FROM oracle.blobs', 3);
SELECT max(cluster) FROM fit, moved.ringkm_assign_rows('SELECT id, v FROM oracle.blobs', model);
ROLLBACK;
