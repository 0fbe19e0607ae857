/*
 * check_time.c: times Lloyd's iterations on rows that are in a store, upload included.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

#define REPEATS 3
#define PATIENCE_SECONDS 5

enum { ROWS_FILE, START_FILE, ROWS, DIMS, K, ITERATIONS, THREADS, DEVICE };

static int number(char **arguments, int position)
{
    return (int)strtol(arguments[position], NULL, 10);
}

/* The last so many floats of a file, which in a .npy file are its array. */
static const float *map_floats(const char *path, size_t count)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    CHECK(file >= 0 && fstat(file, &status) == 0 &&
          (size_t)status.st_size >= sizeof(float) * count);

    const char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);

    CHECK(bytes != MAP_FAILED);
    close(file);
    return (const float *)(bytes + status.st_size) - count;
}

static RkModel read_start(RkArena *arena, char **arguments)
{
    const int k = number(arguments, K), dims = number(arguments, DIMS);
    const float *floats = map_floats(arguments[START_FILE], (size_t)k * dims);
    RkCluster *clusters = RK_NEW(arena, RkCluster, k);
    double *values = RK_NEW(arena, double, (size_t)k * dims);

    for (size_t i = 0; i < (size_t)k * dims; i++)
        values[i] = floats[i];
    for (int c = 0; c < k; c++)
        clusters[c] = (RkCluster){
            .number = c + 1, .stored = (uint32_t)dims, .first_value = (uint32_t)(c * dims)};
    return (RkModel){.options = {.restarts = 1, .max_iter = number(arguments, ITERATIONS)},
                     .dims = dims,
                     .cluster_count = k,
                     .clusters = clusters,
                     .values = values};
}

static RkStore *read_rows(RkArena *arena, char **arguments, const RkModel *start)
{
    const size_t rows = (size_t)number(arguments, ROWS);
    const float *floats = map_floats(arguments[ROWS_FILE], rows * start->dims);
    RkStore *store = rk_store_create(arena, &start->options, start->dims, false);

    for (size_t row = 0; row < rows; row++)
        CHECK(rk_store_add(store, (RkVector){floats + row * start->dims, start->dims, false}, 1)
                  .status == RK_ROW_USABLE);
    return store;
}

/* Prints one line of JSON. The helpers are started first, as a GPU library's would be. */
static void time_on(RkArena *arena, RkStore *store, const RkModel *start, const char *choice)
{
    RkHost *host = rk_arena_host(arena);
    const RkModel *model = NULL;
    double seconds = 0;

    CHECK(rk_parse_device_choice(choice, &devices.choice));
    host->devices = devices.choice.mode == RK_MODE_CPU ? NULL : &devices;

    const uint32_t chosen = rk_devices_engage(&devices, host, INFINITY);

    printf("{\"device\": \"%s\", \"seconds\": [", choice);
    for (int i = 0; i == 0 || (i < REPEATS && seconds < PATIENCE_SECONDS); i++) {
        const double began = rk_seconds();

        take_traffic(-1);
        model = rk_refine(arena, store, start, &start->options);
        seconds = rk_seconds() - began;
        printf("%s%.4f", i > 0 ? ", " : "", seconds);
    }

    const Traffic traffic = take_traffic(-1);

    printf("], \"kernel\": \"%s\", \"iterations\": %d, \"cost\": %.17g, \"searched\": %lld, "
           "\"declined\": %lld}\n",
           chosen ? rk_kernel_name(devices.all[__builtin_ctz(chosen)].kernel) : "cpu",
           model->iterations, model->cost, (long long)traffic.searched,
           (long long)traffic.declined);
    (void)fflush(stdout);
}

/* As in the server, a large allocation asks for huge pages. */
static void *allocate(RkHost *host, void *, size_t bytes)
{
    void *memory;

    CHECK(posix_memalign(&memory, bytes >= RK_HUGE_PAGE ? RK_HUGE_PAGE : 8, bytes) == 0);
    if (bytes >= RK_HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
    ((TestHost *)host)->allocations++;
    return memory;
}

int time_fits(int count, char **arguments)
{
    TestHost test = test_host(0, AMPLE_MEMORY);

    test.host.allocate = allocate;
    test.host.max_threads = number(arguments, THREADS);

    RkArena *arena = rk_arena_create(&test.host, NULL);
    const RkModel start = read_start(arena, arguments);
    RkStore *store = read_rows(arena, arguments, &start);

    for (int i = DEVICE; i < count; i++)
        time_on(arena, store, &start, arguments[i]);
    finish(&test, arena);
    return 0;
}
