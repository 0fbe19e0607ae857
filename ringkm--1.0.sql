\echo Use "CREATE EXTENSION ringkm" to load this file. \quit

-- Options

-- The arguments follow the table in src/pg/options_table.c. Whole numbers are declared numeric so
-- that 1e3 works as well as 1000.
CREATE FUNCTION ringkm_options(
    metric text DEFAULT NULL,
    transform text DEFAULT NULL,
    unit_length boolean DEFAULT NULL,
    split_at numeric DEFAULT NULL,
    standardize boolean DEFAULT NULL,
    invalid text DEFAULT NULL,
    dim_names text[] DEFAULT NULL,
    seed numeric DEFAULT NULL,
    init text DEFAULT NULL,
    restarts numeric DEFAULT NULL,
    max_k numeric DEFAULT NULL,
    max_iter numeric DEFAULT NULL,
    tolerance float8 DEFAULT NULL,
    method text DEFAULT NULL,
    row_order text DEFAULT NULL,
    absorb_below numeric DEFAULT NULL,
    round_size numeric DEFAULT NULL,
    sub_threshold float8 DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_options IS 'options for a fit, from named arguments';

-- The model type

CREATE TYPE ringkm_model;

CREATE FUNCTION ringkm_model_in(cstring) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_in IS 'read a model from its text';

CREATE FUNCTION ringkm_model_out(ringkm_model) RETURNS cstring
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_out IS 'write a model as text';

-- Stable, as for text: dim_names travel in the client's encoding.
CREATE FUNCTION ringkm_model_recv(internal) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_recv IS 'read a model from its binary form';

CREATE FUNCTION ringkm_model_send(ringkm_model) RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_send IS 'write a model in its binary form';

-- External storage, because compressing a large value cannot be cancelled.
CREATE TYPE ringkm_model (
    INPUT = ringkm_model_in,
    OUTPUT = ringkm_model_out,
    RECEIVE = ringkm_model_recv,
    SEND = ringkm_model_send,
    INTERNALLENGTH = VARIABLE,
    ALIGNMENT = double,
    STORAGE = external
);
COMMENT ON TYPE ringkm_model IS 'cluster centers, with their sizes and the options of their fit';

-- Functions, not WITH INOUT: only then do to_json and to_jsonb embed a model as an object.
CREATE FUNCTION ringkm_model_to_json(ringkm_model) RETURNS json
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_to_json IS 'convert a model to json';

CREATE FUNCTION ringkm_model_to_jsonb(ringkm_model) RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_to_jsonb IS 'convert a model to jsonb';

CREATE CAST (ringkm_model AS json) WITH FUNCTION ringkm_model_to_json AS ASSIGNMENT;
CREATE CAST (ringkm_model AS jsonb) WITH FUNCTION ringkm_model_to_jsonb AS ASSIGNMENT;
CREATE CAST (json AS ringkm_model) WITH INOUT AS ASSIGNMENT;
CREATE CAST (jsonb AS ringkm_model) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (ringkm_model AS json) IS 'a model as json';
COMMENT ON CAST (ringkm_model AS jsonb) IS 'a model as jsonb';
COMMENT ON CAST (json AS ringkm_model) IS 'a model from json';
COMMENT ON CAST (jsonb AS ringkm_model) IS 'a model from jsonb';

-- Comparing models, for DISTINCT, GROUP BY and REFRESH MATERIALIZED VIEW CONCURRENTLY

CREATE FUNCTION ringkm_model_eq(ringkm_model, ringkm_model) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_eq IS 'implementation of the = operator';
CREATE OPERATOR = (
    LEFTARG = ringkm_model, RIGHTARG = ringkm_model, FUNCTION = ringkm_model_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON OPERATOR = (ringkm_model, ringkm_model) IS 'the models have the same contents';

CREATE FUNCTION ringkm_model_ne(ringkm_model, ringkm_model) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_ne IS 'implementation of the <> operator';
CREATE OPERATOR <> (
    LEFTARG = ringkm_model, RIGHTARG = ringkm_model, FUNCTION = ringkm_model_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (ringkm_model, ringkm_model) IS 'the models differ';

CREATE FUNCTION ringkm_model_lt(ringkm_model, ringkm_model) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_lt IS 'implementation of the < operator';
CREATE OPERATOR < (
    LEFTARG = ringkm_model, RIGHTARG = ringkm_model, FUNCTION = ringkm_model_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR < (ringkm_model, ringkm_model) IS 'before, in an arbitrary order';

CREATE FUNCTION ringkm_model_le(ringkm_model, ringkm_model) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_le IS 'implementation of the <= operator';
CREATE OPERATOR <= (
    LEFTARG = ringkm_model, RIGHTARG = ringkm_model, FUNCTION = ringkm_model_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR <= (ringkm_model, ringkm_model) IS 'before or equal, in an arbitrary order';

CREATE FUNCTION ringkm_model_gt(ringkm_model, ringkm_model) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_gt IS 'implementation of the > operator';
CREATE OPERATOR > (
    LEFTARG = ringkm_model, RIGHTARG = ringkm_model, FUNCTION = ringkm_model_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR > (ringkm_model, ringkm_model) IS 'after, in an arbitrary order';

CREATE FUNCTION ringkm_model_ge(ringkm_model, ringkm_model) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_ge IS 'implementation of the >= operator';
CREATE OPERATOR >= (
    LEFTARG = ringkm_model, RIGHTARG = ringkm_model, FUNCTION = ringkm_model_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR >= (ringkm_model, ringkm_model) IS 'after or equal, in an arbitrary order';

CREATE FUNCTION ringkm_model_cmp(ringkm_model, ringkm_model) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_cmp IS 'compare two models, in an arbitrary order';

CREATE OPERATOR CLASS ringkm_model_ops DEFAULT FOR TYPE ringkm_model USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 ringkm_model_cmp(ringkm_model, ringkm_model);
COMMENT ON OPERATOR CLASS ringkm_model_ops USING btree IS 'sort models by their contents';
COMMENT ON OPERATOR FAMILY ringkm_model_ops USING btree IS 'sort models by their contents';

CREATE FUNCTION ringkm_model_hash(ringkm_model) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_model_hash IS 'hash the contents of a model';

CREATE OPERATOR CLASS ringkm_model_ops DEFAULT FOR TYPE ringkm_model USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 ringkm_model_hash(ringkm_model);
COMMENT ON OPERATOR CLASS ringkm_model_ops USING hash IS 'hash models by their contents';
COMMENT ON OPERATOR FAMILY ringkm_model_ops USING hash IS 'hash models by their contents';

-- Reading and building models

CREATE FUNCTION ringkm_centers(model ringkm_model)
RETURNS TABLE (cluster integer, size bigint, weight float8, center float8[], cost float8,
               radius float8)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION ringkm_centers IS 'a row for each cluster of a model';

CREATE FUNCTION ringkm_info(
    model ringkm_model,
    OUT method text, OUT metric text, OUT clusters integer, OUT dims integer, OUT rows bigint,
    OUT skipped bigint, OUT cost float8, OUT iterations integer, OUT converged boolean,
    OUT threshold float8, OUT options jsonb, OUT trials jsonb)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_info IS 'the summary of a model';

CREATE FUNCTION ringkm_from_centers(
    centers float8[][], options jsonb DEFAULT NULL, threshold float8 DEFAULT NULL)
RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_from_centers IS 'a model with these centers, numbered in this order';

CREATE FUNCTION ringkm_keep(model ringkm_model, clusters integer[]) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_keep IS 'the model with only these clusters, under their old numbers';
