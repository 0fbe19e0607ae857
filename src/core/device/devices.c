/*
 * devices.c: which devices a job gets, and starting their helpers.
 */
#include "core/device/devices.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/device/reply.h"

/* What auto takes it to cost, in seconds, to load a driver and its kernels, and to begin a job. */
#define STARTING_SECONDS 1.0
#define LEAST_SAVING 0.002
#define REST_SECONDS 300

static const char *after_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* text is at the colon. */
static bool parse_numbers(const char *text, uint32_t *numbers)
{
    do {
        char *end;

        text = after_spaces(text + 1);
        if (!isdigit((unsigned char)*text))
            return false;

        const unsigned long number = strtoul(text, &end, 10);

        if (number >= RK_MOST_DEVICES)
            return false;
        *numbers |= 1U << number;
        text = after_spaces(end);
    } while (*text == ',');
    return *text == '\0';
}

bool rk_parse_device_choice(const char *text, RkDeviceChoice *choice)
{
    static const char *const names[] = {
        [RK_MODE_CPU] = "cpu", [RK_MODE_OPENCL] = "opencl", [RK_MODE_AUTO] = "auto"};

    text = after_spaces(text);
    for (RkDeviceMode mode = RK_MODE_CPU; mode <= RK_MODE_AUTO; mode++) {
        if (strncasecmp(text, names[mode], strlen(names[mode])) != 0)
            continue;
        *choice = (RkDeviceChoice){mode, 0};
        text = after_spaces(text + strlen(names[mode]));
        return *text == '\0' ||
               (*text == ':' && mode != RK_MODE_CPU && parse_numbers(text, &choice->numbers));
    }
    return false;
}

static void stop_device(RkDevice *device)
{
    rk_helper_kill(&device->helper);
    device->open = false;
    memset(device->tables, 0, sizeof device->tables);
    device->held = 0;
}

void rk_devices_stop(RkDevices *devices)
{
    rk_helper_kill(&devices->lister);
    for (int i = 0; i < RK_MOST_DEVICES; i++)
        stop_device(&devices->all[i]);
    rk_helpers_reap(RK_REAP_SECONDS);
    devices->generation++;
    devices->sessions = 0;
}

static bool fail(RkDevices *devices, const RkTrouble *trouble, bool survivable)
{
    rk_devices_stop(devices);
    devices->listed = false;
    devices->resting_until = rk_seconds() + REST_SECONDS;
    if (devices->show_use)
        devices->show_use(NULL);
    devices->report(devices, trouble, survivable);
    return false;
}

bool rk_devices_fail(RkDevices *devices, const RkTrouble *trouble)
{
    return fail(devices, trouble, devices->choice.mode == RK_MODE_AUTO);
}

static bool start_helper(RkDevices *devices, RkHelper *helper, RkTrouble *trouble)
{
    if (devices->before_spawning)
        devices->before_spawning(devices);
    return rk_helper_start(helper, devices->program, devices->cache, trouble);
}

static bool list(RkDevices *devices, RkHost *host, RkTrouble *trouble)
{
    RkHelper *lister = &devices->lister;
    uint32_t count;

    if (devices->listed)
        return true;
    rk_helper_stop(lister);
    if (!start_helper(devices, lister, trouble) ||
        !rk_helper_send(lister, (RkRequest){.operation = RK_OP_LIST}, trouble) ||
        !rk_helper_await(lister, host, devices->timeout_ms, RK_MOST_DEVICES, &count, trouble))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!rk_read_device_info(lister->window + i * sizeof(RkDeviceInfo), &devices->all[i].info))
            return rk_trouble(trouble, RK_DEVICE_BROKEN, "The helper sent a malformed list.");
    devices->count = (int)count;
    return devices->listed = true;
}

void rk_devices_list(RkDevices *devices, RkHost *host)
{
    RkTrouble trouble;

    /* A driver may have been installed since. */
    devices->listed &= devices->count > 0;
    if (!list(devices, host, &trouble))
        fail(devices, &trouble, false);
    rk_helper_stop(&devices->lister);
}

