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

CREATE FUNCTION ringkm_centers(model ringkm_model, min_size bigint DEFAULT 0)
RETURNS TABLE (cluster integer, size bigint, weight float8, center float8[], cost float8,
               radius float8)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION ringkm_centers IS 'a row for each cluster of a model, from min_size rows up';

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

-- Fitting
--
-- Aggregates take no default arguments, so each form is declared. They have no combine function,
-- since a serialized state stops at 1 GB; PARALLEL RESTRICTED still allows a parallel scan beneath.
-- READ_WRITE refuses their use as window functions, which would fit again for every row.

CREATE FUNCTION ringkm_fit_final(internal) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_fit_final IS 'aggregate final function';

CREATE FUNCTION ringkm_cluster_add(internal, "any", bigint) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_cluster_add(internal, "any", bigint) IS 'aggregate transition function';
CREATE AGGREGATE ringkm_cluster(v "any", k bigint) (
    SFUNC = ringkm_cluster_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_cluster("any", bigint) IS 'k-means clustering';

CREATE FUNCTION ringkm_cluster_add(internal, "any", bigint, jsonb) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_cluster_add(internal, "any", bigint, jsonb)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_cluster(v "any", k bigint, options jsonb) (
    SFUNC = ringkm_cluster_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_cluster("any", bigint, jsonb) IS 'k-means clustering, with options';

CREATE FUNCTION ringkm_cluster_add(internal, "any", bigint, jsonb, float8) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_cluster_add(internal, "any", bigint, jsonb, float8)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_cluster(v "any", k bigint, options jsonb, weight float8) (
    SFUNC = ringkm_cluster_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_cluster("any", bigint, jsonb, float8)
IS 'k-means clustering, with options and weights';

CREATE FUNCTION ringkm_refine_add(internal, "any", ringkm_model) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_refine_add(internal, "any", ringkm_model)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_refine(v "any", model ringkm_model) (
    SFUNC = ringkm_refine_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_refine("any", ringkm_model)
IS 'Lloyd iterations from a model''s centers';

CREATE FUNCTION ringkm_refine_add(internal, "any", ringkm_model, jsonb) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_refine_add(internal, "any", ringkm_model, jsonb)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_refine(v "any", model ringkm_model, options jsonb) (
    SFUNC = ringkm_refine_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_refine("any", ringkm_model, jsonb)
IS 'Lloyd iterations from a model''s centers, with options';

CREATE FUNCTION ringkm_refine_add(internal, "any", ringkm_model, jsonb, float8) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_refine_add(internal, "any", ringkm_model, jsonb, float8)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_refine(v "any", model ringkm_model, options jsonb, weight float8) (
    SFUNC = ringkm_refine_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_refine("any", ringkm_model, jsonb, float8)
IS 'Lloyd iterations from a model''s centers, with options and weights';

CREATE FUNCTION ringkm_incremental_add(internal, "any", float8) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_incremental_add(internal, "any", float8)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_incremental(v "any", threshold float8) (
    SFUNC = ringkm_incremental_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_incremental("any", float8)
IS 'threshold clustering';

CREATE FUNCTION ringkm_incremental_add(internal, "any", float8, jsonb) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_incremental_add(internal, "any", float8, jsonb)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_incremental(v "any", threshold float8, options jsonb) (
    SFUNC = ringkm_incremental_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_incremental("any", float8, jsonb)
IS 'threshold clustering, with options';

CREATE FUNCTION ringkm_extend_add(internal, "any", ringkm_model) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_extend_add(internal, "any", ringkm_model)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_extend(v "any", model ringkm_model) (
    SFUNC = ringkm_extend_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_extend("any", ringkm_model)
IS 'a threshold model with these rows added';

CREATE FUNCTION ringkm_extend_add(internal, "any", ringkm_model, jsonb) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_extend_add(internal, "any", ringkm_model, jsonb)
IS 'aggregate transition function';
CREATE AGGREGATE ringkm_extend(v "any", model ringkm_model, options jsonb) (
    SFUNC = ringkm_extend_add, STYPE = internal, FINALFUNC = ringkm_fit_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_extend("any", ringkm_model, jsonb)
IS 'a threshold model with these rows added, with options';

-- Fitting, for labels

CREATE FUNCTION ringkm_label(v "any", k bigint) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C WINDOW IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_label("any", bigint) IS 'the row''s k-means cluster in its partition';

CREATE FUNCTION ringkm_label(v "any", k bigint, options jsonb) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C WINDOW IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_label("any", bigint, jsonb)
IS 'the row''s k-means cluster in its partition, with options';

CREATE FUNCTION ringkm_incremental_label(v "any", threshold float8) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C WINDOW IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_incremental_label("any", float8)
IS 'the row''s threshold cluster in its partition';

CREATE FUNCTION ringkm_incremental_label(v "any", threshold float8, options jsonb) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C WINDOW IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_incremental_label("any", float8, jsonb)
IS 'the row''s threshold cluster in its partition, with options';

-- The functions that take a query are volatile and parallel unsafe, because the query may be.

CREATE FUNCTION ringkm_cluster_rows(query text, k bigint, options jsonb DEFAULT NULL)
RETURNS TABLE (id bigint, cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_cluster_rows(text, bigint, jsonb)
IS 'k-means labels for a query of integer keys and vectors';

CREATE FUNCTION ringkm_cluster_rows(
    key_type anyelement, query text, k bigint, options jsonb DEFAULT NULL)
RETURNS TABLE (id anyelement, cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_cluster_rows(anyelement, text, bigint, jsonb)
IS 'k-means labels for a query of keys of the given type and vectors';

CREATE FUNCTION ringkm_incremental_rows(query text, threshold float8, options jsonb DEFAULT NULL)
RETURNS TABLE (id bigint, cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_incremental_rows(text, float8, jsonb)
IS 'threshold clustering''s labels for a query of integer keys and vectors';

CREATE FUNCTION ringkm_incremental_rows(
    key_type anyelement, query text, threshold float8, options jsonb DEFAULT NULL)
RETURNS TABLE (id anyelement, cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_incremental_rows(anyelement, text, float8, jsonb)
IS 'threshold clustering''s labels for a query of keys of the given type and vectors';

-- Using a model

CREATE FUNCTION ringkm_assign(v "any", model ringkm_model) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ringkm_assign IS 'the nearest cluster, if it is within any threshold';

CREATE FUNCTION ringkm_distance(v "any", model ringkm_model) RETURNS float8
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ringkm_distance IS 'the distance to the nearest center';

CREATE FUNCTION ringkm_nearest(v "any", model ringkm_model, n bigint)
RETURNS TABLE (cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 5;
COMMENT ON FUNCTION ringkm_nearest IS 'the n nearest clusters, nearest first';

CREATE FUNCTION ringkm_assign_rows(query text, model ringkm_model)
RETURNS TABLE (id bigint, cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_assign_rows(text, ringkm_model)
IS 'a model''s labels for a query of integer keys and vectors';

CREATE FUNCTION ringkm_assign_rows(key_type anyelement, query text, model ringkm_model)
RETURNS TABLE (id anyelement, cluster integer, distance float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ringkm_assign_rows(anyelement, text, ringkm_model)
IS 'a model''s labels for a query of keys of the given type and vectors';

-- Scoring a model

CREATE TYPE ringkm_scores AS (
    rows bigint, unassigned bigint, cost float8, davies_bouldin float8, calinski_harabasz float8,
    silhouette float8
);
COMMENT ON TYPE ringkm_scores IS 'the result of ringkm_score';

CREATE FUNCTION ringkm_score_add(internal, "any", ringkm_model) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_score_add IS 'aggregate transition function';

CREATE FUNCTION ringkm_score_final(internal) RETURNS ringkm_scores
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_score_final IS 'aggregate final function';

CREATE AGGREGATE ringkm_score(v "any", model ringkm_model) (
    SFUNC = ringkm_score_add, STYPE = internal, FINALFUNC = ringkm_score_final,
    FINALFUNC_MODIFY = READ_WRITE, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_score("any", ringkm_model) IS 'how well a model''s clusters fit the rows';

-- Spectra

CREATE FUNCTION ringkm_bin_add(internal, float8, float8, bigint, bigint) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_bin_add IS 'aggregate transition function';

CREATE FUNCTION ringkm_bin_final(internal) RETURNS real[]
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_bin_final IS 'aggregate final function';

-- Restricted, or each parallel worker would give the notice about dropped peaks.
CREATE AGGREGATE ringkm_bin(mz float8, value float8, first_bin bigint, last_bin bigint) (
    SFUNC = ringkm_bin_add, STYPE = internal, SSPACE = 1024, FINALFUNC = ringkm_bin_final,
    PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE ringkm_bin(float8, float8, bigint, bigint)
IS 'a list of peaks, summed into the nearest whole bins';

CREATE TYPE ringkm_profiles AS (rows bigint, mean float8[], stddev float8[], nonzero bigint[]);
COMMENT ON TYPE ringkm_profiles IS 'the result of ringkm_profile';

CREATE FUNCTION ringkm_profile_add(internal, "any") RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_profile_add IS 'aggregate transition function';

CREATE FUNCTION ringkm_profile_final(internal) RETURNS ringkm_profiles
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ringkm_profile_final IS 'aggregate final function';

CREATE AGGREGATE ringkm_profile(v "any") (
    SFUNC = ringkm_profile_add, STYPE = internal, FINALFUNC = ringkm_profile_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE ringkm_profile("any")
IS 'each element''s mean, standard deviation and count of non-zeros';

-- Global minimization

-- Volatile and parallel unsafe, because the objective may be.
CREATE FUNCTION ringkm_minimize(
    objective regprocedure, lower float8[], upper float8[],
    samples bigint DEFAULT 1000, keep float8 DEFAULT 0.1, k bigint DEFAULT 20,
    seed bigint DEFAULT 0)
RETURNS TABLE (x float8[], value float8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 5;
COMMENT ON FUNCTION ringkm_minimize IS 'the distinct minima of a function in a box, best first';

-- Watching

-- These three are parallel restricted, since a worker would not know its leader's fit as its own.
CREATE FUNCTION ringkm_running_fits()
RETURNS TABLE (
    pid integer, datname name, method text, phase text, rows_loaded bigint, rows_done bigint,
    iteration integer, clusters integer, significant integer, cost float8, threads integer,
    device text, started timestamptz, phase_done float8, run integer, runs integer,
    fits_done bigint, finishing boolean)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 5;
COMMENT ON FUNCTION ringkm_running_fits IS 'the rows of ringkm_progress';

CREATE VIEW ringkm_progress AS SELECT * FROM ringkm_running_fits();
COMMENT ON VIEW ringkm_progress IS 'the fits that are running on this server';
COMMENT ON TYPE ringkm_progress IS 'a running fit';
GRANT SELECT ON ringkm_progress TO PUBLIC;

CREATE FUNCTION ringkm_peek(pid integer) RETURNS ringkm_model
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_peek IS 'the model so far of the fit that a process is running';

CREATE FUNCTION ringkm_finish(pid integer) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ringkm_finish IS 'ask a running fit to stop improving and return its model';

-- Maps and trees

CREATE FUNCTION ringkm_layout(
    model ringkm_model, min_size bigint DEFAULT NULL, anchor ringkm_model DEFAULT NULL)
RETURNS TABLE (cluster integer, size bigint, x float8, y float8)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED COST 10000 ROWS 100;
COMMENT ON FUNCTION ringkm_layout IS 'a map of a model''s clusters, by multidimensional scaling';

CREATE FUNCTION ringkm_tree(
    model ringkm_model, min_size bigint DEFAULT NULL, linkage text DEFAULT 'centroid')
RETURNS TABLE (step integer, left_node integer, right_node integer, height float8, size bigint)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED COST 10000 ROWS 100;
COMMENT ON FUNCTION ringkm_tree IS 'the merges that join a model''s clusters into a dendrogram';

CREATE FUNCTION ringkm_cut(
    model ringkm_model, groups bigint, min_size bigint DEFAULT NULL,
    linkage text DEFAULT 'centroid')
RETURNS TABLE (cluster integer, group_id integer)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL RESTRICTED COST 10000 ROWS 100;
COMMENT ON FUNCTION ringkm_cut IS 'the dendrogram of a model''s clusters, cut into so many groups';

-- Pictures

CREATE FUNCTION ringkm_plot(model ringkm_model, kind text, min_size bigint DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL RESTRICTED COST 100000;
COMMENT ON FUNCTION ringkm_plot IS 'a model''s map, sizes, tree or centers, as SVG';

CREATE FUNCTION ringkm_report(model ringkm_model, title text DEFAULT NULL,
                              min_size bigint DEFAULT NULL, anchor ringkm_model DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL RESTRICTED COST 100000;
COMMENT ON FUNCTION ringkm_report IS 'a model as one interactive HTML page';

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

-- OpenCL devices

CREATE FUNCTION ringkm_devices()
RETURNS TABLE (device integer, name text, platform text, type text, memory bigint,
               compute_units integer, kernel text, helper_pid integer,
               rows_sent bigint, rows_searched bigint, rows_declined bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 2;
COMMENT ON FUNCTION ringkm_devices IS 'the OpenCL devices, and this connection''s use of them';
-- It starts a program that loads the machine's drivers.
REVOKE ALL ON FUNCTION ringkm_devices FROM PUBLIC;
