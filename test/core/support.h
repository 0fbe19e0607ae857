/*
 * support.h: checks, a host that can be made to fail, and awkward random inputs.
 */
#ifndef RINGKM_TEST_SUPPORT_H
#define RINGKM_TEST_SUPPORT_H

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "core/core.h"

/* What a failed check prints besides its condition. */
extern char check_context[256];
extern uint64_t test_seed;

[[noreturn]] void check_failed(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef enum Fault { FAULT_ALLOCATION, FAULT_POLL, FAULT_FILE, FAULT_KINDS } Fault;

typedef struct TestHost {
    RkHost host;
    FILE *file;
    long allocations; /* outstanding */
    size_t peak_bytes;
    long calls[FAULT_KINDS];
    long fail_at[FAULT_KINDS]; /* the call to fail, from 1; 0 for none */
    bool unwritable_file;
    jmp_buf *escape; /* where a failure goes; without one, it fails the test */
    int failure;     /* an RkFailure, or -1 for an injected fault */
} TestHost;

TestHost test_host(int threads, size_t memory_limit);
/* Destroys the arena and checks that nothing is left. */
void finish(TestHost *test, RkArena *arena);

#define MOST_TABLES (RK_MAX_TABLES + 2)
/* All that this CPU runs, and emulations of the AVX-512 ones that it does not. */
int all_tables(const RkKernels *tables[MOST_TABLES], bool with_emulated);

int random_below(RkRandom *random, int limit);
double random_normal(RkRandom *random);

typedef struct Table {
    int rows, dims;
    double *values;
    double *weights; /* or NULL */
    RkOptions options;
} Table;

/* A random mix of shapes, scales, offsets, outliers, duplicates, ties, zeros and options. */
Table random_table(RkRandom *random, int most_rows, int most_dims);
void free_table(Table *table);
void shuffle_table(Table *table, RkRandom *random);
RkVector table_row(const Table *table, int row);

/* Sealed. It may be empty, if no row is usable. */
RkStore *store_table(RkArena *arena, const Table *table, const RkKernels *kernels);

bool same_models(const RkModel *a, const RkModel *b);

/* Every way of labelling the table gives the same, and the sizes of the model. */
void check_labels(RkArena *arena, const Table *table, const RkModel *model, RkLabels *fitted);

void test_ring(void);
void test_exact_sums(void);
void test_tally(void);
void test_records(void);
void test_doubles(void);
void test_logarithm(void);
void test_top(void);
void test_order(void);
void test_statistics(void);
void test_chunks(void);
void test_merging(void);
void test_screen_bounds(void);
void test_screen_labels(void);
void test_pruning(void);
void test_several_nearest(void);
void test_plain_lloyd(void);
void test_repeatable(void);
void test_one_label(void);
void test_threshold_plain(void);
void test_threshold_repeatable(void);
void test_awkward_fits(void);
void test_budget(void);
void test_observer(void);
void test_faults(void);
void time_screens(void);

#endif
