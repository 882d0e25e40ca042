/* Windowed plane waves at one node.
 *
 * Each kernel is even or odd along each axis, so the window is first folded into four quarters. Four dot
 * products on quarters then give two complex responses: an eighth of the direct multiplications. */
#include "ef_internal.h"
#include "ef_simd.h"

#if EF_STAGE == EF_STAGE_GABOR

/* Quarters in the order even, odd in both, odd in x, odd in y. Edge pixels repeat outwards. */
static void fold(const uint8_t *restrict image, int32_t side, int32_t x, int32_t y, int32_t half,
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
        for (const int32_t *row = rows; row != rows + 2 * half; row += 2, folded++) {
            int32_t sum_above = right[row[0]] + left[row[0]], slope_above = right[row[0]] - left[row[0]];
            int32_t sum_below = right[row[1]] + left[row[1]], slope_below = right[row[1]] - left[row[1]];
            folded[0] = (int16_t)(sum_below + sum_above);
            folded[quarter] = (int16_t)(slope_below - slope_above);
            folded[2 * quarter] = (int16_t)(slope_below + slope_above);
            folded[3 * quarter] = (int16_t)(sum_below - sum_above);
        }
    }
}

/* The default kernels' two sizes are unrolled, which saves a third of the instructions. */
static int32_t dot(const int16_t *values, const int8_t *taps, uint32_t count)
{
    if (count == 36)
        return ef_dot(values, taps, 36);
    int32_t sum = 0;
    for (; count >= 16; count -= 16, values += 16, taps += 16)
        sum += ef_dot(values, taps, 16);
    return count ? sum + ef_dot(values, taps, 4) : sum; /* an even square is 0 or 4 above a multiple of 16 */
}

void ef_bank(const uint8_t *image, int32_t side, int32_t x, int32_t y, int32_t half, const int8_t *kernels,
             uint32_t waves, int16_t *folded, int32_t *responses)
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

#endif
