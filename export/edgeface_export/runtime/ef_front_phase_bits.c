/* Binarized phase: chosen sign bits of 15 x 15 overlapping 8x8 windows.
 *
 * The kernels are separable, and windows four rows apart share half their rows, so each row is filtered
 * once for every column of windows. */
#include "ef_internal.h"
#include "ef_simd.h"

#if EF_STAGE == EF_STAGE_PHASE_BITS

#define WINDOWS 15
#define TAP_BYTES 24 /* eight each of window, zero-sum cosine and sine; then a byte a window of the signs kept */

enum { WINDOW, COSINE, SINE };

typedef struct {
    int16_t rows[3][EF_CROP_SIDE]; /* one column of windows, filtered along x */
} filtered;

int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features)
{
    if (size < TAP_BYTES + WINDOWS * WINDOWS)
        return -1;
    for (uint32_t bit = 0; bit < 8 * WINDOWS * WINDOWS; bit++)
        features -= front[TAP_BYTES + bit / 8] >> bit % 8 & 1;
    return features ? -1 : (int32_t)sizeof(filtered);
}

static void filter_rows(const uint8_t *restrict pixels, const int8_t *restrict taps, filtered *restrict out)
{
    for (uint32_t y = 0; y < EF_CROP_SIDE; y++, pixels += EF_CROP_SIDE) {
        int32_t window = 0, cosine = 0, sine = 0;
        EF_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            const int8_t *tap = taps + 4 + (i == 1 ? 2 : i == 2 ? 1 : i); /* stored in ef_dot's order */
            int32_t right = pixels[4 + i], left = pixels[3 - i];
            window += (right + left) * tap[8 * WINDOW];
            cosine += (right + left) * tap[8 * COSINE];
            sine += (right - left) * tap[8 * SINE];
        }
        out->rows[WINDOW][y] = (int16_t)window;
        out->rows[COSINE][y] = (int16_t)cosine;
        out->rows[SINE][y] = (int16_t)sine;
    }
}

/* Bit 2k is the sign of wave k's real part, and bit 2k + 1 that of its imaginary part. */
static uint32_t signs(const filtered *in, const int8_t *taps, uint32_t y)
{
#define RESPONSE(across, down) ef_dot(in->rows[across] + y, taps + 8 * (down), 8)
    int32_t re_x = RESPONSE(COSINE, WINDOW), im_x = RESPONSE(SINE, WINDOW);
    int32_t re_y = RESPONSE(WINDOW, COSINE), im_y = RESPONSE(WINDOW, SINE);
    /* A Hann-windowed cosine is the zero-sum one plus half the window, which brings in the axis terms. */
    int32_t even = 2 * RESPONSE(COSINE, COSINE) + re_x + re_y, odd = 2 * RESPONSE(SINE, SINE);
    int32_t odd_x = 2 * RESPONSE(SINE, COSINE) + im_x, odd_y = 2 * RESPONSE(COSINE, SINE) + im_y;
    return (uint32_t)((re_x > 0) | (im_x > 0) << 1 | (re_y > 0) << 2 | (im_y > 0) << 3 | (even > odd) << 4 |
                      (odd_y > -odd_x) << 5 | (even > -odd) << 6 | (odd_y > odd_x) << 7);
}

void ef_front_run(ef_device *device, const uint8_t *crop)
{
    const int8_t *taps = (const int8_t *)device->front;
    const uint8_t *masks = device->front + TAP_BYTES;
    filtered *column = (filtered *)(void *)device->scratch;
    for (uint32_t x = 0; x < 4 * WINDOWS; x += 4) {
        filter_rows(crop + x, taps, column);
        for (uint32_t y = 0; y < 4 * WINDOWS; y += 4) {
            uint32_t mask = *masks++;
            for (uint32_t bits = mask ? signs(column, taps, y) : 0; mask; mask >>= 1, bits >>= 1)
                if (mask & 1)
                    ef_emit(device, bits & 1);
        }
    }
}

#endif
