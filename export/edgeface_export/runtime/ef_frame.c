/* Cutting grey pictures from a camera's frame, where it lies. Grey values are in 256ths of a level. */
#include "ef_frame.h"
#include "ef_simd.h"

#define RUN 32 /* pixels of a row at a time */

typedef struct {
    const uint8_t *pixels;
    uint32_t stride, last_x, last_y, pixel_bytes;
    int32_t step_x, step_y;
    const uint32_t *end;               /* of the run's sums */
    const uint16_t *firsts, *seconds; /* the parts of an RGB565 pixel's two bytes */
} walk;

/* Grey is linear in the two bytes of RGB565, so a table for each gives its part, by BT.601's weights. */
static void fill_parts(uint16_t *low, uint16_t *high)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        low[byte] = (uint16_t)(608 * (byte >> 5) + 240 * (byte & 31));
        high[byte] = (uint16_t)(630 * (byte >> 3) + 608 * 8 * (byte & 7));
    }
}

EF_PRIMITIVE uint32_t between(uint32_t first, uint32_t second, uint32_t place)
{
    return 32 * first + (place >> 11 & 31) * (second - first);
}

EF_PRIMITIVE uint32_t within(int32_t place, uint32_t last)
{
    uint32_t positive = (uint32_t)(place < 0 ? 0 : place);
    return positive > last ? last : positive;
}

/* Add one point of each pixel to `sums`, bilinearly, at 32nds of the frame's pixels. */
EF_APART void add_grey(const walk *w, int32_t x, int32_t y, uint32_t *sums)
{
    uint32_t next = w->pixel_bytes;
    do {
        uint32_t at_x = within(x, w->last_x), at_y = within(y, w->last_y);
        const uint8_t *top = w->pixels + (at_y >> 16) * w->stride + (at_x >> 16) * next, *bottom = top + w->stride;
        *sums += 256 * between(between(top[0], top[next], at_x), between(bottom[0], bottom[next], at_x), at_y);
        x += w->step_x, y += w->step_y;
    } while (++sums != w->end);
}

/* The same for RGB565. */
EF_APART void add_colour(const walk *w, int32_t x, int32_t y, uint32_t *sums)
{
    const uint16_t *firsts = w->firsts, *seconds = w->seconds;
    do {
        uint32_t at_x = within(x, w->last_x), at_y = within(y, w->last_y);
        const uint8_t *row = w->pixels + (at_y >> 16) * w->stride + (at_x >> 16) * 2;
        uint32_t top = between(firsts[row[0]] + seconds[row[1]], firsts[row[2]] + seconds[row[3]], at_x);
        row += w->stride;
        *sums += between(top, between(firsts[row[0]] + seconds[row[1]], firsts[row[2]] + seconds[row[3]], at_x), at_y);
        x += w->step_x, y += w->step_y;
    } while (++sums != w->end);
}

void ef_sample(const ef_frame *frame, const ef_pose *pose, const ef_picture *picture, uint16_t *tables, uint8_t *out)
{
    int32_t side = (int32_t)picture->side, sign = picture->mirror ? -1 : 1;
    int32_t half_x = pose->step_x / (2 * side), half_y = pose->step_y / (2 * side);
    uint32_t sums[RUN], whole = picture->count * 256 * 32 * 32;
    int swapped = frame->format == EF_RGB565_BE, colour = swapped || frame->format == EF_RGB565_LE;
    walk w;
    w.firsts = tables + 256 * swapped, w.seconds = tables + 256 * !swapped;
    if (colour)
        fill_parts(tables, tables + 256);
    w.pixels = frame->pixels + (frame->format == EF_UYVY);
    w.pixel_bytes = frame->format == EF_GREY ? 1 : 2, w.stride = (uint32_t)frame->stride;
    /* Just short of the last pixel, so that there is always a next one. */
    w.last_x = (uint32_t)(frame->width - 1) * 65536 - 1, w.last_y = (uint32_t)(frame->height - 1) * 65536 - 1;
    w.step_x = 2 * side * sign * half_x, w.step_y = 2 * side * sign * half_y;
    ef_copy(sums, NULL, sizeof sums);
    for (int32_t row = 0, height = (int32_t)picture->height; row < height; row++)
        for (int32_t column = 0, width = (int32_t)picture->width; column < width; column += RUN) {
            w.end = sums + (width - column < RUN ? width - column : RUN);
            for (int32_t point = 0; point < (int32_t)picture->count; point++) {
                /* From the middle of the picture, in halves of the points' spacing. */
                int32_t u = sign * (2 * (side * column + point % side) + 1 - side * width);
                int32_t v = 2 * (side * row + (point + point / side) % side) + 1 - side * height;
                (colour ? add_colour : add_grey)(&w, pose->x + u * half_x - v * half_y, pose->y + u * half_y + v * half_x, sums);
            }
            for (uint32_t *sum = sums; sum < w.end; *sum++ = 0)
                *out++ = (uint8_t)((*sum + whole / 2) / whole);
        }
}
