-- More rows than memory: the temporary file, and the fits that share it.
\pset format unaligned
\pset tuples_only on

-- About 5 MB of values that need all their bits.
CREATE TEMP TABLE points AS
SELECT id, ARRAY(SELECT sin(id * 64 + i) * id FROM generate_series(1, 64) i) AS v FROM generate_series(1, 10000) id;
\set options '''{"init": "kmeans++", "max_iter": 3}'''
CREATE TEMP VIEW fit AS SELECT ringkm_cluster(v, 4, :options) AS model FROM points;
CREATE TEMP VIEW group_fits AS SELECT id % 3 AS g, ringkm_cluster(v, 4, :options) AS model FROM points GROUP BY 1;
CREATE TEMP TABLE reference AS TABLE fit;
CREATE TEMP TABLE group_reference AS TABLE group_fits;
CREATE TEMP TABLE labels AS SELECT id, ringkm_assign(v, model) AS cluster FROM points, reference;
CREATE TEMP VIEW files AS SELECT count(*) FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql_tmp' || pg_backend_pid() || '.%';
CREATE TEMP VIEW same_fit AS SELECT (TABLE fit) = (TABLE reference);

-- From here on, any temporary file is ringkm's.
SET work_mem = '256MB';
SET ringkm.memory_limit = '1MB';

TABLE same_fit;
SET enable_sort = off;
SELECT count(*) FROM group_fits JOIN group_reference USING (g, model);
RESET enable_sort;
SELECT count(*) FROM (SELECT id, ringkm_label(v, 4, :options) OVER () AS cluster FROM points) w JOIN labels USING (id, cluster);
SELECT count(*) FROM ringkm_cluster_rows('TABLE points', 4, :options) JOIN labels USING (id, cluster);
SELECT (ringkm_score(v, model)).rows FROM points, reference;
TABLE files;

-- temp_file_limit applies, at the file's first growth or a later one.
\set VERBOSITY sqlstate
SET temp_file_limit = 0;
TABLE same_fit;
SET temp_file_limit = '2MB';
TABLE same_fit;
SELECT left(oracle.error('TABLE same_fit'), 5);
TABLE files;
RESET temp_file_limit;

-- An error after rows have gone to the file: at top level, in a function, and caught.
CREATE TEMP VIEW failing_fit AS SELECT ringkm_cluster(CASE WHEN id < 10000 THEN v ELSE '{}' END, 4) FROM points;
\set VERBOSITY terse
TABLE failing_fit;
DO $$ BEGIN PERFORM * FROM failing_fit; END $$;
SELECT oracle.error('TABLE failing_fit');
TABLE files;

-- An open cursor keeps its rows in the file while other fits, subtransactions and limits come and go.
BEGIN;
DECLARE waiting CURSOR FOR
    SELECT ringkm_label(v, 4, :options) OVER () = cluster FROM points JOIN labels USING (id);
SAVEPOINT opened_here;
FETCH 1 FROM waiting;
RELEASE opened_here;
TABLE files;
TABLE same_fit;
SAVEPOINT doomed;
TABLE failing_fit;
ROLLBACK TO doomed;
SET LOCAL ringkm.memory_limit = '1GB';
TABLE same_fit;
TABLE files;
MOVE 9996 IN waiting;
FETCH 2 FROM waiting;

-- A cached labeler does not keep the file.
SELECT count(ringkm_assign(v, model)) FROM points, reference;
CLOSE waiting;
TABLE files;
COMMIT;

-- The file outlives the failed subtransaction that opened it, if another fit has rows there.
BEGIN;
SET LOCAL ringkm.memory_limit = '1GB';
DECLARE waiting CURSOR FOR
    SELECT ringkm_label(v, 4, :options) OVER () = cluster FROM points JOIN labels USING (id);
FETCH 1 FROM waiting;
TABLE files;
SET LOCAL ringkm.memory_limit = '1MB';
SELECT oracle.error('TABLE failing_fit');
TABLE files;
MOVE 9996 IN waiting;
FETCH 2 FROM waiting;

-- The end of the transaction takes the file along, whether it commits or not.
COMMIT;
TABLE files;
BEGIN;
DECLARE waiting CURSOR FOR SELECT ringkm_label(v, 4, :options) OVER () > 0 FROM points;
FETCH 1 FROM waiting;
ROLLBACK;
TABLE files;

-- A held cursor finishes its fit as the transaction commits.
DECLARE held CURSOR WITH HOLD FOR TABLE same_fit;
TABLE files;
FETCH held;
CLOSE held;

-- temp_tablespaces applies.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_ringkm_space LOCATION '';
BEGIN;
SET LOCAL temp_tablespaces = regress_ringkm_space;
DECLARE waiting CURSOR FOR SELECT ringkm_label(v, 4, :options) OVER () > 0 FROM points;
FETCH 1 FROM waiting;
SELECT count(*) FROM pg_tablespace, pg_ls_tmpdir(oid) WHERE spcname = 'regress_ringkm_space';
COMMIT;
DROP TABLESPACE regress_ringkm_space;
