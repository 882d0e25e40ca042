/* Taking the light out of an image: each pixel against its surroundings, over the local contrast. */
#include "ef_net.h"

#define MEAN_RADIUS 3
#define CONTRAST_RADIUS 7
#define GREY_FLOOR 4
#define CONTRAST_FLOOR 6
#define QUOTIENT_SCALE 512
#define INPUT_SCALE 32

/* Both passes slide a window over their source, with edge pixels repeated outwards. `columns` holds its
 * sum for each column. The first pass reads `image`, and the second the sizes of the quotients. */
static inline void pass(const uint8_t *image, int16_t *quotients, int8_t *input, int32_t height, int32_t width,
                        int32_t *columns, int second)
{
    int32_t radius = second ? CONTRAST_RADIUS : MEAN_RADIUS, area = (2 * radius + 1) * (2 * radius + 1);
    for (int32_t x = 0; x < width; x++)
        columns[x] = 0;
    for (int32_t y = -2 * radius; y < height; y++) {
        int32_t enters = width * ef_clamp(y + radius, 0, height - 1);
        int32_t leaves = width * ef_clamp(y - radius - 1, 0, height - 1), full = y > 0;
        for (int32_t x = 0; x < width; x++)
            columns[x] += second ? ef_abs(quotients[enters + x]) - full * ef_abs(quotients[leaves + x])
                                 : image[enters + x] - full * image[leaves + x];
        if (y < 0)
            continue;
        int32_t sum = 0;
        for (int32_t x = -radius; x <= radius; x++)
            sum += columns[ef_clamp(x, 0, width - 1)];
        for (int32_t x = 0, at = y * width; x < width; x++, at++) {
            if (second) {
                int32_t scaled = quotients[at] * INPUT_SCALE * area / (sum + CONTRAST_FLOOR * area);
                input[at] = (int8_t)ef_clamp(scaled, -127, 127);
            } else {
                int32_t own = image[at] * area;
                quotients[at] = (int16_t)((own - sum) * QUOTIENT_SCALE / (own + sum + GREY_FLOOR * area));
            }
            sum += columns[x + radius + 1 < width ? x + radius + 1 : width - 1] - columns[x > radius ? x - radius : 0];
        }
    }
}

void ef_normalize_light(const uint8_t *image, uint32_t height, uint32_t width, int8_t *input)
{
    uint32_t plane = ef_align(height * width);
    int16_t *quotients = (int16_t *)(void *)(input + plane);
    int32_t *columns = (int32_t *)(void *)(input + 3 * plane);
    for (int second = 0; second < 2; second++)
        pass(image, quotients, input, (int32_t)height, (int32_t)width, columns, second);
}
