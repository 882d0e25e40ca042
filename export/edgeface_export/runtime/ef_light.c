/* Taking the light out of an image: each pixel against its surroundings, over the local contrast. */
#include "ef_net.h"
#include "ef_simd.h"

#define MEAN_RADIUS 3
#define CONTRAST_RADIUS 7
#define GREY_FLOOR 4
#define CONTRAST_FLOOR 6
#define QUOTIENT_SCALE 512
#define INPUT_SCALE 32

/* Both passes slide a window over their source, with edge pixels repeated outwards. `columns` holds its
 * sum for each column. The first pass reads `image`, and the second the sizes of the quotients. */
EF_PRIMITIVE void pass(const uint8_t *image, int16_t *quotients, int8_t *input, int32_t height, int32_t width,
                       int32_t *columns, int second)
{
    int32_t radius = second ? CONTRAST_RADIUS : MEAN_RADIUS, area = (2 * radius + 1) * (2 * radius + 1);
    for (int32_t x = 0; x < width; x++) /* as for a window wholly above the image */
        columns[x] = (2 * radius + 1) * (second ? ef_abs(quotients[x]) : image[x]);
    for (int32_t y = 1 - radius; y < height; y++) {
        int32_t enters = width * ef_clamp(y + radius, 0, height - 1), leaves = y > radius ? width * (y - radius - 1) : 0;
        const int16_t *new_quotients = quotients + enters, *old_quotients = quotients + leaves;
        const uint8_t *new_pixels = image + enters, *old_pixels = image + leaves;
        for (int32_t x = width - 1; x >= 0; x--)
            columns[x] += second ? ef_abs(new_quotients[x]) - ef_abs(old_quotients[x]) : new_pixels[x] - old_pixels[x];
        if (y < 0)
            continue;
        int32_t sum = (second ? CONTRAST_FLOOR : 0) * area;
        for (int32_t x = 1; x <= radius + 1; x++)
            columns[-x] = columns[0], columns[width - 1 + x] = columns[width - 1];
        for (int32_t x = -radius - 1; x < radius; x++)
            sum += columns[x];
        const uint8_t *pixel = image + y * width;
        int16_t *quotient = quotients + y * width;
        int8_t *out = input + y * width;
        for (const int32_t *column = columns; column < columns + width; column++, quotient++) {
            sum += column[radius] - column[-radius - 1];
            if (second) {
                *out++ = (int8_t)ef_clamp(*quotient * (INPUT_SCALE * area) / sum, -127, 127);
            } else {
                int32_t own = *pixel++ * area;
                *quotient = (int16_t)((own - sum) * QUOTIENT_SCALE / (own + sum + GREY_FLOOR * area));
            }
        }
    }
}

void ef_normalize_light(const uint8_t *image, uint32_t height, uint32_t width, int8_t *input)
{
    uint32_t plane = ef_align(height * width);
    int16_t *quotients = (int16_t *)(void *)(input + plane);
    int32_t *columns = (int32_t *)(void *)(input + 3 * plane) + CONTRAST_RADIUS + 1;
    pass(image, quotients, input, (int32_t)height, (int32_t)width, columns, 0);
    pass(image, quotients, input, (int32_t)height, (int32_t)width, columns, 1);
}
