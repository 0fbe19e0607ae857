/*
 * layout.h: the numbers that the backend, the helper and the kernels share. Valid OpenCL C too.
 */
#ifndef RINGKM_LAYOUT_H
#define RINGKM_LAYOUT_H

/* Vectors are padded with zeros to a multiple of this many values. */
#define RK_DEVICE_STEP 64

/*
 * An answer is a float, at most the squared distance to any center, and then a shortlist of up to
 * this many centers. A shorter list ends in RK_NO_MORE. If the centers that might be within the
 * radius do not fit, it starts with RK_TOO_MANY.
 */
#define RK_WIDEST_ANSWER 8
#define RK_NO_MORE (-1)
#define RK_TOO_MANY (-2)

/* A work-group of the sweep takes this many rows through as many centers at a time. */
#define RK_SWEEP_TILE 128
#define RK_SWEEP_ITEMS 256
/* It splits each row's centers among this many top lists, of five words each. */
#define RK_TOP_LISTS 8
#define RK_TOP_LIST_WORDS 5

#endif
