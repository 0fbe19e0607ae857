/*
 * check_faults.c: helpers that misbehave, cancels, and the readers of what comes from outside.
 */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "core/device/reply.h"

static bool is_printable(const char *text, size_t size)
{
    for (size_t i = 0; i < size && text[i] >= ' ' && text[i] <= '~'; i++)
        if (i + 1 < size && text[i + 1] == '\0')
            return true;
    return text[0] == '\0';
}

void check_readers(void)
{
    static const uint32_t likely[] = {0, 0, 1, 2, 3, 4, -1U, -1U, -2U, -3U, RK_PROTOCOL};
    RkRandom random = {test_seed, 0};
    int accepted[3] = {};

    for (int trial = 0; trial < 100000; trial++) {
        uint32_t words[sizeof(RkDeviceInfo) / sizeof(uint32_t)];
        int32_t shortlist[3];
        RkDeviceInfo info;
        RkReply reply;
        float low;

        for (int i = 0; i < COUNT(words); i++)
            words[i] = random_below(&random, 8) ? likely[random_below(&random, COUNT(likely))]
                                                : (uint32_t)rk_random_bits(&random);
        CHECK(!rk_read_reply(words, sizeof reply - 1, 2, &reply));
        if (rk_read_reply(words, sizeof reply, 2, &reply) && ++accepted[0])
            CHECK(reply.value <= 2 && is_printable(reply.message, sizeof reply.message));
        if (rk_read_device_info(words, &info) && ++accepted[1])
            CHECK(info.type <= RK_DEVICE_OTHER && is_printable(info.name, sizeof info.name));
        if (!rk_read_answer(words, 3, 4, true, &low, shortlist))
            continue;
        accepted[2]++;
        CHECK(low >= 0 && shortlist[0] != RK_NO_MORE);
        for (int i = shortlist[0] == RK_TOO_MANY; i < 3; i++)
            CHECK(shortlist[i] >= RK_NO_MORE && shortlist[i] < 4);
    }
    CHECK(accepted[0] > 100 && accepted[1] > 100 && accepted[2] > 100);
}

void check_choices(void)
{
    static const char *const wrong[] = {"",
                                        "gpu",
                                        "cpu:0",
                                        "opencl:",
                                        "opencl:0,",
                                        "opencl:-1",
                                        "opencl:16",
                                        "opencl 0",
                                        "opencl:0 1",
                                        "automatic",
                                        "opencl:99999999999999999999"};
    RkDeviceChoice choice;

    CHECK(rk_parse_device_choice(" OpenCL : 15, 0,0 ", &choice) && choice.mode == RK_MODE_OPENCL &&
          choice.numbers == 0x8001);
    CHECK(rk_parse_device_choice("auto", &choice) && choice.mode == RK_MODE_AUTO &&
          choice.numbers == 0);
    for (int i = 0; i < COUNT(wrong); i++)
        CHECK(!rk_parse_device_choice(wrong[i], &choice));
}

/* An answer that is always right, or one with a center that does not exist. */
static void answer_all(const RkRequest *request, int32_t *answers, int32_t first)
{
    for (uint32_t row = 0; row < request->searched; row++)
        for (uint32_t i = 0; i <= request->width; i++)
            *answers++ = i == 0 ? 0 : i == 1 ? first : RK_NO_MORE;
}

/* A GPU that declines every row, until its second search shows the flaw. */
void act_as_helper(const char *flaw)
{
    char *window = mmap(NULL, RK_BUFFERS * RK_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                        RK_HELPER_WINDOW, 0);
    RkRequest request;
    struct stat file;

    CHECK(window != MAP_FAILED && ftruncate(RK_HELPER_WINDOW, 0) != 0);
    CHECK(fstat(RK_HELPER_WINDOW, &file) == 0 && file.st_blocks * 512 >= file.st_size);
    for (int searches = 0; recv(RK_HELPER_SOCKET, &request, sizeof request, 0) > 0;) {
        const char *now = request.searched > 0 && ++searches == 2 ? flaw : "";
        RkReply reply = {RK_PROTOCOL, .value = request.operation == RK_OP_LIST};

        if (request.operation == RK_OP_LIST)
            *(RkDeviceInfo *)window =
                (RkDeviceInfo){"mock", "", RK_DEVICE_GPU, 1, 1 << 30, 1 << 30};
        answer_all(&request, (int32_t *)(window + RK_BUFFER_BYTES * request.buffer),
                   strcmp(now, "range") == 0 ? (int32_t)request.centers : RK_TOO_MANY);
        if (strcmp(now, "crash") == 0)
            (void)raise(SIGKILL);
        /* With a child, like a driver that waits for its compiler. */
        if (strcmp(now, "hang") == 0 && fork() >= 0)
            pause();
        reply.status = strcmp(now, "memory") == 0 ? RK_REPLY_NO_MEMORY : RK_REPLY_DONE;
        if (request.operation != RK_OP_FREE)
            send(RK_HELPER_SOCKET, &reply, sizeof reply - (strcmp(now, "short") == 0), 0);
    }
    _exit(0);
}

