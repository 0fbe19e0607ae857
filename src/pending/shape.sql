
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
