-- ringkm_bin
\pset format unaligned
\pset tuples_only on

-- From index 1, with negative bins and 0. Halves go away from zero.
SELECT ringkm_bin(mz, value, -3, 3)
FROM (VALUES (-2.5, 1), (-0.49, 2), (0.49999999999999994, 4), (0.5, 8), (1.2, 16), (2.5, 32), (3.49, 64)) t(mz, value);

-- Peaks outside the range: one notice for the statement
SELECT ringkm_bin(mz, 1, 1, 2) FROM generate_series(1, 3) particle, unnest('{2,2.5}'::float8[]) mz GROUP BY particle;
SELECT ringkm_bin(mz, 1, 1, 2) FROM unnest('{0.4,2,2.5,1e300,-Infinity}'::float8[]) mz;

-- NULL peaks are ignored, so a particle without peaks gets zeros. No rows give NULL.
SELECT ringkm_bin(mz, value, 1, 2) FROM (VALUES (1, NULL), (NULL, 5), (2, 3)) t(mz, value);
SELECT ringkm_bin(NULL, NULL, 1, 2), ringkm_bin(1, '-0', 1, 1), ringkm_bin(1, 1, 1, 1) FILTER (WHERE false) IS NULL;

-- Against sums in numeric, for short lists and for long ones that are condensed on the way.
CREATE TEMP TABLE peaks AS
SELECT i, length(i::text) AS particle, (hashint4(i) % 550) / 100.0 AS mz, hashint4(-i) / 1024.0::float8 AS value
FROM generate_series(1, 20000) i;
SELECT particle, ringkm_bin(mz, value, -5, 5) = ARRAY(
           SELECT (coalesce(sum((value * 1024)::numeric), 0)::float8 / 1024)::real
           FROM generate_series(-5, 5) bin LEFT JOIN peaks p ON p.particle = peaks.particle AND round(mz) = bin
           GROUP BY bin ORDER BY bin)
FROM peaks GROUP BY particle ORDER BY particle;

-- Huge values that cancel erase nothing, in any order.
SELECT ringkm_bin(1, value, 1, 1 ORDER BY value), ringkm_bin(1, value, 1, 1 ORDER BY i, abs(value) DESC)
FROM unnest('{1e100,1e30,0.5,1e-200,-1e30,-1e100}'::float8[]) value, generate_series(1, 100) i;

SELECT ringkm_bin(i, i, 1, 3) OVER (ORDER BY i) FROM generate_series(1, 3) i;
SELECT cardinality(ringkm_bin(1, 1, 1, 65535)), ringkm_bin(2147483647, 1, 2147483646, 2147483647);

SELECT ringkm_bin('NaN', 1, 1, 2);
SELECT ringkm_bin(1, 1, 2, 1);
SELECT ringkm_bin(1, 1, 0, 65535);
SELECT oracle.error(format('SELECT ringkm_bin(%s) FROM generate_series(1, 2) i', arguments))
FROM unnest(ARRAY['1, ''NaN'', 1, 2', '1, ''Infinity'', 1, 2', '1, 3e38, 1, 2', '1, 1, NULL, 2', '1, 1, 1, NULL',
                  '1, 1, -9223372036854775807, 9223372036854775807', '1, 1, 1, i', '1, 1, nullif(1, i - 1), 2']) arguments;
