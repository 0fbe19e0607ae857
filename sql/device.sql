-- The settings for devices. test/server/test_device.py has all that needs one.
\pset format unaligned
\pset tuples_only on
LOAD 'ringkm';

SELECT setting, oracle.error(format('SET ringkm.device = %L', setting)) FROM unnest(ARRAY[
    'gpu', '', 'opencl:', 'opencl:0,', 'opencl:16', 'cpu:0']) setting;
SET ringkm.device = 'cuda';
SELECT set_config('ringkm.device', setting, false) FROM unnest(ARRAY[
    'opencl', 'OpenCL: 0, 1', 'auto:15', 'CPU']) setting;

-- A small job is not worth a device, so auto does not even look for one.
CREATE TEMP TABLE reference AS SELECT ringkm_cluster(v, 3) AS model FROM oracle.blobs;
SET ringkm.device = 'auto';
SELECT ringkm_cluster(v, 3) = (TABLE reference) FROM oracle.blobs;

-- One row at a time is never the device's work.
SET ringkm.device = 'opencl:15';
SELECT max(ringkm_assign(v, model)) FROM oracle.blobs, reference;
RESET ringkm.device;

CREATE ROLE regress_ringkm_guest;
SET ROLE regress_ringkm_guest;
SET ringkm.device = 'opencl';
SET ringkm.device_memory_limit = '1GB';
SET ringkm.device_timeout = 0;
SELECT * FROM ringkm_devices();
RESET ROLE;
DROP ROLE regress_ringkm_guest;
