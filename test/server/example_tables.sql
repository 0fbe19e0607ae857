-- The tables that the manual's examples take for granted. In psql, \i this file to follow them.
CREATE SCHEMA examples;
SET search_path = public, examples;
SELECT setseed(0);

-- Each kind of particle has its own few peaks, above noise.
CREATE FUNCTION examples.spectrum(kind int) RETURNS real[] RETURN ARRAY(
  SELECT round(15 * random() + CASE WHEN hashint4(100 * kind + mz) % 5 = 0 THEN 20 + 80 * random() ELSE 0 END)::real
  FROM generate_series(1, 30) mz);

CREATE TABLE examples.particles AS
  SELECT id, id % 3 AS site, examples.spectrum(id % 13) AS spectrum FROM generate_series(1, 2000) id;

-- One of these kinds is new.
CREATE TABLE examples.new_particles AS
  SELECT id, id % 3 AS site, examples.spectrum(id % 14) AS spectrum FROM generate_series(2001, 2100) id;

DROP FUNCTION examples.spectrum;

-- Four segments: young or old, and spending little or much.
CREATE TABLE examples.customers AS
  SELECT id, site, 18 + id % 2 * 35 + (20 * random())::int AS age,
         round(id / 2 % 2 * 600 + 350 * random())::numeric AS spend
  FROM particles;

CREATE TABLE examples.documents AS
  SELECT md5(id::text)::uuid AS id, spectrum AS embedding FROM particles;
