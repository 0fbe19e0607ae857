-- Plain SQL that the later tests check ringkm against, and the rows they share.
CREATE SCHEMA oracle;

CREATE FUNCTION oracle.unit(v float8[], centered boolean) RETURNS float8[] LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(y / norm ORDER BY i)
    FROM (SELECT i, y, sqrt(sum(y * y) OVER ()) AS norm
          FROM (SELECT i, x - CASE WHEN centered THEN avg(x) OVER () ELSE 0 END AS y
                FROM unnest(v) WITH ORDINALITY u(x, i)) shifted) measured $$;

CREATE FUNCTION oracle.distance(a float8[], b float8[], metric text DEFAULT 'euclidean')
RETURNS float8 LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF metric = 'euclidean' THEN
        RETURN (SELECT sqrt(sum((x - y) ^ 2)) FROM unnest(a, b) u(x, y));
    END IF;
    RETURN (SELECT 1 - sum(x * y)
            FROM unnest(oracle.unit(a, metric = 'pearson'), oracle.unit(b, metric = 'pearson')) u(x, y));
END $$;

CREATE FUNCTION oracle.nearest(v float8[], model ringkm_model, OUT cluster integer, OUT distance float8)
LANGUAGE sql IMMUTABLE AS $$
    SELECT cluster, oracle.distance(v, center, (ringkm_info(model)).metric)
    FROM ringkm_centers(model) ORDER BY 2, 1 LIMIT 1 $$;

-- A repeatable vector of whole numbers from 0 to 99.
CREATE FUNCTION oracle.noise(seed bigint, dims integer) RETURNS float8[] LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg((hashint8extended(i, seed) & 2147483647) % 100 ORDER BY i)
    FROM generate_series(1, dims) i $$;

-- A model in one line, as "size x center" for each cluster.
CREATE FUNCTION oracle.show(model ringkm_model) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(size || ' x ' || ARRAY(SELECT trim_scale(round(x::numeric, 4)) FROM unnest(center) x)::text,
                      ', ' ORDER BY cluster)
    FROM ringkm_centers(model) $$;

-- The SQLSTATE and message of a statement's error.
CREATE FUNCTION oracle.error(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

-- Three blobs far apart, of 150, 100 and 50 rows.
CREATE TABLE oracle.blobs AS
SELECT id, blob,
       ARRAY(SELECT x + CASE WHEN i = blob THEN 2000 ELSE 0 END
             FROM unnest(oracle.noise(id, 4)) WITH ORDINALITY u(x, i)) AS v
FROM generate_series(1, 300) id, LATERAL (SELECT (ARRAY[1, 1, 1, 2, 2, 3])[id % 6 + 1]) b(blob);

-- Rows with no structure, on which any difference between two fits shows.
CREATE TABLE oracle.cloud AS SELECT id, oracle.noise(id, 6) AS v FROM generate_series(1, 400) id;

SELECT oracle.distance('{0,0}', '{3,4}') AS euclidean,
       oracle.distance('{1,0}', '{0,2}', 'cosine') AS cosine,
       round(oracle.distance('{1,2,3}', '{9,6,3}', 'pearson')) AS pearson;
SELECT blob, count(*) FROM oracle.blobs GROUP BY blob ORDER BY blob;
