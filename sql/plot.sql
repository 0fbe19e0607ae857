-- ringkm_plot and ringkm_report: arguments, and what the pictures say.
-- test/server/test_report.py checks their geometry, and the page in a browser.
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION pg_temp.texts(svg text, class text) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(replace(found[1], '&#8211;', '-'), ' | ')
  FROM regexp_matches(svg, '<text [^>]*class=''' || class || '''[^>]*>([^<]*)<', 'g') found
$$;

-- Clusters of 1, 1, 2, 10, 11, 40 and 1,200 equal rows.
CREATE TEMP TABLE fit AS
SELECT ringkm_incremental(ARRAY[10 * i, i % 2, 3], 1, '{"metric": "euclidean"}') AS model
FROM unnest('{1, 1, 2, 10, 11, 40, 1200}'::int[]) WITH ORDINALITY sizes (size, i),
     generate_series(1, size);

SELECT min_size, pg_temp.texts(ringkm_plot(model, 'sizes', min_size), 'subheading'),
       regexp_count(ringkm_plot(model, 'map', min_size), '<circle')
FROM fit, unnest('{NULL, 0, 1, 2, 11, 41, 1201, 9223372036854775807}'::bigint[]) min_size;

-- The histogram counts every cluster, and has an edge at min_size.
SELECT pg_temp.texts(svg, 'bin'), pg_temp.texts(svg, 'count')
FROM fit, unnest('{NULL, 8}'::bigint[]) min_size, ringkm_plot(model, 'sizes', min_size) svg;

-- Short centers are given in figures.
SELECT pg_temp.texts(ringkm_plot(model, 'centers'), 'value') FROM fit;

-- The report holds the very same pictures, whatever the letter case of their kind.
SELECT kind, strpos(ringkm_report(model, min_size => 2), ringkm_plot(model, kind, 2)) > 0
FROM fit, unnest('{map, Sizes, TREE, centers}'::text[]) kind;

SELECT substring(ringkm_report(model, title) FROM '<h1>[^\n]*')
FROM fit, unnest(ARRAY[NULL, '', E'</h1> & "{{script}}"\n\\ \x01']) title;
SELECT length(substring(ringkm_report(model, repeat('x', 100000)) FROM '<h1>(x*)')) FROM fit;

SELECT ringkm_plot(NULL, 'map') IS NULL, ringkm_plot(model, NULL) IS NULL,
       ringkm_report(NULL) IS NULL
FROM fit;

SELECT ringkm_plot(model, 'pie') FROM fit;
SELECT ringkm_plot(model, 'map', -1) FROM fit;
SELECT ringkm_report(model, anchor => ringkm_from_centers('{{1, 2}}')) FROM fit;
SELECT ringkm_report(model, min_size => 5000, anchor => ringkm_from_centers('{{1, 2}}')) FROM fit;