static void check_no_children(void)
{
    rk_helpers_reap(5);
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

/* Returns whether the task was cut short, by a device or by the host's poll of this number. */
static bool is_cut_short(const Task *task, long poll)
{
    static TestHost test;
    jmp_buf escape;

    test = test_host(task->threads, task->memory_limit);

    RkArena *arena = rk_arena_create(&test.host, NULL);
    volatile bool finished = false;

    test.host.devices = &devices;
    test.fail_at[FAULT_POLL] = poll;
    test.escape = trouble_escape = &escape;
    if (setjmp(escape) == 0)
        finished = run_task(arena, task, NULL) != NULL;
    test.escape = trouble_escape = NULL;
    finish(&test, arena);
    CHECK(!rk_devices_in_use(&devices));
    return !finished;
}

static void (*usual_report)(RkDevices *, const RkTrouble *, bool);

/* These jobs are too small for auto to take a device, so it takes over only at the fault. */
static void survive(RkDevices *mock, const RkTrouble *trouble, bool)
{
    mock->choice.mode = RK_MODE_AUTO;
    usual_report(mock, trouble, true);
}

static void check_flaw(const Task *task, RkDeviceFault fault, const char *words)
{
    troubles = 0;
    devices.choice = (RkDeviceChoice){RK_MODE_OPENCL, 0};
    CHECK(is_cut_short(task, 0));
    CHECK(troubles == 1 && last_trouble.fault == fault && strstr(last_trouble.detail, words));
    check_no_children();

    usual_report = devices.report;
    devices.report = survive;
    check_task(task);
    CHECK(troubles == 2 && last_trouble.fault == fault);
    check_no_children();
}

void check_bad_helpers(void)
{
    static const struct {
        const char *argument;
        RkDeviceFault fault;
        const char *words;
    } flaws[] = {{MOCK_PREFIX "range", RK_DEVICE_BROKEN, "out of range"},
                 {MOCK_PREFIX "short", RK_DEVICE_BROKEN, "malformed"},
                 {MOCK_PREFIX "crash", RK_DEVICE_BROKEN, "signal 9"},
                 {MOCK_PREFIX "memory", RK_DEVICE_NO_MEMORY, "reported"},
                 {MOCK_PREFIX "hang", RK_DEVICE_HUNG, "no answer"}};
    Table table = blob_table(600, 10, 60, 0.3);

    rk_devices_stop(&devices);

    const RkDevices real = devices;

    /* As in a backend whose postmaster is process 1. */
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    for (int i = 0; i < COUNT(flaws) * METHODS; i++) {
        const Method method = (Method)(i % METHODS);
        const int flaw = i / METHODS;

        (void)snprintf(check_context, sizeof check_context, "%s, method %d", flaws[flaw].argument,
                       method);
        devices = (RkDevices){.program = "/proc/self/exe",
                              .cache = flaws[flaw].argument,
                              .timeout_ms = flaws[flaw].fault == RK_DEVICE_HUNG ? 200 : 60000,
                              .report = real.report};
        check_flaw(&(Task){&table, method, method == KMEANS ? 20 : 1.5, 2, AMPLE_MEMORY},
                   flaws[flaw].fault, flaws[flaw].words);
    }
    devices = real;
    devices.program = "/no/such/ringkm-opencl";
    devices.listed = false;
    CHECK(is_cut_short(&(Task){&table, KMEANS, 20, 1, AMPLE_MEMORY}, 0));
    CHECK(last_trouble.fault == RK_DEVICE_NOT_BUILT);
    devices = real;
    free_table(&table);
}

/* With the mock, which starts in no time: every cancel in a search ends a helper. */
void check_cancels(void)
{
    Table table = blob_table(600, 10, 60, 0.3);

    rk_devices_stop(&devices);

    const RkDevices real = devices;

    devices = (RkDevices){.choice.mode = RK_MODE_OPENCL,
                          .program = "/proc/self/exe",
                          .cache = MOCK_PREFIX "none",
                          .report = real.report};
    troubles = 0;
    for (Method method = 0; method < METHODS; method++) {
        const Task task = {&table, method, method == KMEANS ? 20 : 1.5, 2, AMPLE_MEMORY};

        for (long poll = 1; is_cut_short(&task, poll); poll += 1 + poll / 16)
            CHECK(devices.all[0].held == 0 && troubles == 0);
        check_task(&task);
    }
    rk_devices_stop(&devices);
    check_no_children();
    devices = real;
    free_table(&table);
}
