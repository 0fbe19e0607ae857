/*
 * labeler.h: uses a model on one row at a time. A labeler copies what it needs of the model.
 */
#ifndef RINGKM_LABELER_H
#define RINGKM_LABELER_H

#include "core/apply/labels.h"

typedef struct RkLabeler RkLabeler;

RkLabeler *rk_labeler_create(RkArena *arena, const RkModel *model);

/* A guess at its memory, on the high side. */
size_t rk_labeler_bytes(const RkModel *model);

/* Takes the row that the next three calls are about, if it is usable. Its values must last. */
RkVerdict rk_labeler_load(RkLabeler *labeler, RkVector vector);

/* Faster than rk_labeler_match, since most rows need no exact distance. */
int32_t rk_labeler_cluster(RkLabeler *labeler);
RkMatch rk_labeler_match(RkLabeler *labeler);

/* The count nearest centers, whatever the threshold, nearest first; count is at most all. */
void rk_labeler_nearest(RkLabeler *labeler, int count, RkMatch *matches);

#endif
