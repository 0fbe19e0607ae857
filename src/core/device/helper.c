/*
 * helper.c: spawns a helper, talks to it, and makes sure of its end.
 */
#include "core/device/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/device/reply.h"
#include "core/observe/observer.h"

#define WINDOW_BYTES (RK_BUFFERS * RK_BUFFER_BYTES)
#define RESERVING_STEP (1 << 20)
#define POLL_MILLISECONDS 10
#define MOST_UNREAPED (4 * RK_MOST_DEVICES)
/* The dynamic loader's status when a library is missing. */
#define LOADER_FAILED 127

static pid_t unreaped[MOST_UNREAPED];
static int unreaped_count;

bool rk_trouble(RkTrouble *trouble, RkDeviceFault fault, const char *format, ...)
{
    va_list arguments;

    trouble->fault = fault;
    va_start(arguments, format);
    (void)vsnprintf(trouble->detail, sizeof trouble->detail, format, arguments);
    va_end(arguments);
    return false;
}

double rk_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool reap_group(pid_t leader)
{
    pid_t ended;

    while ((ended = waitpid(-leader, NULL, WNOHANG)) > 0)
        ;
    return ended < 0;
}

void rk_helpers_reap(double seconds)
{
    for (const double deadline = rk_seconds() + seconds;; usleep(500)) {
        for (int i = unreaped_count - 1; i >= 0; i--)
            if (reap_group(unreaped[i]))
                unreaped[i] = unreaped[--unreaped_count];
        if (unreaped_count == 0 || rk_seconds() >= deadline)
            return;
    }
}

/* In steps, since a signal undoes the one that it interrupts. */
static bool reserve_window(int file)
{
    for (size_t at = 0; at < WINDOW_BYTES; at += RESERVING_STEP)
        while (fallocate(file, 0, (off_t)at, RESERVING_STEP) != 0)
            if (errno != EINTR)
                return false;
    return true;
}

/*
 * Reserved and sealed. A page that the kernel refuses at first touch, as it may under strict
 * overcommit, or that the helper has cut off, would be a SIGBUS in the backend.
 */
