-- Threshold clustering and extending, against the three steps written out in SQL.
\pset format unaligned
\pset tuples_only on

CREATE TEMP TABLE points AS SELECT id, v FROM oracle.cloud WHERE id <= 90;
CREATE TEMP TABLE plain (number serial, center float8[], members integer[], old boolean);

-- Method 'sequential' in the order of id, for the points from first to last.
CREATE FUNCTION pg_temp.plain_fit(threshold float8, metric text, absorb_below integer,
                                  first integer, last integer, start ringkm_model DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    point record;
    nearest integer;
BEGIN
    TRUNCATE plain;
    INSERT INTO plain (center, members, old) SELECT center, '{}', true FROM ringkm_centers(start);
    FOR point IN SELECT * FROM points WHERE id BETWEEN first AND last ORDER BY id LOOP
        SELECT number INTO nearest FROM plain, oracle.distance(point.v, center, metric) d
        WHERE d < threshold ORDER BY d, number LIMIT 1;
        IF nearest IS NULL THEN
            INSERT INTO plain (center, members, old) VALUES (point.v, ARRAY[point.id], false);
        END IF;
        UPDATE plain SET members = members || point.id,
            center = ARRAY(SELECT avg(x) FROM points, unnest(v) WITH ORDINALITY u(x, i)
                           WHERE id = ANY (members || point.id) GROUP BY i ORDER BY i)
        WHERE number = nearest AND NOT old;
    END LOOP;

    DELETE FROM plain small WHERE NOT old AND cardinality(members) < absorb_below AND NOT EXISTS (
        SELECT FROM points WHERE id = ANY (small.members) AND NOT EXISTS (
            SELECT FROM plain large WHERE (large.old OR cardinality(large.members) >= absorb_below)
                                      AND oracle.distance(v, large.center, metric) < threshold));

    FOR point IN SELECT * FROM points WHERE id BETWEEN first AND last ORDER BY id LOOP
        INSERT INTO plain (center, old) SELECT point.v, false
        WHERE NOT EXISTS (SELECT FROM plain WHERE oracle.distance(point.v, center, metric) < threshold);
    END LOOP;
    RETURN (
        WITH labels AS MATERIALIZED (
            SELECT (SELECT number FROM plain ORDER BY oracle.distance(v, center, metric), number LIMIT 1)
            FROM points WHERE id BETWEEN first AND last),
        counted AS (
            SELECT number, center, old, row_number() OVER (ORDER BY number) AS place,
                   (SELECT count(*) FROM labels WHERE labels.number = plain.number) AS added
            FROM plain)
        SELECT string_agg(added + coalesce(was.size, 0) || ' x ' ||
                          ARRAY(SELECT trim_scale(round(x::numeric, 4)) FROM unnest(counted.center) x)::text,
                          ', ' ORDER BY number)
        FROM counted LEFT JOIN ringkm_centers(start) was ON was.cluster = place
        WHERE old OR added > 0);
END $$;

CREATE TEMP TABLE settings (metric, threshold) AS
VALUES ('euclidean', 62::float8), ('cosine', 0.08), ('pearson', 0.27);

-- A fit of 60 points, and then 30 more.
SELECT metric, absorb_below,
       oracle.show(model) = pg_temp.plain_fit(threshold, metric, absorb_below, 1, 60),
       oracle.show(extended) = pg_temp.plain_fit(threshold, metric, absorb_below, 61, 90, model),
       (ringkm_info(model)).clusters, (ringkm_info(extended)).clusters
FROM settings, unnest('{1,3}'::int[]) absorb_below,
     ringkm_options(metric => metric, row_order => 'input', absorb_below => absorb_below) options,
     LATERAL (SELECT ringkm_incremental(v, threshold, options ORDER BY id) FROM points WHERE id <= 60) a(model),
     LATERAL (SELECT ringkm_extend(v, model ORDER BY id) FROM points WHERE id > 60) b(extended)
ORDER BY 1, 2;

-- Under both methods: rows lie within the threshold, sizes and all labels agree with
-- ringkm_assign, row order does not matter, and the text round-trips.
CREATE TEMP TABLE fits AS
SELECT metric, method, threshold, options,
       (SELECT ringkm_incremental(v, threshold, options) FROM points) AS model
FROM settings, unnest('{sequential,rounds}'::text[]) method,
     ringkm_options(metric => metric, method => method, round_size => CASE method WHEN 'rounds' THEN 4 END) options;

SELECT metric, method,
       (SELECT bool_and(n.distance < threshold AND n.cluster = ringkm_assign(v, model))
        FROM points, oracle.nearest(v, model) n),
       ARRAY(SELECT size FROM ringkm_centers(model)) =
           ARRAY(SELECT count(*) FROM points GROUP BY ringkm_assign(v, model) ORDER BY ringkm_assign(v, model)),
       (SELECT bool_and(label = ringkm_assign(v, model))
        FROM (SELECT v, ringkm_incremental_label(v, threshold, options) OVER () AS label FROM points) labels),
       (SELECT count(*) = 90 AND bool_and(cluster = ringkm_assign(v, model) AND distance = ringkm_distance(v, model))
        FROM ringkm_incremental_rows('SELECT id, v FROM points', threshold, options) JOIN points USING (id)),
       model = (SELECT ringkm_incremental(v, threshold, options ORDER BY id DESC) FROM points),
       model = model::text::ringkm_model,
       (ringkm_info(model)).iterations > 1 AS several_rounds
FROM fits ORDER BY 1, 2;

-- Within means less than: two clusters. Then centers -2.5 and 6.5.
SELECT oracle.show(ringkm_incremental(ARRAY[x], 1, '{"metric": "euclidean", "row_order": "input"}'))
FROM unnest('{0,0,1}'::int[]) x;
SELECT oracle.show(ringkm_incremental(ARRAY[x], 6, '{"metric": "euclidean", "row_order": "input"}'))
FROM unnest('{0,9,-5,4}'::int[]) x;

-- The default metric is Pearson, under which flat rows are left out.
SELECT oracle.show(model), (ringkm_info(model)).skipped,
       ringkm_distance('{1000000001,1000000002,1000000003}', model) < 1e-12
FROM (SELECT ringkm_incremental(v, 0.3) AS model
      FROM (VALUES ('{1,2,3}'::float8[]), ('{2,4,6}'), ('{0.1,0.1,0.1}'), (NULL)) t(v)) fit;

-- Rows that were left out have no label. Keys can have any type.
SELECT ringkm_incremental_label(v, 0.3) OVER () FROM (VALUES (NULL), ('{1,2,4}'::int[]), ('{3,3,3}')) t(v);
SELECT * FROM ringkm_incremental_rows(NULL::text, $$VALUES ('a', '{1,2,4}'::int[]), ('b', NULL)$$, 0.3);
SELECT count(*) FROM ringkm_incremental_rows('SELECT id, v FROM points WHERE false', 0.3);
SELECT ringkm_incremental(v, 0.3) IS NULL, ringkm_incremental(NULL::real[], 0.3) IS NULL FROM points;

-- A threshold of any number type, or one for each group
SELECT ringkm_incremental(v, 1) = ringkm_incremental(v, 1::bigint),
       ringkm_incremental(v, 0.5) = ringkm_incremental(v, 0.5::real),
       ringkm_incremental(v, '0.5') = ringkm_incremental(v, 0.5::float8, NULL)
FROM points;
SELECT t, (ringkm_info(ringkm_incremental(v, t))).threshold
FROM points, unnest('{0.2,0.4}'::float8[]) t GROUP BY t ORDER BY t;

SELECT ringkm_incremental(v, 0) FROM points;
SELECT oracle.error(format(call, threshold))
FROM unnest(ARRAY['SELECT ringkm_incremental(v, %s) FROM points',
                  'SELECT ringkm_incremental_label(v, %s) OVER () FROM points']) call,
     unnest(ARRAY['NULL', '-1', '''NaN''', '''Infinity''', 'id']) threshold;
SELECT oracle.error(format($$SELECT ringkm_incremental_rows('SELECT id, v FROM points', %L::float8)$$, threshold))
FROM unnest('{NULL,0}'::text[]) threshold;

-- Options that do not apply
SELECT options, oracle.error(format('SELECT ringkm_incremental(v, 0.3, %L) FROM points', options))
FROM unnest(ARRAY['{"init": "random"}', '{"restarts": 2}', '{"max_k": 3}', '{"tolerance": 0}',
                  '{"max_iter": 2}', '{"round_size": 2}', '{"sub_threshold": 0.1}', '{"standardize": true}',
                  '{"method": "rounds", "sub_threshold": 0.4}',
                  '{"method": "rounds", "max_iter": 0, "sub_threshold": 0.3}']) options;
SELECT oracle.error(format('SELECT ringkm_cluster(v, 3, %L) FROM points', options))
FROM unnest(ARRAY['{"method": "rounds"}', '{"row_order": "input"}', '{"absorb_below": 1}', '{"max_k": 2}']) options;

-- ringkm_assign_rows in several batches, which are sized by the model and not by the memory limit
SET ringkm.memory_limit = '64kB';
SELECT count(*), bool_and(cluster IS NOT DISTINCT FROM ringkm_assign(v, model) AND distance = ringkm_distance(v, model))
FROM fits, ringkm_assign_rows('SELECT id, v FROM oracle.cloud, generate_series(1, 5)', model) JOIN oracle.cloud USING (id)
WHERE metric = 'pearson' AND method = 'sequential';
RESET ringkm.memory_limit;
