/*
 * check.h: what the parts of ringkm-check share.
 */
#ifndef RINGKM_CHECK_H
#define RINGKM_CHECK_H

#include "support.h"

#include "core/device/devices.h"

#define AMPLE_MEMORY ((size_t)1 << 40)

extern RkDevices devices;
/* The latest that was reported. One that is not survivable goes to trouble_escape, if set. */
extern RkTrouble last_trouble;
extern int troubles;
extern jmp_buf *trouble_escape;

typedef enum Method { KMEANS, SEQUENTIAL, ROUNDS, METHODS } Method;

/* size is k, or the threshold. */
typedef struct Task {
    const Table *table;
    Method method;
    double size;
    int threads;
    size_t memory_limit;
} Task;

/* Dense rows around this many centers, each about noise from its own in every column. */
Table blob_table(int rows, int dims, int blobs, double noise);

/* NULL if no row is usable. */
RkModel *run_task(RkArena *arena, const Task *task, RkLabels **labels);

/* Fits, labels and scores on the devices and on the CPU, and checks that they agree. */
void check_task(const Task *task);

typedef struct Traffic {
    int64_t sent, searched, declined;
} Traffic;

/* Since the last call, on one device or on all if device is -1. */
Traffic take_traffic(int device);

void check_random_fits(void);
void check_near_ties(void);
void check_many_centers(void);
void check_long_rows(void);
void check_spectra(void);
void check_residence(void);
void check_tiles(void);
void check_making_room(void);
void check_dealing(void);
void check_auto_gives_up(void);
void check_small_fit(void);

void check_readers(void);
void check_choices(void);
void check_bad_helpers(void);
void check_cancels(void);

#define MOCK_PREFIX "mock:"
[[noreturn]] void act_as_helper(const char *flaw);

/* The arguments are those after "time" in the usage message. */
int time_fits(int count, char **arguments);

#endif
