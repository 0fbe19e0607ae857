\echo Use "ALTER EXTENSION ringkm UPDATE" to load this file. \quit

-- Watching

-- A peek shows centers, which are table data, and a finish changes a result. Sessions that share a
-- role may still differ in what they may read, so neither is safe to give to everyone.
--
-- A REVOKE in this script records all that is left as the extension's own grants, and pg_dump then
-- omits those. So the administrator's are set aside for it.
CREATE TABLE ringkm_earlier_grants AS
SELECT pg_proc.oid AS function,
       array_agg(makeaclitem(grantee, grantor, privilege_type, is_grantable)) AS grants
FROM pg_proc, aclexplode(proacl)
WHERE pg_proc.oid = ANY ('{ringkm_peek(integer), ringkm_finish(integer)}'::regprocedure[]::oid[])
  AND grantee <> 0::oid
GROUP BY pg_proc.oid;

UPDATE pg_proc SET proacl = NULL FROM ringkm_earlier_grants WHERE pg_proc.oid = function;
REVOKE ALL ON FUNCTION ringkm_peek(integer), ringkm_finish(integer) FROM PUBLIC;
UPDATE pg_proc SET proacl = grants FROM ringkm_earlier_grants WHERE pg_proc.oid = function;
DROP TABLE ringkm_earlier_grants;

-- Materialized views

CREATE FUNCTION ringkm_check_matview() RETURNS event_trigger
AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION ringkm_check_matview IS 'refuse a materialized view that would not restore';

CREATE EVENT TRIGGER ringkm_matview_start ON ddl_command_start
WHEN TAG IN ('CREATE MATERIALIZED VIEW', 'REFRESH MATERIALIZED VIEW')
EXECUTE FUNCTION ringkm_check_matview();
COMMENT ON EVENT TRIGGER ringkm_matview_start IS 'have the queries given to ringkm run as in a restore';

CREATE EVENT TRIGGER ringkm_matview_end ON ddl_command_end
WHEN TAG IN ('CREATE MATERIALIZED VIEW', 'REFRESH MATERIALIZED VIEW')
EXECUTE FUNCTION ringkm_check_matview();
COMMENT ON EVENT TRIGGER ringkm_matview_end IS 'check the queries given to ringkm in a new view';

-- Planning lateral joins

CREATE FUNCTION ringkm_model_digest(ringkm_model) RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_digest IS 'what stands for a model in the key of a Memoize node';

CREATE FUNCTION ringkm_model_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_support IS 'planner support for functions that use a model';

ALTER FUNCTION ringkm_assign("any", ringkm_model) SUPPORT ringkm_model_support;
ALTER FUNCTION ringkm_distance("any", ringkm_model) SUPPORT ringkm_model_support;
ALTER FUNCTION ringkm_nearest("any", ringkm_model, bigint) SUPPORT ringkm_model_support;
ALTER FUNCTION ringkm_centers(ringkm_model, bigint) SUPPORT ringkm_model_support;
ALTER FUNCTION ringkm_info(ringkm_model) SUPPORT ringkm_model_support;

-- Reading a fit's rows in parallel

CREATE FUNCTION ringkm_fit_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_fit_support IS 'planner support for the aggregates that collect rows';

ALTER FUNCTION ringkm_fit_final SUPPORT ringkm_fit_support;
ALTER FUNCTION ringkm_score_final SUPPORT ringkm_fit_support;

-- Models

-- The cast through text spent its first seconds in jsonb_out, which answers no cancel.
CREATE FUNCTION ringkm_model_from_jsonb(jsonb) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_from_jsonb IS 'convert jsonb to a model';

DROP CAST (jsonb AS ringkm_model);
CREATE CAST (jsonb AS ringkm_model) WITH FUNCTION ringkm_model_from_jsonb AS ASSIGNMENT;
COMMENT ON CAST (jsonb AS ringkm_model) IS 'a model from jsonb';
