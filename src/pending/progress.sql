
-- Watching

-- These three are parallel restricted, since a worker would not know its leader's fit as its own.
CREATE FUNCTION ringkm_running_fits()
RETURNS TABLE (
    pid integer, datname name, method text, phase text, rows_loaded bigint, rows_done bigint,
    iteration integer, clusters integer, significant integer, cost float8, threads integer,
    device text, started timestamptz, phase_done float8, run integer, runs integer,
    fits_done bigint, finishing boolean)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 5;
COMMENT ON FUNCTION ringkm_running_fits IS 'the rows of ringkm_progress';

CREATE VIEW ringkm_progress AS SELECT * FROM ringkm_running_fits();
COMMENT ON VIEW ringkm_progress IS 'the fits that are running on this server';
COMMENT ON TYPE ringkm_progress IS 'a running fit';
GRANT SELECT ON ringkm_progress TO PUBLIC;

CREATE FUNCTION ringkm_peek(pid integer) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_peek IS 'the model so far of the fit that a process is running';

CREATE FUNCTION ringkm_finish(pid integer) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_finish IS 'ask a running fit to stop improving and return its model';
