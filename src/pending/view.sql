
-- Pictures

CREATE FUNCTION ringkm_plot(model ringkm_model, kind text, min_size bigint DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL RESTRICTED COST 100000;
COMMENT ON FUNCTION ringkm_plot IS 'a model''s map, sizes, tree or centers, as SVG';

CREATE FUNCTION ringkm_report(model ringkm_model, title text DEFAULT NULL,
                              min_size bigint DEFAULT NULL, anchor ringkm_model DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL RESTRICTED COST 100000;
COMMENT ON FUNCTION ringkm_report IS 'a model as one interactive HTML page';
