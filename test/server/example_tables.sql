-- The tables that the manual's examples take for granted.
CREATE SCHEMA examples;
SET search_path = public, examples;
SELECT setseed(0);

CREATE TABLE examples.particles AS
  SELECT id, id % 3 AS site,
         ARRAY(SELECT round(100 * random() ^ (1 + id * mz % 7))::real
               FROM generate_series(1, 30) mz) AS spectrum
  FROM generate_series(1, 2000) id;

CREATE TABLE examples.new_particles AS SELECT * FROM particles WHERE id <= 100;

CREATE TABLE examples.customers AS
  SELECT id, site, 18 + id % 60 AS age, round(1000 * random())::numeric AS spend FROM particles;

CREATE TABLE examples.documents AS
  SELECT md5(id::text)::uuid AS id, spectrum AS embedding FROM particles;
