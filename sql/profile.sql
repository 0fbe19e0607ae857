-- ringkm_profile, and reading numeric elements
\pset format unaligned
\pset tuples_only on

SELECT ringkm_profile(v) FROM (VALUES ('{0,1,-2,0}'::int[]), ('{4,1,2,0}'), (NULL)) t(v);
SELECT ringkm_profile(ROW(1, 2.5)), ringkm_profile('{0,0}'), ringkm_profile(NULL::real[]),
       ringkm_profile('{1}') FILTER (WHERE false);

-- Against PostgreSQL's own aggregates in numeric
SELECT blob, bool_and(abs(mean[i] - average) <= 1e-15 * average AND abs(stddev[i] - deviation) <= 1e-15 * deviation
                      AND nonzero[i] = nonzeros AND rows = total)
FROM (SELECT blob, (ringkm_profile(v)).* FROM oracle.blobs GROUP BY blob) profiles
JOIN (SELECT blob, i, avg(x), stddev_pop(x), count(*) FILTER (WHERE x <> 0), count(*)
      FROM oracle.blobs, unnest(v::numeric(40, 20)[]) WITH ORDINALITY u(x, i) GROUP BY blob, i)
     plain(blob, i, average, deviation, nonzeros, total) USING (blob)
GROUP BY blob ORDER BY blob;

-- Nothing is lost to a large offset, a constant that is not exact, or huge values that cancel.
SELECT ringkm_profile(ARRAY[1e9 + x, 1e15 + x, 0.1, 1e100]::float8[]) FROM unnest('{1,2,1,2,1,2}'::int[]) x;
SELECT (ringkm_profile(ARRAY[x])).mean FROM unnest('{1e100,3,-1e100}'::float8[]) x;
SELECT ringkm_profile(ARRAY[x]) FROM unnest('{5e-324,5e-324}'::float8[]) x;

-- Neither row order, the element type nor the instruction set matters.
CREATE TEMP TABLE spread AS
SELECT id, ARRAY(SELECT ((x - 50) * 10 ^ (x::int % 60 - 30))::real FROM unnest(v) x) AS v FROM oracle.cloud;
CREATE TEMP TABLE first AS SELECT ringkm_profile(v) AS profile FROM spread;
SET ringkm.simd = portable;
SELECT ringkm_profile(v ORDER BY v) = (TABLE first), ringkm_profile(v::float8[] ORDER BY id DESC) = (TABLE first)
FROM spread;
RESET ringkm.simd;

-- Groups may differ in length, and it works over a window.
SELECT dims, cardinality(mean), mean[dims]
FROM (SELECT dims, (ringkm_profile(array_fill(x, ARRAY[dims]))).mean
      FROM unnest('{1,2}'::int[]) x, unnest('{1,65535,7}'::int[]) dims GROUP BY dims) profiles ORDER BY dims;
SELECT (ringkm_profile(ARRAY[i]) OVER (ORDER BY i ROWS 1 PRECEDING)).mean FROM generate_series(1, 3) i;

SELECT ringkm_profile(v) FROM (VALUES ('{1,2}'::real[]), ('{1,NaN}')) t(v);
SELECT oracle.error(format('SELECT ringkm_profile(v) FROM (VALUES (''{1,2}''::float8[]), (%L)) t(v)', v))
FROM unnest(ARRAY['{}', '{1,NULL}', '{1e101,1}', '{1}', '{{1,2}}']) v;
SELECT oracle.error('SELECT ringkm_profile(1)');

-- numeric elements are rounded as a cast rounds them, on both sides of the short form's limits.
SELECT count(*), count(*) FILTER (WHERE mean <> ARRAY[x::float8])
FROM (SELECT x, (ringkm_profile(ARRAY[x])).mean
      FROM (SELECT (left(hashint8extended(power, digits)::text, digits + 1) || 'e' || power)::numeric
            FROM generate_series(1, 18) digits, generate_series(-40, 40) power
            UNION SELECT unnest('{0,9007199254740992,9007199254740993,0.9007199254740993,1e-300}'::numeric[])) t(x)
      GROUP BY x) converted;
