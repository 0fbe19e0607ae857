/*
 * check_time.c: times Lloyd's iterations from the first k rows of a file, upload included.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

#define REPEATS 3

typedef struct Input {
    const float *values;
    int64_t rows;
    int dims, k;
    RkOptions options;
} Input;

static Input read_input(char **arguments)
{
    const int file = open(arguments[0], O_RDONLY | O_CLOEXEC);
    Input input = {.dims = (int)strtol(arguments[1], NULL, 10),
                   .k = (int)strtol(arguments[2], NULL, 10),
                   .options = {.restarts = 1, .max_iter = (int)strtol(arguments[3], NULL, 10)}};
    struct stat status;

    CHECK(file >= 0 && fstat(file, &status) == 0 && input.dims > 0);
    input.rows = status.st_size / (int64_t)sizeof(float) / input.dims;
    input.values = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    CHECK(input.values != MAP_FAILED && input.k > 0 && input.k <= input.rows);
    close(file);
    return input;
}

static RkModel first_rows(RkArena *arena, const Input *input)
{
    const size_t count = (size_t)input->k * input->dims;
    RkCluster *clusters = RK_NEW(arena, RkCluster, input->k);
    double *values = RK_NEW(arena, double, count);

    for (size_t i = 0; i < count; i++)
        values[i] = input->values[i];
    for (int c = 0; c < input->k; c++)
        clusters[c] = (RkCluster){.number = c + 1,
                                  .stored = (uint32_t)input->dims,
                                  .first_value = (uint32_t)(c * input->dims)};
    return (RkModel){.options = input->options,
                     .dims = input->dims,
                     .cluster_count = input->k,
                     .clusters = clusters,
                     .values = values};
}

/* Prints one line of JSON. The helpers are started first, as a GPU library's would be. */
static const RkModel *time_one(RkArena *arena, RkStore *store, const RkModel *start,
                               const char *choice)
{
    RkHost *host = rk_arena_host(arena);
    const RkModel *model = NULL;
    double least = INFINITY;

    CHECK(rk_parse_device_choice(choice, &devices.choice));
    host->devices = devices.choice.mode == RK_MODE_CPU ? NULL : &devices;

    const uint32_t chosen = rk_devices_engage(&devices, host, INFINITY);

    for (int i = 0; i < REPEATS && (i == 0 || least < 5); i++) {
        const double began = rk_seconds();

        take_traffic(-1);
        model = rk_refine(arena, store, start, &start->options);
        least = fmin(least, rk_seconds() - began);
    }

    const Traffic traffic = take_traffic(-1);

    printf("{\"device\": \"%s\", \"kernel\": \"%s\", \"seconds\": %.4f, \"iterations\": %d, "
           "\"cost\": %.17g, \"searched\": %lld, \"declined\": %lld}\n",
           choice, chosen ? rk_kernel_name(devices.all[__builtin_ctz(chosen)].kernel) : "cpu",
           least, model->iterations, model->cost, (long long)traffic.searched,
           (long long)traffic.declined);
    return model;
}

int time_fits(int count, char **arguments)
{
    const Input input = read_input(arguments);
    TestHost test = test_host(0, AMPLE_MEMORY);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkStore *store = rk_store_create(arena, &input.options, input.dims, false);
    const RkModel start = first_rows(arena, &input);

    test.host.max_threads = rk_usable_cpus();
    for (int64_t row = 0; row < input.rows; row++)
        CHECK(rk_store_add(store, (RkVector){input.values + row * input.dims, input.dims, false}, 1)
                  .status == RK_ROW_USABLE);

    const RkModel *first = time_one(arena, store, &start, arguments[4]);

    for (int i = 5; i < count; i++)
        CHECK(same_models(first, time_one(arena, store, &start, arguments[i])));
    finish(&test, arena);
    return 0;
}