/* Those that are named, or else the GPUs, or else for opencl the first of any kind. */
static bool choose(const RkDevices *devices, uint32_t *chosen, RkTrouble *trouble)
{
    *chosen = devices->choice.numbers;
    for (int i = 0; i < devices->count && !devices->choice.numbers; i++)
        *chosen |= (uint32_t)(devices->all[i].info.type == RK_DEVICE_GPU) << i;
    if (!*chosen && devices->choice.mode == RK_MODE_OPENCL)
        *chosen = 1;
    if (*chosen >> devices->count == 0)
        return true;
    if (devices->count == 0)
        return rk_trouble(trouble, RK_DEVICE_MISSING, "No OpenCL driver offers a device.");
    return rk_trouble(trouble, RK_DEVICE_MISSING, "There is no device %d; the last is %d.",
                      31 - __builtin_clz(*chosen), devices->count - 1);
}

static bool start_opening(RkDevices *devices, int number, RkTrouble *trouble)
{
    RkHelper *helper = &devices->all[number].helper;

    if (rk_helper_is_idle(&devices->lister)) {
        *helper = devices->lister;
        devices->lister = (RkHelper){};
    } else if (!start_helper(devices, helper, trouble)) {
        return false;
    }
    return rk_helper_send(helper, (RkRequest){.operation = RK_OP_OPEN, .device = (uint32_t)number},
                          trouble);
}

static bool open_all(RkDevices *devices, RkHost *host, uint32_t chosen, RkTrouble *trouble)
{
    for (int i = 0; i < devices->count; i++) {
        RkDevice *device = &devices->all[i];

        if (!(chosen >> i & 1))
            continue;
        /* One that died between fits, or was left opening by a cancel, is simply replaced. */
        if (!device->open || (devices->sessions == 0 && !rk_helper_is_idle(&device->helper)))
            stop_device(device);
        if (!device->open && !start_opening(devices, i, trouble))
            return false;
    }
    for (int i = 0; i < devices->count; i++) {
        RkDevice *device = &devices->all[i];
        uint32_t kernel;

        if (!(chosen >> i & 1) || device->open)
            continue;
        if (!rk_helper_await(&device->helper, host, devices->timeout_ms, RK_KERNEL_KINDS - 1,
                             &kernel, trouble))
            return false;
        device->kernel = (RkKernelKind)kernel;
        device->open = true;
    }
    return true;
}

static void name_in_use(RkDevices *devices, uint32_t chosen)
{
    char *end = stpcpy(devices->in_use, "opencl");

    for (int i = 0, separator = ':'; i < devices->count; i++) {
        if (chosen >> i & 1) {
            end += sprintf(end, "%c%d", separator, i);
            separator = ',';
        }
    }
}

/* A job may come in batches, so they start once they would have paid for that by now. */
static bool is_worth_it(RkDevices *devices, double saving)
{
    bool warm = false;

    if (saving < LEAST_SAVING || rk_seconds() < devices->resting_until)
        return false;
    for (int i = 0; i < devices->count; i++)
        warm |= devices->all[i].open;
    devices->forgone += saving;
    if (!warm && devices->forgone < STARTING_SECONDS)
        return false;
    devices->forgone = 0;
    return true;
}

uint32_t rk_devices_engage(RkDevices *devices, RkHost *host, double saving)
{
    RkTrouble trouble;
    uint32_t chosen;

    if (devices->choice.mode == RK_MODE_CPU ||
        (devices->choice.mode == RK_MODE_AUTO && !is_worth_it(devices, saving)))
        return 0;
    if (!list(devices, host, &trouble) || !choose(devices, &chosen, &trouble) ||
        !open_all(devices, host, chosen, &trouble))
        return rk_devices_fail(devices, &trouble);
    rk_helper_stop(&devices->lister);
    name_in_use(devices, chosen);
    return chosen;
}
