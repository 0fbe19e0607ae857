
-- Sharded tables
--
-- Citus ships an aggregate only if its state and arguments have concrete types. As the preferred
-- array type, ringkm_vector wins over "any" for the types that cast to it, so no call is unclear.

CREATE TYPE ringkm_vector;

CREATE FUNCTION ringkm_vector_in(cstring) RETURNS ringkm_vector
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_vector_in IS 'read a vector from its text';

CREATE FUNCTION ringkm_vector_out(ringkm_vector) RETURNS cstring
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_vector_out IS 'write a vector as text';

CREATE TYPE ringkm_vector (
    INPUT = ringkm_vector_in, OUTPUT = ringkm_vector_out, INTERNALLENGTH = VARIABLE,
    ALIGNMENT = double, STORAGE = extended, CATEGORY = 'A', PREFERRED = true
);
COMMENT ON TYPE ringkm_vector IS 'any vector, as the argument of an aggregate that Citus ships';

CREATE FUNCTION ringkm_vector(v "any") RETURNS ringkm_vector
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_vector IS 'any vector, in the type that ringkm_step needs on Citus';

CREATE CAST (smallint[] AS ringkm_vector) WITH FUNCTION ringkm_vector("any") AS IMPLICIT;
CREATE CAST (integer[] AS ringkm_vector) WITH FUNCTION ringkm_vector("any") AS IMPLICIT;
CREATE CAST (bigint[] AS ringkm_vector) WITH FUNCTION ringkm_vector("any") AS IMPLICIT;
CREATE CAST (real[] AS ringkm_vector) WITH FUNCTION ringkm_vector("any") AS IMPLICIT;
CREATE CAST (float8[] AS ringkm_vector) WITH FUNCTION ringkm_vector("any") AS IMPLICIT;
CREATE CAST (numeric[] AS ringkm_vector) WITH FUNCTION ringkm_vector("any") AS IMPLICIT;
COMMENT ON CAST (smallint[] AS ringkm_vector) IS 'an array as a vector';
COMMENT ON CAST (integer[] AS ringkm_vector) IS 'an array as a vector';
COMMENT ON CAST (bigint[] AS ringkm_vector) IS 'an array as a vector';
COMMENT ON CAST (real[] AS ringkm_vector) IS 'an array as a vector';
COMMENT ON CAST (float8[] AS ringkm_vector) IS 'an array as a vector';
COMMENT ON CAST (numeric[] AS ringkm_vector) IS 'an array as a vector';

CREATE TYPE ringkm_partial;

CREATE FUNCTION ringkm_partial_in(cstring) RETURNS ringkm_partial
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_partial_in IS 'read a partial result from its text';

CREATE FUNCTION ringkm_partial_out(ringkm_partial) RETURNS cstring
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_partial_out IS 'write a partial result as text';

CREATE TYPE ringkm_partial (
    INPUT = ringkm_partial_in, OUTPUT = ringkm_partial_out, INTERNALLENGTH = VARIABLE,
    STORAGE = external
);
COMMENT ON TYPE ringkm_partial IS 'the state of a pass over some of a table''s rows';

CREATE FUNCTION ringkm_partial_merge(ringkm_partial, ringkm_partial) RETURNS ringkm_partial
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_partial_merge IS 'aggregate combine function';

CREATE FUNCTION ringkm_step_final(ringkm_partial) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_step_final IS 'aggregate final function';

CREATE FUNCTION ringkm_step_add(ringkm_partial, ringkm_vector, ringkm_model) RETURNS ringkm_partial
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ringkm_step_add IS 'aggregate transition function';
CREATE AGGREGATE ringkm_step(v ringkm_vector, model ringkm_model) (
    SFUNC = ringkm_step_add, STYPE = ringkm_partial, SSPACE = 1048576,
    COMBINEFUNC = ringkm_partial_merge, FINALFUNC = ringkm_step_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE ringkm_step(ringkm_vector, ringkm_model)
IS 'one Lloyd iteration in bounded memory, on arrays';

CREATE FUNCTION ringkm_step_add_any(ringkm_partial, "any", ringkm_model) RETURNS ringkm_partial
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ringkm_step_add_any IS 'aggregate transition function';
CREATE AGGREGATE ringkm_step(v "any", model ringkm_model) (
    SFUNC = ringkm_step_add_any, STYPE = ringkm_partial, SSPACE = 1048576,
    COMBINEFUNC = ringkm_partial_merge, FINALFUNC = ringkm_step_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE ringkm_step("any", ringkm_model)
IS 'one Lloyd iteration in bounded memory, on other vectors';

CREATE FUNCTION ringkm_combine_add(ringkm_partial, ringkm_model) RETURNS ringkm_partial
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_combine_add IS 'aggregate transition function';
CREATE AGGREGATE ringkm_combine(model ringkm_model) (
    SFUNC = ringkm_combine_add, STYPE = ringkm_partial, SSPACE = 1048576,
    COMBINEFUNC = ringkm_partial_merge, FINALFUNC = ringkm_step_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE ringkm_combine(ringkm_model) IS 'the step over the rows of all these steps';

CREATE FUNCTION ringkm_pass_row(v "any", errand ringkm_partial) RETURNS ringkm_vector
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_pass_row IS 'the argument of ringkm_pass';

CREATE FUNCTION ringkm_pass_add(ringkm_partial, ringkm_vector) RETURNS ringkm_partial
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ringkm_pass_add IS 'aggregate transition function';
CREATE AGGREGATE ringkm_pass(ringkm_vector) (
    SFUNC = ringkm_pass_add, STYPE = ringkm_partial, SSPACE = 1048576,
    COMBINEFUNC = ringkm_partial_merge, PARALLEL = SAFE
);
COMMENT ON AGGREGATE ringkm_pass(ringkm_vector)
IS 'what ringkm_cluster_distributed runs on each shard';

-- Volatile and parallel unsafe, because the source may be a view that is.
CREATE FUNCTION ringkm_cluster_distributed(
    source regclass, vector_column text, k bigint, options jsonb DEFAULT NULL)
RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_cluster_distributed IS 'k-means clustering, run where the shards lie';
