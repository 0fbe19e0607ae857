/*
 * table.h: compiles the generic loops with an instruction set's primitives, and lists them.
 *
 * Expects TABLE and TABLE_NAME; CENTER_STEP, the centers that a sweep holds in registers;
 * BYTE_LIMIT, the largest magnitude of an RK_INT8 row; and BYTE_BIAS and WORD_COSTS, for RkKernels.
 */

#include "kernels/records.h"
#include "kernels/doubles.h"
#include "kernels/logarithm.h"
#include "kernels/limbs.h"
#include "kernels/pack.h"
#include "kernels/sweep.h"
#include "kernels/pairs.h"
#include "kernels/cutoffs.h"
#include "kernels/peaks.h"

extern const RkKernels TABLE;
const RkKernels TABLE = {
    .name = TABLE_NAME,
    .lanes = LANES,
    .word_cost = {WORD_COSTS},
    .compact = compact,
    .inspect = inspect,
    .encode = encode,
    .decode = decode,
    .scatter = scatter,
    .judge = judge,
    .judge_all = judge_all,
    .largest = largest,
    .smallest = smallest,
    .sum = sum,
    .square = square,
    .shift_and_sum = shift_and_sum,
    .shift_and_square = shift_and_square,
    .rescale = rescale,
    .blend = blend,
    .square_root = square_root,
    .log_one_plus = log_one_plus,
    .multiply_exactly = multiply_exactly,
    .square_exactly = square_exactly,
    .accumulate = accumulate,
    .round_limbs = round_limbs,
    .divide = divide,
    .byte_bias = BYTE_BIAS,
    .pack = pack,
    .pack_sparse = pack_sparse,
    .sweep = sweep,
    .pairs = pairs,
    .list_pairs = list_pairs,
    .spend_leads = spend_leads,
    .lower_bounds_within = lower_bounds_within,
    .lower_bounds_to_bytes = lower_bounds_to_bytes,
    .bytes_within = bytes_within,
    .peak_hits = peak_hits,
};
