/* Is the crop worth recognizing? Judged from differences along every eighth row and column. */
#include "ef_internal.h"

int32_t ef_flaws(const ef_header *model, const uint8_t *crop)
{
    int32_t fine = 0, curvature = 0, coarse = 0, bright = 0;
    for (uint32_t line = 0; line < 16; line++) {
        uint32_t step = line % 2 ? EF_CROP_SIDE : 1, position = 4 + line / 2 * 8;
        const uint8_t *pixel = crop + position * (EF_CROP_SIDE + 1 - step);
        for (uint32_t i = 0; i < EF_CROP_SIDE - 4; i++, pixel += step) {
            int32_t here = pixel[0], next = pixel[step];
            fine += ef_abs(next - here);
            curvature += ef_abs(here - 2 * next + pixel[2 * step]);
            coarse += ef_abs(pixel[4 * step] - here);
            bright += here >= 250;
        }
    }
    int32_t reference = coarse ? coarse : 1;
    return (coarse < model->min_contrast ? EF_FLAT : 0) | (bright > model->max_bright ? EF_SATURATED : 0) |
           (256 * fine / reference > model->max_noise ? EF_NOISY : 0) |
           (256 * curvature / reference < model->min_sharpness ? EF_BLURRED : 0);
}
