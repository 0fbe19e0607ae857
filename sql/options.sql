\pset format unaligned
\pset tuples_only on

-- Only what is given comes back, in lower case.
SELECT ringkm_options();
SELECT ringkm_options(metric => 'Pearson', seed => 7, max_k => NULL);
SELECT ringkm_options(
    metric => 'COSINE', transform => 'log1p', unit_length => true, split_at => 2,
    standardize => false, invalid => 'Skip', dim_names => ARRAY['Age', 'a "b"', ''], seed => -1,
    init => 'KMeans++', restarts => 3, max_k => 9, max_iter => 0, tolerance => 0,
    method => 'Rounds', row_order => 'input', absorb_below => 1, round_size => 8,
    sub_threshold => 0.1);

-- Numbers as people type them
SELECT ringkm_options(max_iter => 1e3, restarts => 2.0, max_k => 5::bigint, tolerance => 1e-7);
SELECT ringkm_options(seed => 9223372036854775807), ringkm_options(seed => -9223372036854775808);
SET extra_float_digits = -5;
SELECT ringkm_options(tolerance => 0.1::float8 + 0.2::float8);
RESET extra_float_digits;

-- Values out of range
SELECT ringkm_options(metric => 'manhattan');
SELECT ringkm_options(invalid => '');
SELECT ringkm_options(seed => 9223372036854775808);
SELECT ringkm_options(restarts => 0);
SELECT ringkm_options(max_iter => 1.5);
SELECT ringkm_options(max_iter => 'NaN');
SELECT ringkm_options(max_k => 2147483648);
SELECT ringkm_options(split_at => 65535);
SELECT ringkm_options(tolerance => -0.1);
SELECT ringkm_options(sub_threshold => 'Infinity');
SELECT ringkm_options(dim_names => '{}');
SELECT ringkm_options(dim_names => '{a,NULL}');
SELECT ringkm_options(dim_names => '{{a},{b}}');
SELECT ringkm_options(dim_names => array_fill('a'::text, '{65536}'));
SELECT ringkm_options(dim_names => ARRAY[repeat('a', 5000000)]);

-- What a model makes of its options
\set SHOW_CONTEXT never
CREATE FUNCTION pg_temp.resolved(given jsonb, threshold float8 DEFAULT NULL) RETURNS jsonb
RETURN (ringkm_info(ringkm_from_centers('{{0.1,0.2,0.4}}', given, threshold))).options;

SELECT pg_temp.resolved(NULL);
SELECT pg_temp.resolved(NULL, 0.3);
SELECT pg_temp.resolved('{"method": "ROUNDS"}', 0.3);
SELECT pg_temp.resolved(given) = pg_temp.resolved(NULL)
FROM unnest('{"null", "{}", "{\"seed\": null, \"method\": null}"}'::jsonb[]) given;
SELECT pg_temp.resolved('{"seed": 9007199254740993, "max_iter": 1e3, "max_k": 4.0,
                          "unit_length": true, "split_at": 2, "dim_names": ["x", "Y", "z"]}');

-- A model's options can be given again.
SELECT pg_temp.resolved(options, threshold) = options
FROM (VALUES (NULL::float8, '{"seed": 7}'::jsonb), (0.3, '{}'), (0.3, '{"method": "rounds"}'))
         AS given (threshold, json),
     pg_temp.resolved(json, threshold) AS options;

-- Unknown options, and values of the wrong type
SELECT pg_temp.resolved('{"max_iters": 3}');
SELECT pg_temp.resolved('{"METRIC": "cosine"}');
SELECT pg_temp.resolved('{"colour": null}');
SELECT pg_temp.resolved('["seed"]');
SELECT pg_temp.resolved('"cosine"');
SELECT pg_temp.resolved('{"seed": "7"}');
SELECT pg_temp.resolved('{"unit_length": 1}');
SELECT pg_temp.resolved('{"metric": {"name": "cosine"}}');
SELECT pg_temp.resolved('{"dim_names": "x"}');
SELECT pg_temp.resolved('{"dim_names": [["x"]]}');
SELECT pg_temp.resolved('{"tolerance": 1e400}');

-- Options that do not apply, or do not go together
SELECT pg_temp.resolved('{"method": "sequential"}');
SELECT pg_temp.resolved('{"init": "random"}', 0.3);
SELECT pg_temp.resolved('{"round_size": 8}', 0.3);
SELECT pg_temp.resolved('{"method": "rounds", "tolerance": 0}', 0.3);
SELECT pg_temp.resolved('{"method": "rounds", "sub_threshold": 0.4}', 0.3);
SELECT pg_temp.resolved('{"split_at": 1}');
SELECT pg_temp.resolved('{"metric": "cosine", "standardize": true}');
SELECT pg_temp.resolved('{"unit_length": true, "split_at": 3}');
SELECT pg_temp.resolved('{"dim_names": ["x", "y"]}');
