-- Run by scripts/demo, which sends the spectra to standard input and sets :report to a file name.
\set ON_ERROR_STOP on
\set ECHO queries

CREATE TABLE particles (id int, spectrum real[]);
\copy particles FROM pstdin (FORMAT binary)

\timing on
SELECT ringkm_cluster(spectrum, 40) AS model FROM particles \gset
\timing off
\set ECHO none
\pset tuples_only on
SELECT left(:'model', 400) || ' ...';
\pset tuples_only off
\set ECHO queries

CREATE MATERIALIZED VIEW particle_types AS
  SELECT c.*
  FROM (SELECT ringkm_cluster(spectrum, 40) AS model FROM particles) m, ringkm_centers(model) c;

SELECT cluster, size, round(radius) AS radius,
       ARRAY(SELECT mz FROM unnest(center) WITH ORDINALITY p (height, mz)
             ORDER BY height DESC LIMIT 5) AS tallest_peaks
FROM particle_types ORDER BY cluster;

\timing on
CREATE MATERIALIZED VIEW particle_model AS
  SELECT ringkm_incremental(spectrum, 0.3) AS model FROM particles;

SELECT ringkm_report(model, 'Generated particle spectra') FROM particle_model
\g (format=unaligned tuples_only=on) :report
