/*
 * helper.h: one helper process, as its backend sees it. Only the host's thread calls these.
 */
#ifndef RINGKM_HELPER_H
#define RINGKM_HELPER_H

#include <sys/types.h>

#include "core/device/protocol.h"

typedef enum RkDeviceFault {
    RK_DEVICE_NOT_BUILT, /* there is no helper program */
    RK_DEVICE_MISSING,
    RK_DEVICE_NO_MEMORY,
    RK_DEVICE_HUNG,
    RK_DEVICE_BROKEN
} RkDeviceFault;

typedef struct RkTrouble {
    RkDeviceFault fault;
    char detail[256]; /* a sentence */
} RkTrouble;

/* Returns false, for the caller to return. */
bool rk_trouble(RkTrouble *trouble, RkDeviceFault fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct RkHelper {
    pid_t pid; /* 0 if it is not running */
    int socket;
    char *window;
    int replies_due;
} RkHelper;

double rk_seconds(void);

bool rk_helper_start(RkHelper *helper, const char *program, const char *cache, RkTrouble *trouble);

/* Never waits. */
bool rk_helper_send(RkHelper *helper, RkRequest request, RkTrouble *trouble);

/* Waits for the oldest reply that is due, polling and answering peeks. A timeout of 0 is none. */
bool rk_helper_await(RkHelper *helper, RkHost *host, int timeout_ms, uint32_t largest_value,
                     uint32_t *value, RkTrouble *trouble);

/* Whether it is running, and waits for a request. */
bool rk_helper_is_idle(const RkHelper *helper);

/* A driver can hold up even a killed process, and a cancel must not wait for that. */
#define RK_REAP_SECONDS 0.02

/* Each kills it, if it runs, and never fails. The second also waits briefly for its end. */
void rk_helper_kill(RkHelper *helper);
void rk_helper_stop(RkHelper *helper);

/* Waits up to this long for the killed helpers that were slow to end, and their children. */
void rk_helpers_reap(double seconds);

#endif
