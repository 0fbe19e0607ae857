\echo Use "ALTER EXTENSION ringkm UPDATE" to load this file. \quit

-- Watching

-- A peek shows centers, which are table data, and a finish changes a result. Sessions that share a
-- role may still differ in what they may read, so neither is safe to give to everyone.
REVOKE ALL ON FUNCTION ringkm_peek, ringkm_finish FROM PUBLIC;
