/*
 * incremental.h: threshold clustering, after Papenhausen and others. core.h describes a fit.
 */
#ifndef RINGKM_INCREMENTAL_H
#define RINGKM_INCREMENTAL_H

#include "core/apply/labels.h"

/* Given a start, it extends that model, and its rows count those of start. */
RkModel *rk_incremental(RkArena *arena, RkStore *store, const RkModel *start,
                        const RkOptions *options, const RkThresholdOptions *how, RkLabels **labels);

#endif
