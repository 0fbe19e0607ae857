/*
 * reply.c: checks a helper's packets, and its list of devices.
 */
#include "core/device/reply.h"

/* ASCII is valid in every server encoding. */
static void make_printable(char *text, size_t size)
{
    text[size - 1] = '\0';
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

bool rk_read_reply(const void *packet, size_t bytes, uint32_t largest_value, RkReply *reply)
{
    if (bytes != sizeof *reply)
        return false;
    memcpy(reply, packet, sizeof *reply);
    make_printable(reply->message, sizeof reply->message);
    return reply->protocol == RK_PROTOCOL && reply->status <= RK_REPLY_FAILED &&
           reply->value <= largest_value;
}

bool rk_read_device_info(const void *from, RkDeviceInfo *info)
{
    rk_copy_from_window(info, from, sizeof *info);
    make_printable(info->name, sizeof info->name);
    make_printable(info->platform, sizeof info->platform);
    return info->type <= RK_DEVICE_OTHER && info->compute_units >= 1 &&
           info->compute_units <= INT32_MAX && info->memory <= INT64_MAX &&
           info->largest_buffer <= INT64_MAX;
}
