/*
 * devices.h: the OpenCL devices that a host may use. Each has a helper, kept from fit to fit.
 */
#ifndef RINGKM_DEVICES_H
#define RINGKM_DEVICES_H

#include "core/device/helper.h"

typedef enum RkDeviceMode { RK_MODE_CPU, RK_MODE_OPENCL, RK_MODE_AUTO } RkDeviceMode;

typedef struct RkDeviceChoice {
    RkDeviceMode mode;
    uint32_t numbers; /* a bit for each device that is named */
} RkDeviceChoice;

/* Reads cpu, opencl or auto; the last two may go on with a colon and a list of numbers. */
bool rk_parse_device_choice(const char *text, RkDeviceChoice *choice);

/* Vectors in a device's memory. */
typedef struct RkTable {
    int number;
    int capacity; /* 0 if there is no table */
    size_t bytes;
    const struct RkSession *session;
} RkTable;

typedef struct RkDevice {
    RkDeviceInfo info;
    RkHelper helper;
    bool open; /* the helper has its kernels */
    RkKernelKind kernel;
    RkTable *tables[RK_MOST_TABLES]; /* by number; NULL where that is free */
    size_t held;                     /* by those */

    /* Over all fits: rows uploaded, rows answered, and answers that were RK_TOO_MANY. */
    int64_t rows_sent, rows_searched, rows_declined;
} RkDevice;

typedef struct RkDevices RkDevices;

/* The host zeroes it, and sets the fields down to report. */
struct RkDevices {
    RkDeviceChoice choice;
    const char *program;
    const char *cache;   /* a directory for built kernels, which need not exist */
    size_t memory_limit; /* on each device; 0 for none */
    int timeout_ms;      /* for one reply; 0 for none */
    void (*before_spawning)(RkDevices *devices); /* or NULL; it may still set the paths */
    /* Or NULL. Is told rk_devices_in_use when a job takes devices, and when a fault ends that. */
    void (*show_use)(const char *name);
    /* The helpers have been stopped. Returns only if survivable, and then the CPU goes on. */
    void (*report)(RkDevices *devices, const RkTrouble *trouble, bool survivable);

    bool listed;
    int count;
    RkDevice all[RK_MOST_DEVICES];
    RkHelper lister;     /* it goes on to serve the first device that is opened */
    uint64_t generation; /* counts the times that the helpers were stopped, and their tables lost */
    double resting_until; /* after a fault, auto keeps to the CPU for a while */
    double forgone;       /* seconds that auto could have saved, had the helpers been running */
    int sessions;
    char in_use[8 + 3 * RK_MOST_DEVICES];
};

/* Fills count and each info, unless it has before. Trouble is reported as not survivable. */
void rk_devices_list(RkDevices *devices, RkHost *host);

/*
 * The chosen devices, a bit for each, ready for work; or 0 if the CPU is to do it. Under auto that
 * depends on the seconds that they promise to save.
 */
uint32_t rk_devices_engage(RkDevices *devices, RkHost *host, double saving);

/* Stops the helpers and reports. Returns false, if at all. */
bool rk_devices_fail(RkDevices *devices, const RkTrouble *trouble);

void rk_devices_stop(RkDevices *devices);

/* Such as "opencl:0,1" while a fit has work on devices, and otherwise NULL. devices may be NULL. */
static inline const char *rk_devices_in_use(const RkDevices *devices)
{
    return devices && devices->sessions > 0 ? devices->in_use : NULL;
}

#endif
