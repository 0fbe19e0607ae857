-- ringkm_layout, ringkm_tree and ringkm_cut. test/server compares them with other libraries.
\pset format unaligned

CREATE TEMP TABLE line AS SELECT ringkm_from_centers('{{0},{1},{10},{14},{40}}') AS model;

-- The halves' means are 0.5 and 12, and all four have the mean 6.25.
SELECT t.* FROM line, ringkm_tree(model) t;
-- On a line, the mean distance between two separate groups is that between their means.
SELECT t.* FROM line, ringkm_tree(model, linkage => 'Average') t;
-- Ward's heights are those times sqrt(2ab / (a + b)), for a and b leaves.
SELECT step, round((height ^ 2)::numeric, 6) AS squared FROM line, ringkm_tree(model, NULL, 'WARD');
SELECT groups, array_agg(group_id ORDER BY cluster)
FROM line, generate_series(1, 5) groups, ringkm_cut(model, groups) GROUP BY 1 ORDER BY 1;

-- Leaves keep their clusters' numbers.
SELECT t.* FROM line, ringkm_tree(ringkm_keep(model, '{2,4,5}')) t;
SELECT c.* FROM line, ringkm_cut(ringkm_keep(model, '{2,4,5}'), 2) c;

-- The mean of two corners of a triangle is nearer to the third than they are to each other.
SELECT * FROM ringkm_tree(ringkm_from_centers('{{0,0},{10,0},{5,9}}'));
SELECT * FROM ringkm_cut(ringkm_from_centers('{{0,0},{10,0},{5,9}}'), 2);

-- A triangle with sides of 3, 4 and 5 keeps them, and is centered.
CREATE TEMP TABLE triangle AS SELECT * FROM ringkm_layout(ringkm_from_centers('{{0,0,7},{3,0,7},{0,4,7}}'));
SELECT a.cluster, b.cluster, round((point(a.x, a.y) <-> point(b.x, b.y))::numeric, 9) AS distance
FROM triangle a JOIN triangle b ON a.cluster < b.cluster ORDER BY 1, 2;
SELECT abs(sum(x)) + abs(sum(y)) < 1e-12 AS centered FROM triangle;

-- Distances are the metric's, and opposite centers are 2 apart.
SELECT round((point(min(x), min(y)) <-> point(max(x), max(y)))::numeric, 9) AS distance
FROM ringkm_layout(ringkm_from_centers('{{1,2,3},{30,20,10}}', '{"metric": "pearson"}'));
SELECT linkage, t.* FROM unnest('{centroid,average,ward}'::text[]) linkage,
  ringkm_tree(ringkm_from_centers('{{1,0},{-5,0}}', '{"metric": "cosine"}'), NULL, linkage) t;

-- One center, and equal ones. Ties go to the lowest cluster numbers.
SELECT * FROM ringkm_layout(ringkm_from_centers('{{5,5}}'));
SELECT * FROM ringkm_tree(ringkm_from_centers('{{5,5}}'));
SELECT * FROM ringkm_cut(ringkm_from_centers('{{5,5}}'), 1);
SELECT * FROM ringkm_layout(ringkm_from_centers('{{5},{5},{5}}'));
SELECT * FROM ringkm_tree(ringkm_from_centers('{{5},{5},{5},{5}}'));
SELECT * FROM ringkm_cut(ringkm_from_centers('{{5},{5},{5},{5}}'), 3);

-- A lone center stays where its anchor has it.
SELECT lone.cluster, (lone.x, lone.y) = (whole.x, whole.y) AS stays
FROM line, ringkm_layout(ringkm_keep(model, '{4}'), anchor => model) lone
JOIN ringkm_layout(model) whole USING (cluster);

-- A threshold model shows its clusters of more than 10 rows, unless it has counted none.
CREATE TEMP TABLE found AS
SELECT ringkm_incremental(ARRAY[x], 1, '{"metric": "euclidean", "row_order": "input"}' ORDER BY x) AS model
FROM (VALUES (0, 11), (10, 10), (20, 33), (100, 12)) sizes(x, size), generate_series(1, size);
SELECT cluster, size FROM found, ringkm_layout(model);
SELECT cluster, size FROM found, ringkm_layout(model, 10);
-- The first merge has its mean at 20 * 33 / 44 = 15.
SELECT t.* FROM found, ringkm_tree(model) t;
SELECT c.* FROM found, ringkm_cut(model, 3) c;
SELECT count(*) FROM ringkm_layout(ringkm_from_centers('{{1,2,3},{3,2,1}}', NULL, 0.3));

-- No cluster is large enough, in the model or in its anchor.
SELECT count(*) FROM found, ringkm_layout(model, 99);
SELECT count(*) FROM found, ringkm_tree(model, 99);
SELECT count(*) FROM found, ringkm_layout(ringkm_keep(model, '{2}'));
SELECT count(*) FROM found, ringkm_tree(ringkm_keep(model, '{2}'));
SELECT count(*) FROM found, ringkm_layout(model, anchor => ringkm_keep(model, '{2}'));

SELECT (SELECT count(*) FROM ringkm_layout(NULL)) AS layout, (SELECT count(*) FROM ringkm_tree(NULL)) AS tree,
       (SELECT count(*) FROM ringkm_cut(NULL, 2)) AS cut;
SELECT count(*) FROM line, ringkm_tree(model, NULL, NULL);
SELECT ringkm_cut(model, 1, 12) FROM found;

SELECT FROM line, ringkm_tree(model, linkage => 'single');
SELECT FROM line, ringkm_tree(model, -1);
SELECT FROM line, ringkm_cut(model, 0);
SELECT FROM line, ringkm_cut(model, NULL);
SELECT FROM line, ringkm_cut(model, 6);
SELECT FROM found, ringkm_cut(model, 4);
SELECT FROM line, ringkm_layout(model, anchor => ringkm_from_centers('{{1,2}}'));
SELECT FROM ringkm_layout(ringkm_from_centers('{{1,2}}'), anchor => ringkm_from_centers('{{1,2}}', '{"metric": "cosine"}'));

-- Deviations that would stretch a distance beyond what a double can square.
CREATE TEMP TABLE stretched AS
SELECT jsonb_set(ringkm_cluster(ARRAY[x], 2, '{"standardize": true}')::jsonb, '{deviations}', '[1e-300]')::ringkm_model AS model
FROM unnest('{0,1}'::int[]) x;
SELECT FROM stretched, ringkm_layout(model);
SELECT FROM stretched, ringkm_tree(model);
