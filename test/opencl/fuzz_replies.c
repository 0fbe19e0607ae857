/*
 * fuzz_replies.c: a libFuzzer target that runs whole fits against helpers made of its input.
 *
 * The linker sends the backend's calls on its helpers here, so no process is started or signalled.
 * An answer that is in range may still be wrong, so only the soundness of the outcome is checked.
 */
#include <poll.h>
#include <unistd.h>

#include "check.h"

#define ROWS 70
#define MOCK_DEVICES 2
/* Stands for the user who cancels a fit that wrong answers keep from ending. */
#define MOST_POLLS 5000

char check_context[256];
uint64_t test_seed;
RkDevices devices;
jmp_buf *trouble_escape;

static const uint8_t *input, *input_end;

void check_failed(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

/* Zeros, which follow the input's end, make a helper that behaves and declines every row. */
static uint8_t next_byte(void)
{
    return input < input_end ? *input++ : 0;
}

static void spoil(void *memory, size_t bytes)
{
    for (int flaws = next_byte() / 16 - 11; flaws > 0 && bytes > 0; flaws--) {
        const size_t high = next_byte(), at = (high << 8 | next_byte()) % bytes;

        ((uint8_t *)memory)[at] = next_byte();
    }
}

static void write_answers(const RkRequest *request, char *buffer)
{
    static const float lower_bounds[] = {0, 0x1p-140F, 0.01F, 1, 100, 1e20F, 3e38F, INFINITY};
    const size_t bytes = rk_answer_bytes(request->width);
    const uint8_t repeating = next_byte();

    CHECK(bytes * request->searched <= RK_BUFFER_BYTES);
    for (uint32_t row = 0; row < request->searched; row++) {
        const uint8_t shape = repeating ? repeating : next_byte();
        const uint32_t length = shape / COUNT(lower_bounds) % 16;
        int32_t shortlist[RK_WIDEST_ANSWER];

        for (uint32_t i = 0; i < RK_WIDEST_ANSWER; i++)
            shortlist[i] = i < length && length <= RK_WIDEST_ANSWER
                               ? (int32_t)(next_byte() % request->centers)
                               : RK_NO_MORE;
        shortlist[0] = length == 0 ? RK_TOO_MANY : shortlist[0];
        memcpy(buffer + bytes * row, &lower_bounds[shape % COUNT(lower_bounds)], sizeof(float));
        memcpy(buffer + bytes * row + sizeof(float), shortlist, bytes - sizeof(float));
    }
    spoil(buffer, bytes * request->searched);
}

static void write_list(RkDeviceInfo *infos)
{
    for (int i = 0; i < MOCK_DEVICES; i++) {
        const int memory = 30 - next_byte() % 31, buffer = 30 - next_byte() % 31;

        infos[i] = (RkDeviceInfo){"mock", "", RK_DEVICE_GPU, 1, 1U << memory, 1U << buffer};
    }
    spoil(infos, sizeof *infos * MOCK_DEVICES);
}

static RkHelper *helper_at(int socket)
{
    for (int i = 0; i < RK_MOST_DEVICES; i++)
        if (devices.all[i].helper.pid != 0 && devices.all[i].helper.socket == socket)
            return &devices.all[i].helper;
    CHECK(devices.lister.socket == socket);
    return &devices.lister;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,misc-unused-parameters): the linker's names */
int __wrap_fallocate(int file, int mode, off_t offset, off_t bytes)
{
    CHECK(mode == 0);
    return ftruncate(file, offset + bytes);
}

int __wrap_posix_spawn(pid_t *pid, ...)
{
    *pid = INT32_MAX;
    return 0;
}

int __wrap_kill(void)
{
    return 0;
}

int __wrap_poll(const struct pollfd *wanted)
{
    return helper_at(wanted->fd)->replies_due > 0;
}

ssize_t __wrap_send(int socket, const RkRequest *request, size_t bytes)
{
    char *window = helper_at(socket)->window;

    CHECK(request->table < RK_MOST_TABLES && request->buffer < RK_BUFFERS);
    CHECK(request->first + request->searched <= request->capacity);
    CHECK(request->sent * rk_vector_bytes(request->values) <= RK_BUFFER_BYTES);
    if (request->operation == RK_OP_LIST)
        write_list((RkDeviceInfo *)window);
    else if (request->searched > 0)
        write_answers(request, window + RK_BUFFER_BYTES * request->buffer);
    return next_byte() == UINT8_MAX ? -1 : (ssize_t)bytes;
}

ssize_t __wrap_recv(int socket, void *packet, size_t room)
{
    RkReply reply = {RK_PROTOCOL, .value = helper_at(socket) == &devices.lister ? MOCK_DEVICES : 0};

    memset(reply.message, next_byte(), sizeof reply.message);
    spoil(&reply, sizeof reply);
    memcpy(packet, &reply, sizeof reply);
    return (ssize_t)(next_byte() == UINT8_MAX ? next_byte() % (room + 1) : sizeof reply);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,misc-unused-parameters) */

static bool surviving;

static void report(RkDevices *failed, const RkTrouble *trouble, bool survivable)
{
    for (const char *letter = trouble->detail; *letter; letter++)
        CHECK(*letter >= ' ' && *letter <= '~');
    if (!survivable && !surviving)
        longjmp(*trouble_escape, 1);
    failed->choice.mode = RK_MODE_AUTO;
}

static void use_devices(RkArena *arena, const Task *task)
{
    RkLabels *fitted;
    const RkModel *model = run_task(arena, task, &fitted);
    RkLabels *applied =
        rk_label_store(arena, store_table(arena, task->table, rk_kernels(RK_SIMD_AUTO)), model);

    for (int row = 0; row < ROWS; row++) {
        const RkMatch one = rk_labels_get(fitted, row), other = rk_labels_get(applied, row);

        CHECK(one.cluster <= model->cluster_count && other.cluster <= model->cluster_count);
        CHECK(isfinite(one.distance) && isfinite(other.distance));
    }
    rk_score(arena, store_table(arena, task->table, rk_kernels(RK_SIMD_AUTO)), model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static TestHost test;
    jmp_buf escape;

    input = data;
    input_end = data + size;

    const uint8_t choices = next_byte();
    const Method method = (Method)(next_byte() % METHODS);
    Table table = blob_table(ROWS, 5, 30, 0.2);

    table.options.max_iter = 2;
    table.options.init = choices & 1 ? RK_INIT_KMEANS_PLUS_PLUS : RK_INIT_RANDOM;
    table.options.metric = choices & 2 ? RK_PEARSON : RK_EUCLIDEAN;
    surviving = choices & 4;
    devices = (RkDevices){
        .choice = {RK_MODE_OPENCL, choices / 8 % 4}, .program = "mock", .report = report};
    test = test_host(1, AMPLE_MEMORY);
    test.host.devices = &devices;
    test.fail_at[FAULT_POLL] = MOST_POLLS;
    test.escape = trouble_escape = &escape;

    RkArena *arena = rk_arena_create(&test.host, NULL);

    if (setjmp(escape) == 0)
        use_devices(arena, &(Task){&table, method, method == KMEANS ? 6 : 0.6, 1, AMPLE_MEMORY});
    test.escape = trouble_escape = NULL;
    finish(&test, arena);
    CHECK(!rk_devices_in_use(&devices));
    for (int i = 0; i < RK_MOST_DEVICES; i++)
        CHECK(devices.all[i].held == 0);
    rk_devices_stop(&devices);
    free_table(&table);
    return 0;
}
