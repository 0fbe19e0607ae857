-- Watching, as far as one connection can show it. test/server/test_progress.py has the rest.
\pset format unaligned
\pset tuples_only on
\pset null NULL

SELECT attname, atttypid::regtype FROM pg_attribute
WHERE attrelid = 'ringkm_progress'::regclass ORDER BY attnum;

CREATE TEMP VIEW own_fit AS SELECT * FROM ringkm_progress WHERE pid = pg_backend_pid();

-- No fit, no such process, no process at all.
SELECT count(*) FROM own_fit;
SELECT ringkm_peek(pid), ringkm_finish(pid) FROM unnest(ARRAY[pg_backend_pid(), 0, -1, NULL]) pid;

-- A fit sees itself load, from its first row on. Rows that are left out do not count.
CREATE FUNCTION pg_temp.look(v float8[]) RETURNS float8[] LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '%', (SELECT (method, phase, rows_loaded, fits_done, ringkm_peek(pid)) FROM own_fit);
    RETURN v;
END $$;
CREATE TEMP TABLE few (site int, v float8[]);
INSERT INTO few VALUES (1, '{1,0}'), (1, NULL), (1, '{2,0}'), (2, '{0,9}'), (2, '{1,9}');
SELECT (ringkm_info(ringkm_cluster(pg_temp.look(v), 2))).converged FROM few;
SELECT count(*) FROM own_fit;

-- Hashed groups load together.
SET enable_sort = off;
SELECT (ringkm_info(ringkm_incremental(pg_temp.look(v), 0.3, '{"method": "rounds", "metric": "cosine"}'))).rows
FROM few GROUP BY site;
RESET enable_sort;

-- Scoring is no fit.
SELECT (ringkm_score(pg_temp.look(v), ringkm_from_centers('{{0,0}}'))).rows FROM few WHERE site = 2;

-- A fit that finishes itself still takes all its rows, and the next one is not affected.
SELECT rows, clusters, iterations, converged
FROM ringkm_info((SELECT ringkm_cluster(v, 2) FROM few WHERE ringkm_finish(pg_backend_pid()) OR site > 0));
SELECT converged FROM ringkm_info((SELECT ringkm_cluster(v, 2) FROM few));

-- An error that is caught leaves no row.
DO $$
BEGIN
    PERFORM ringkm_cluster(v[1:site], 2) FROM few;
EXCEPTION WHEN data_exception THEN
    RAISE NOTICE '% rows', (SELECT count(*) FROM own_fit);
END $$;
