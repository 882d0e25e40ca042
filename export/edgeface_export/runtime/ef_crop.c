/* Cutting the crop from a frame, for boards that have their own face detector. */
#include "ef_internal.h"

/* x and y in 65536ths of a pixel. Edge pixels repeat outwards. */
static int32_t bilinear(const uint8_t *frame, int32_t width, int32_t height, int32_t stride, int32_t x, int32_t y)
{
    x = ef_clamp(x, 0, (width - 1) << 16) >> 8;
    y = ef_clamp(y, 0, (height - 1) << 16) >> 8;
    const uint8_t *top = frame + (y >> 8) * stride + (x >> 8), *bottom = y & 255 ? top + stride : top;
    int32_t right = (x & 255) != 0;
    int32_t upper = 256 * top[0] + (x & 255) * (top[right] - top[0]);
    int32_t lower = 256 * bottom[0] + (x & 255) * (bottom[right] - bottom[0]);
    return (256 * upper + (y & 255) * (lower - upper) + 32768) >> 16;
}

int ef_crop(const uint8_t *frame, int32_t width, int32_t height, int32_t stride, const int32_t eyes[4], uint8_t *crop)
{
    if (!frame || !eyes || !crop || width < 1 || height < 1 || width > 4096 || height > 4096 || stride < width ||
        stride > 65536)
        return EF_ERR_ARGUMENT;
    for (uint32_t i = 0; i < 4; i++)
        if (eyes[i] < 0 || eyes[i] >= 16 * (i % 2 ? height : width))
            return EF_ERR_ARGUMENT;
    int32_t across = eyes[2] - eyes[0], down = eyes[3] - eyes[1];
    if (across < 16)
        return EF_ERR_ARGUMENT;
    /* Averaging n x n samples, at most two frame pixels apart, stands in for each crop pixel's area. */
    int32_t n = ef_clamp((across + ef_abs(down)) / (32 * EF_EYE_DISTANCE) + 1, 2, 8);
    int32_t step_x = across * 2048 / (EF_EYE_DISTANCE * n), step_y = down * 2048 / (EF_EYE_DISTANCE * n);
    for (int32_t pixel = 0; pixel < EF_CROP_BYTES; pixel++) {
        int32_t sum = 0;
        for (int32_t sample = 0; sample < n * n; sample++) {
            /* From the left eye, in halves of a sample. */
            int32_t u = 2 * (n * (pixel % EF_CROP_SIDE - EF_LEFT_EYE_X) + sample % n) + 1;
            int32_t v = 2 * (n * (pixel / EF_CROP_SIDE - EF_LEFT_EYE_Y) + sample / n) + 1;
            sum += bilinear(frame, width, height, stride, eyes[0] * 4096 + u * step_x - v * step_y,
                            eyes[1] * 4096 + u * step_y + v * step_x);
        }
        crop[pixel] = (uint8_t)((sum + n * n / 2) / (n * n));
    }
    return EF_OK;
}
