/*
 * protocol.h: what a backend and its helper say to each other.
 *
 * Requests and replies are packets on a socket, and replies come in order. Vectors and answers lie
 * in a shared window of two buffers, so that the backend fills one while the helper empties the
 * other.
 */
#ifndef RINGKM_PROTOCOL_H
#define RINGKM_PROTOCOL_H

#include "core/device/layout.h"
#include "kernels/kernels.h"

#define RK_PROTOCOL 0x726b0001U
#define RK_HELPER_SOCKET 0
#define RK_HELPER_WINDOW 3

#define RK_BUFFERS 2
#define RK_BUFFER_BYTES ((size_t)16 << 20)
#define RK_MOST_DEVICES 16
#define RK_MOST_TABLES 32
#define RK_MOST_SEARCHED 262144 /* rows in one request */

typedef enum RkOperation {
    RK_OP_LIST, /* lists RkDeviceInfos in the first buffer; the value counts them */
    RK_OP_OPEN, /* builds the kernels for a device; the value is an RkKernelKind */
    RK_OP_RUN,  /* takes vectors from a buffer into a table, then searches rows of that table */
    RK_OP_FREE  /* drops a table, without a reply */
} RkOperation;

typedef enum RkKernelKind {
    RK_KERNEL_PORTABLE,
    RK_KERNEL_DOT,
    RK_KERNEL_TENSOR,
    RK_KERNEL_KINDS
} RkKernelKind;

static inline const char *rk_kernel_name(RkKernelKind kind)
{
    return kind == RK_KERNEL_TENSOR ? "tensor" : kind == RK_KERNEL_DOT ? "dot" : "portable";
}

typedef struct RkRequest {
    uint32_t protocol, operation;
    uint32_t device;
    uint32_t buffer;
    uint32_t table, capacity, values; /* a table that had another shape starts afresh */
    uint32_t sent;                    /* vectors in the buffer */
    uint32_t first, searched;         /* the rows whose answers are to go to the buffer */
    uint32_t center_table, centers;
    uint32_t width; /* of each shortlist */
    float margin;   /* it has every center within the row's radius and this much of the nearest */
} RkRequest;

typedef enum RkReplyStatus { RK_REPLY_DONE, RK_REPLY_NO_MEMORY, RK_REPLY_FAILED } RkReplyStatus;

typedef struct RkReply {
    uint32_t protocol, status, value;
    char message[180];
} RkReply;

typedef enum RkDeviceType { RK_DEVICE_GPU, RK_DEVICE_CPU, RK_DEVICE_OTHER } RkDeviceType;

typedef struct RkDeviceInfo {
    char name[96], platform[96];
    uint32_t type, compute_units;
    uint64_t memory, largest_buffer;
} RkDeviceInfo;

/* A vector in a buffer is this, and then its RK_INT16 values. */
typedef struct RkVectorHead {
    RkRowHead terms;
    float radius;
    uint32_t slot; /* in the table */
    uint32_t unused[2];
} RkVectorHead;

static inline size_t rk_vector_bytes(size_t values)
{
    return sizeof(RkVectorHead) + sizeof(int16_t) * values;
}

/* On the device it also has an 8-bit copy, with terms of its own. */
static inline size_t rk_device_vector_bytes(size_t values)
{
    return rk_vector_bytes(values) + sizeof(RkRowHead) + values;
}

static inline size_t rk_answer_bytes(size_t width)
{
    return sizeof(float) + sizeof(int32_t) * width;
}

#endif