static int create_window(char **window)
{
    const int file = memfd_create("ringkm-window", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (file < 0)
        return -1;
    if (reserve_window(file) && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0) {
        *window = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (*window != MAP_FAILED)
            return file;
    }
    close(file);
    return -1;
}

/* In a process group of its own, since PostgreSQL sends a cancel to the backend's whole group. */
static int spawn(pid_t *pid, const char *program, const char *cache, int socket, int window)
{
    char *const arguments[] = {(char *)program, (char *)cache, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);

    int error = posix_spawn_file_actions_adddup2(&actions, socket, RK_HELPER_SOCKET);

    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, window, RK_HELPER_WINDOW);
    if (!error)
        error = posix_spawn(pid, program, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns 0 or an errno. */
static int connect_and_spawn(RkHelper *helper, const char *program, const char *cache, int window)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;

    const int error = spawn(&helper->pid, program, cache, ends[1], window);

    close(ends[1]);
    if (error)
        close(ends[0]);
    helper->socket = ends[0];
    return error;
}

bool rk_helper_start(RkHelper *helper, const char *program, const char *cache, RkTrouble *trouble)
{
    RkHelper started = {};

    rk_helpers_reap(0);
    if (unreaped_count > MOST_UNREAPED - RK_MOST_DEVICES - 1)
        return rk_trouble(trouble, RK_DEVICE_HUNG, "Earlier helpers are stuck in the driver.");

    const int window = create_window(&started.window);

    if (window < 0)
        return rk_trouble(trouble, RK_DEVICE_BROKEN, "Could not create shared memory: %m.");

    const int error = connect_and_spawn(&started, program, cache, window);

    close(window);
    if (!error) {
        *helper = started;
        return true;
    }
    munmap(started.window, WINDOW_BYTES);
    errno = error;
    return rk_trouble(trouble, error == ENOENT ? RK_DEVICE_NOT_BUILT : RK_DEVICE_BROKEN,
                      "Could not start \"%s\": %m.", program);
}

void rk_helper_kill(RkHelper *helper)
{
    if (helper->pid == 0)
        return;
    /* The group has any compiler that the driver is running. */
    kill(-helper->pid, SIGKILL);
    unreaped[unreaped_count++] = helper->pid;
    close(helper->socket);
    munmap(helper->window, WINDOW_BYTES);
    *helper = (RkHelper){};
}

void rk_helper_stop(RkHelper *helper)
{
    if (helper->pid == 0)
        return;
    rk_helper_kill(helper);
    rk_helpers_reap(RK_REAP_SECONDS);
}

/* Leaves it unreaped, so that its process ID stays ours until rk_helper_stop. */
static bool explain_end(const RkHelper *helper, RkTrouble *trouble)
{
    const double deadline = rk_seconds() + 5 * RK_REAP_SECONDS;
    siginfo_t end = {};

    while (waitid(P_PID, (id_t)helper->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           end.si_pid == 0 && rk_seconds() < deadline)
        usleep(500);
    if (end.si_pid == 0)
        return rk_trouble(trouble, RK_DEVICE_BROKEN, "The helper stopped listening.");
    if (end.si_code != CLD_EXITED)
        return rk_trouble(trouble, RK_DEVICE_BROKEN, "The helper was terminated by signal %d.",
                          end.si_status);
    if (end.si_status == LOADER_FAILED)
        return rk_trouble(trouble, RK_DEVICE_MISSING, "The helper could not load libOpenCL.");
    return rk_trouble(trouble, RK_DEVICE_BROKEN, "The helper exited with status %d.",
                      end.si_status);
}

bool rk_helper_send(RkHelper *helper, RkRequest request, RkTrouble *trouble)
{
    request.protocol = RK_PROTOCOL;
    if (send(helper->socket, &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return explain_end(helper, trouble);
    helper->replies_due += request.operation != RK_OP_FREE;
    return true;
}

static bool has_news(const RkHelper *helper, int milliseconds)
{
    return poll(&(struct pollfd){helper->socket, POLLIN, 0}, 1, milliseconds) > 0;
}

bool rk_helper_is_idle(const RkHelper *helper)
{
    return helper->pid != 0 && helper->replies_due == 0 && !has_news(helper, 0);
}

bool rk_helper_await(RkHelper *helper, RkHost *host, int timeout_ms, uint32_t largest_value,
                     uint32_t *value, RkTrouble *trouble)
{
    const double deadline = rk_seconds() + timeout_ms / 1000.0;
    char packet[sizeof(RkReply) + 1];
    RkReply reply;

    rk_answer_peek(host->observer);
    while (!has_news(helper, POLL_MILLISECONDS)) {
        rk_poll(host);
        rk_answer_peek(host->observer);
        if (timeout_ms > 0 && rk_seconds() > deadline)
            return rk_trouble(trouble, RK_DEVICE_HUNG, "The helper gave no answer within %d ms.",
                              timeout_ms);
    }

    const ssize_t bytes = recv(helper->socket, packet, sizeof packet, MSG_DONTWAIT);

    if (bytes <= 0)
        return explain_end(helper, trouble);
    if (!rk_read_reply(packet, (size_t)bytes, largest_value, &reply))
        return rk_trouble(trouble, RK_DEVICE_BROKEN, "The helper sent a malformed reply.");
    if (reply.status != RK_REPLY_DONE)
        return rk_trouble(
            trouble, reply.status == RK_REPLY_NO_MEMORY ? RK_DEVICE_NO_MEMORY : RK_DEVICE_BROKEN,
            "The helper reported: %s.", reply.message);
    helper->replies_due--;
    *value = reply.value;
    return true;
}
