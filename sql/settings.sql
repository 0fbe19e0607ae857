-- The settings: their ranges, who may set them, and that none changes a result.
\pset format unaligned
\pset tuples_only on

CREATE TEMP TABLE points AS SELECT id + 1000 * i AS id, v || oracle.noise(i, 2) AS v FROM oracle.cloud, generate_series(1, 10) i;
CREATE TEMP VIEW fit AS SELECT ringkm_cluster(v, 10, '{"init": "kmeans++", "max_iter": 10}') AS model FROM points;
CREATE TEMP TABLE reference AS TABLE fit;

SELECT name, context, CASE WHEN name !~ 'ringkm.(max_threads|memory_limit)' THEN current_setting(name) END, min_val, enumvals
FROM pg_settings WHERE name LIKE 'ringkm.%' ORDER BY name;
SELECT oracle.error('SET ' || setting) FROM unnest(ARRAY[
    'ringkm.threads = -1', 'ringkm.threads = 1025', 'ringkm.max_threads = 0', 'ringkm.simd = mmx', 'ringkm.thread = 1']) setting;
SELECT left(oracle.error('SET ringkm.memory_limit = 63'), 5);

CREATE ROLE regress_ringkm_user;
SET ROLE regress_ringkm_user;
SET ringkm.threads = 1024;
SET ringkm.simd = portable;
SET ringkm.max_threads = 1024;
SET ringkm.memory_limit = '2GB';
RESET ROLE;
DROP ROLE regress_ringkm_user;

CREATE FUNCTION pg_temp.same_under(setting text, value text) RETURNS boolean LANGUAGE sql AS $$
    SELECT set_config(setting, value, true);
    SELECT (TABLE fit) = (TABLE reference) $$;

-- More threads than max_threads allows, and then as many as asked for.
SELECT pg_temp.same_under('ringkm.threads', '1024');
RESET ALL;
SET ringkm.max_threads = 40;
SELECT threads, pg_temp.same_under('ringkm.threads', threads) FROM unnest('{1,2,3,7,40}'::text[]) threads;
SELECT simd, pg_temp.same_under('ringkm.simd', simd) FROM unnest('{portable,avx2,avx512,neon}'::text[]) simd;
SELECT memory, pg_temp.same_under('ringkm.memory_limit', memory) FROM unnest('{1MB,64GB}'::text[]) memory;

-- Centers cannot go to the file.
SET ringkm.memory_limit = '64kB';
SELECT left(oracle.error('SELECT ringkm_cluster(array_fill(id, ''{20000}''), 400) FROM oracle.cloud'), 5);
