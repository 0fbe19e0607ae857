/*
 * main.c: ringkm-opencl, the program that keeps OpenCL drivers out of PostgreSQL's backends.
 *
 * Usage: ringkm-opencl CACHE_DIRECTORY, with the descriptors that core/device/protocol.h names.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "opencl/engine.h"

/* A driver may install signal handlers that interrupt calls. False once the backend has gone. */
static bool receive(RkRequest *request)
{
    return TEMP_FAILURE_RETRY(recv(RK_HELPER_SOCKET, request, sizeof *request, 0)) > 0;
}

static void reply(RkReply packet)
{
    packet.protocol = RK_PROTOCOL;
    if (TEMP_FAILURE_RETRY(send(RK_HELPER_SOCKET, &packet, sizeof packet, MSG_NOSIGNAL)) < 0)
        _exit(EXIT_FAILURE);
}

void give_up(RkReplyStatus status, const char *format, ...)
{
    RkReply packet = {.status = status};
    RkRequest ignored;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(packet.message, sizeof packet.message, format, arguments);
    va_end(arguments);
    reply(packet);
    /* Were the socket closed now, the backend could meet that before it has read the reason. */
    while (receive(&ignored))
        ;
    _exit(EXIT_FAILURE);
}

void check(cl_int error, const char *doing)
{
    if (error == CL_SUCCESS)
        return;
    give_up(error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ||
                    error == CL_INVALID_BUFFER_SIZE
                ? RK_REPLY_NO_MEMORY
                : RK_REPLY_FAILED,
            "OpenCL error %d while %s", error, doing);
}

/* When memory runs out, the kernel had better kill this than a backend, which restarts them all. */
static void volunteer_for_oom_killer(void)
{
    FILE *file = fopen("/proc/self/oom_score_adj", "we");

    if (!file)
        return;
    (void)fputs("1000", file);
    (void)fclose(file);
}

static void detach_from_backend(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The client's socket and the data files. */
    closefrom(RK_HELPER_WINDOW);
    fcntl(RK_HELPER_SOCKET, F_SETFD, FD_CLOEXEC);
    volunteer_for_oom_killer();
}

/* Drivers keep built kernels themselves, under a home that the server's user may not have. */
static void cache_kernels_in(const char *directory)
{
    mkdir(directory, S_IRWXU | S_IRGRP | S_IXGRP);
    setenv("XDG_CACHE_HOME", directory, true);
    setenv("CUDA_CACHE_PATH", directory, false);
    /* And not in the data directory itself, should a driver leave files where it runs. */
    if (chdir(directory) != 0 && chdir("/") != 0)
        give_up(RK_REPLY_FAILED, "could not change directory");
}

static uint32_t list_devices(RkDeviceInfo *infos)
{
    cl_device_id devices[RK_MOST_DEVICES];
    const int count = find_devices(devices);

    for (int i = 0; i < count; i++)
        infos[i] = describe_device(devices[i]);
    return (uint32_t)count;
}

static uint32_t open_device(Engine *engine, uint32_t number)
{
    cl_device_id devices[RK_MOST_DEVICES];

    if (number >= (uint32_t)find_devices(devices))
        give_up(RK_REPLY_FAILED, "device %u has gone", number);
    return open_engine(engine, devices[number]);
}

static void serve(Engine *engine, const RkRequest *request, char *window)
{
    if (request->protocol != RK_PROTOCOL)
        give_up(RK_REPLY_FAILED, "it is of another version than this connection's ringkm");
    if (request->operation == RK_OP_LIST) {
        reply((RkReply){.value = list_devices((RkDeviceInfo *)window)});
    } else if (request->operation == RK_OP_OPEN) {
        reply((RkReply){.value = open_device(engine, request->device)});
    } else if (request->operation == RK_OP_FREE) {
        free_table(&engine->tables[request->table]);
    } else {
        check(run_request(engine, request, window + RK_BUFFER_BYTES * request->buffer),
              "searching");
        reply((RkReply){});
    }
}

int main(int argc, char **argv)
{
    static Engine engine;
    RkRequest request = {};
    char *window = mmap(NULL, RK_BUFFERS * RK_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                        RK_HELPER_WINDOW, 0);

    if (argc != 2 || window == MAP_FAILED) {
        (void)fputs("ringkm-opencl is started by the ringkm extension, and not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    detach_from_backend();
    cache_kernels_in(argv[1]);
    while (receive(&request))
        serve(&engine, &request, window);
    /* A driver's exit handlers could only delay the end. */
    _exit(EXIT_SUCCESS);
}
