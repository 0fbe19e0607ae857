
-- OpenCL devices

CREATE FUNCTION ringkm_devices()
RETURNS TABLE (device integer, name text, platform text, type text, memory bigint,
               compute_units integer, kernel text, helper_pid integer,
               rows_sent bigint, rows_searched bigint, rows_declined bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 2;
COMMENT ON FUNCTION ringkm_devices IS 'the OpenCL devices, and this connection''s use of them';
-- It starts a program that loads the machine's drivers.
REVOKE ALL ON FUNCTION ringkm_devices FROM PUBLIC;
