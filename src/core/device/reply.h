/*
 * reply.h: reads what a helper has written. Whatever the bytes, what comes out is in range.
 *
 * The helper can change the window at any moment, so each reader copies first and checks the copy.
 */
#ifndef RINGKM_REPLY_H
#define RINGKM_REPLY_H

#include "core/device/protocol.h"

static inline void rk_copy_from_window(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
    /* Keeps the compiler from reading the window again in place of the copy, even a local one. */
    __asm__ volatile("" : : "r"(to) : "memory");
}

/* Texts come out as printable ASCII. Each returns false if the bytes make no sense. */
bool rk_read_reply(const void *packet, size_t bytes, uint32_t largest_value, RkReply *reply);
bool rk_read_device_info(const void *from, RkDeviceInfo *info);

/* shortlist has room for width. If must_list, it may not be empty. */
static inline bool rk_read_answer(const void *from, int width, int centers, bool must_list,
                                  float *low, int32_t *shortlist)
{
    rk_copy_from_window(low, from, sizeof *low);
    rk_copy_from_window(shortlist, (const char *)from + sizeof *low, sizeof *shortlist * width);

    bool sound = *low >= 0 && shortlist[0] >= RK_TOO_MANY && shortlist[0] < centers &&
                 !(must_list && shortlist[0] == RK_NO_MORE);

    for (int i = 1; i < width; i++)
        sound &= shortlist[i] == RK_NO_MORE ||
                 (shortlist[i - 1] >= 0 && shortlist[i] >= 0 && shortlist[i] < centers);
    return sound;
}

#endif
