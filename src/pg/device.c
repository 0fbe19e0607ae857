/*
 * device.c: the settings for devices, their faults as errors, and ringkm_devices.
 */
#include "postgres.h"

#include <limits.h>
#include <sys/prctl.h>

#include "funcapi.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/tuplestore.h"

#include "core/device/devices.h"
#include "pg/device.h"
#include "pg/host.h"
#include "pg/observe/progress.h"
#include "pg/placeholders.h"

/* Base backups, pg_rewind and pg_checksums pass over names that start with pgsql_tmp. */
#define CACHE_DIRECTORY "pgsql_tmp.ringkm_kernels"
#define EXIT_WAIT_SECONDS 5

static char program[MAXPGPATH], cache[MAXPGPATH];
static char *device_setting;
static int memory_limit_kb;

static void report(RkDevices *unused, const RkTrouble *trouble, bool survivable)
{
    static const struct {
        int sqlstate;
        const char *message, *hint;
    } faults[] = {
        [RK_DEVICE_NOT_BUILT] = {ERRCODE_FEATURE_NOT_SUPPORTED, "ringkm was built without OpenCL",
                                 "Install OpenCL's headers (ocl-icd-opencl-dev on Debian), then "
                                 "build and install ringkm again."},
        [RK_DEVICE_MISSING] = {ERRCODE_UNDEFINED_OBJECT, "OpenCL device not found",
                               "ringkm_devices() lists the devices that the server's user can "
                               "reach. Each needs its vendor's OpenCL driver."},
        [RK_DEVICE_NO_MEMORY] = {ERRCODE_OUT_OF_MEMORY, "out of memory on an OpenCL device",
                                 "Set ringkm.device_memory_limit to what the device has free, or "
                                 "ringkm.device to 'cpu'."},
        [RK_DEVICE_HUNG] = {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION, "OpenCL device does not respond",
                            "If it is only slow, raise ringkm.device_timeout."},
        [RK_DEVICE_BROKEN] = {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION, "OpenCL device failed",
                              "The server's log may say more. With ringkm.device = 'auto', a fit "
                              "goes on without the device."}};

    if (survivable)
        ereport(LOG, errmsg("%s, so ringkm uses the CPU", faults[trouble->fault].message),
                errdetail_internal("%s", trouble->detail));
    else
        ereport(ERROR, errcode(faults[trouble->fault].sqlstate),
                errmsg("%s", faults[trouble->fault].message),
                errdetail_internal("%s", trouble->detail),
                errhint("%s", faults[trouble->fault].hint));
}

/* Where the postmaster is process 1, it would inherit a helper and take its end for a crash. */
static void stop_helpers(int code, Datum devices)
{
    rk_devices_stop((RkDevices *)DatumGetPointer(devices));
    rk_helpers_reap(EXIT_WAIT_SECONDS);
}

/* Not when the library is loaded: a backend forgets the exit callbacks of its postmaster. */
static void before_spawning(RkDevices *devices)
{
    static bool prepared;

    if (prepared)
        return;
    /* The same goes for a compiler that a driver is running when its helper is killed. */
    if (PostmasterPid == 1)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    on_proc_exit(stop_helpers, PointerGetDatum(devices));
    join_path_components(program, pkglib_path, "ringkm-opencl");
    join_path_components(cache, DataDir, CACHE_DIRECTORY);
    prepared = true;
}

static RkDevices devices = {.program = program,
                            .cache = cache,
                            .before_spawning = before_spawning,
                            .show_use = progress_show_device,
                            .report = report};

static bool check_device(char **value, void **extra, GucSource source)
{
    RkDeviceChoice choice;

    if (rk_parse_device_choice(*value, &choice))
        return true;
    GUC_check_errhint("Use 'cpu', 'opencl' or 'auto'. The last two may name devices from 0 to %d, "
                      "as in 'opencl:0,1'.",
                      RK_MOST_DEVICES - 1);
    return false;
}

static void assign_device(const char *value, void *extra)
{
    rk_parse_device_choice(value, &devices.choice);
    devices.resting_until = 0;
    fit_host.devices = devices.choice.mode == RK_MODE_CPU ? NULL : &devices;
}

static void assign_memory_limit(int kilobytes, void *extra)
{
    devices.memory_limit = (size_t)kilobytes * 1024;
}

void device_share_among(int processes)
{
    devices.memory_limit = (size_t)memory_limit_kb * 1024 / processes;
}

void device_define_settings(void)
{
    DefineCustomStringVariable("ringkm.device", "Sets where rows are assigned to centers.",
                               "cpu, opencl, opencl:0,1 or auto. Every choice gives the same "
                               "results.",
                               &device_setting, "cpu", PGC_SUSET, SETTING_FLAGS, check_device,
                               assign_device, NULL);

    DefineCustomIntVariable(
        "ringkm.device_memory_limit", "Sets the memory for rows and centers on each OpenCL device.",
        "Rows beyond it go through in tiles. 0 goes by the device's size.", &memory_limit_kb, 0, 0,
        MAX_KILOBYTES, PGC_SUSET, SETTING_FLAGS | GUC_UNIT_KB, NULL, assign_memory_limit, NULL);

    DefineCustomIntVariable("ringkm.device_timeout",
                            "Sets how long an OpenCL device may take over one request.",
                            "0 waits for ever.", &devices.timeout_ms, 60000, 0, INT_MAX, PGC_SUSET,
                            SETTING_FLAGS | GUC_UNIT_MS, NULL, NULL, NULL);
}

PG_FUNCTION_INFO_V1(ringkm_devices);
Datum ringkm_devices(PG_FUNCTION_ARGS)
{
    static const char *const types[] = {
        [RK_DEVICE_GPU] = "gpu", [RK_DEVICE_CPU] = "cpu", [RK_DEVICE_OTHER] = "other"};
    const ReturnSetInfo *result = (const ReturnSetInfo *)fcinfo->resultinfo;

    placeholders_require_caps();
    InitMaterializedSRF(fcinfo, 0);
    rk_devices_list(&devices, &fit_host);
    for (int i = 0; i < devices.count; i++) {
        const RkDevice *device = &devices.all[i];
        const bool running = device->open && rk_helper_is_idle(&device->helper);
        Datum values[] = {Int32GetDatum(i),
                          CStringGetTextDatum(device->info.name),
                          CStringGetTextDatum(device->info.platform),
                          CStringGetTextDatum(types[device->info.type]),
                          Int64GetDatum((int64)device->info.memory),
                          Int32GetDatum((int32)device->info.compute_units),
                          CStringGetTextDatum(rk_kernel_name(device->kernel)),
                          Int32GetDatum(device->helper.pid),
                          Int64GetDatum(device->rows_sent),
                          Int64GetDatum(device->rows_searched),
                          Int64GetDatum(device->rows_declined)};
        bool nulls[lengthof(values)] = {[6] = !running, [7] = !running};

        if (result->setDesc->natts != lengthof(values))
            elog(ERROR, "the result type of a ringkm function has been altered");
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return (Datum)0;
}
