/* Windowed plane waves at one node.
 *
 * Each kernel is even or odd along each axis, so the window is first folded into four quarters. Four dot
 * products on quarters then give two complex responses: an eighth of the direct multiplications. */
#include "ef_internal.h"
#include "ef_simd.h"

#if EF_STAGE == EF_STAGE_GABOR || EF_STAGE == EF_STAGE_MIRRORED_GABOR

EF_PRIMITIVE uint32_t two_rows(const uint8_t *column, const int32_t *row)
{
    return column[row[0]] | (uint32_t)column[row[2]] << 16;
}

/* Quarters in the order even, odd in both, odd in x, odd in y, each column by column. Edge pixels repeat
 * outwards. Two rows go at a time, in the halves of a word. */
EF_PRIMITIVE void fold(const uint8_t *restrict image, int32_t side, int32_t x, int32_t y, int32_t half,
                       int16_t *restrict folded)
{
    int32_t quarter = half * half, rows[2 * EF_MAX_HALF];
    for (int32_t row = 0; row < half; row++) {
        rows[2 * row] = (y - 1 - row < 0 ? 0 : y - 1 - row) * side;
        rows[2 * row + 1] = (y + row < side ? y + row : side - 1) * side;
    }
    for (int32_t column = 0; column < half; column++) {
        const uint8_t *left = image + (x - 1 - column < 0 ? 0 : x - 1 - column);
        const uint8_t *right = image + (x + column < side ? x + column : side - 1);
        for (const int32_t *row = rows; row != rows + 2 * half; row += 4, folded += 2) {
            uint32_t left_above = two_rows(left, row), right_above = two_rows(right, row);
            uint32_t left_below = two_rows(left, row + 1), right_below = two_rows(right, row + 1);
            uint32_t above = left_above + right_above, below = left_below + right_below;
            ef_put2(folded, below + above);
            ef_put2(folded + 3 * quarter, ef_subtract2(below, above));
            ef_put2(folded + quarter, ef_subtract2(right_below + left_above, left_below + right_above));
            ef_put2(folded + 2 * quarter, ef_subtract2(right_below + right_above, left_below + left_above));
        }
    }
}

/* The default kernels' two sizes are unrolled, which saves a third of the instructions. */
static inline int32_t dot(const int16_t *values, const int8_t *taps, uint32_t count)
{
    if (count == 36)
        return ef_dot(values, taps, 36);
    int32_t sum = 0;
    for (; count >= 16; count -= 16, values += 16, taps += 16)
        sum += ef_dot(values, taps, 16);
    return count ? sum + ef_dot(values, taps, 4) : sum; /* an even square is 0 or 4 above a multiple of 16 */
}

EF_PRIMITIVE void respond(const uint8_t *image, int32_t side, int32_t x, int32_t y, int32_t half,
                          const int8_t *kernels, uint32_t waves, int16_t *restrict folded, int32_t *restrict responses)
{
    uint32_t quarter = (uint32_t)(half * half);
    fold(image, side, x, y, half, folded);
    for (uint32_t wave = 0; wave < waves; wave += 2, kernels += 4 * quarter, responses += 4) {
        int32_t a = dot(folded, kernels, quarter);
        int32_t b = dot(wave ? folded + quarter : folded, kernels + quarter, quarter);
        int32_t c = dot(folded + 2 * quarter, kernels + 2 * quarter, quarter);
        int32_t d = dot(folded + 3 * quarter, kernels + 3 * quarter, quarter);
        /* The first two waves run along the axes. The others come as mirror images of each other. */
        responses[0] = wave ? a + b : a;
        responses[1] = wave ? c + d : c;
        responses[2] = wave ? a - b : b;
        responses[3] = wave ? d - c : d;
    }
}

void ef_bank(const uint8_t *image, int32_t side, int32_t x, int32_t y, int32_t half, const int8_t *kernels,
             uint32_t waves, int16_t *folded, int32_t *responses)
{
#ifndef __OPTIMIZE_SIZE__ /* with code to spare, the default kernels' sizes get loops of known length */
    if (half == 4)
        respond(image, side, x, y, 4, kernels, waves, folded, responses);
    else if (half == 6)
        respond(image, side, x, y, 6, kernels, waves, folded, responses);
    else
#endif
        respond(image, side, x, y, half, kernels, waves, folded, responses);
}

#endif
