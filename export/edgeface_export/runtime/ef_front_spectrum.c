/* Fourier features of square blocks, one row of frequencies at a time. */
#include "ef_internal.h"

#if EF_STAGE == EF_STAGE_SPECTRUM

/* u16 period, u8 blocks, u8 skew; the blocks; then one period of 1024 * cosine as i16. */
enum { BLOCKS = 2, SKEW, BLOCK_TABLE };
enum { X, Y, SIDE, ROWS, FIRST_COLUMN, COLUMNS, FORM, BLOCK_BYTES = 8 };
enum { PHASOR, ANGLE, CARTESIAN, AMPLITUDE };

static const uint8_t *cosines(const uint8_t *front) { return front + BLOCK_TABLE + BLOCK_BYTES * front[BLOCKS]; }

int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features)
{
    if (size < BLOCK_TABLE)
        return -1;
    uint32_t period = ef_u16(front);
    if ((period != 64 && period != 4096) || size != BLOCK_TABLE + BLOCK_BYTES * front[BLOCKS] + 2 * period)
        return -1;
    for (uint32_t i = 0; i < period; i++)
        if (ef_abs((int16_t)ef_u16(cosines(front) + 2 * i)) > 1024)
            return -1;
    for (const uint8_t *block = front + BLOCK_TABLE; block < cosines(front); block += BLOCK_BYTES) {
        if (!block[SIDE] || block[X] + block[SIDE] > EF_CROP_SIDE || block[Y] + block[SIDE] > EF_CROP_SIDE ||
            block[FORM] > AMPLITUDE)
            return -1;
        features -= (uint32_t)block[ROWS] * block[COLUMNS] * (block[FORM] % 2 ? 1 : 2);
    }
    return features ? -1 : 4 * EF_CROP_SIDE;
}

/* 128 is pi. */
static int32_t angle(int32_t re, int32_t im)
{
    uint32_t across = (uint32_t)ef_abs(re), up = (uint32_t)ef_abs(im);
    uint32_t high = across > up ? across : up, low = across > up ? up : across;
    uint32_t ratio = 256 * low / (high ? high : 1);
    int32_t result = (int32_t)((ratio * (11008 - 11 * ratio) + 32768) / 65536);
    result = up > across ? 64 - result : result;
    result = re < 0 ? 128 - result : result;
    return im < 0 ? -result : result;
}

static void emit_signed(ef_device *device, int32_t value) { ef_emit(device, (uint32_t)ef_clamp(value + 128, 0, 255)); }

/* re and im are in quarters of a grey level. `emphasis` evens out the fall of amplitude with frequency. */
static void emit_bin(ef_device *device, const uint8_t *block, int32_t re, int32_t im, uint32_t emphasis)
{
    int32_t length = (int32_t)(ef_magnitude(re, im) / 32), divisor = 8 * block[SIDE] * block[SIDE];
    if (block[FORM] == PHASOR) {
        emit_signed(device, re * 127 / (length ? length : 1));
        emit_signed(device, im * 127 / (length ? length : 1));
    } else if (block[FORM] == ANGLE) {
        emit_signed(device, angle(re, im));
    } else if (block[FORM] == CARTESIAN) {
        emit_signed(device, (int32_t)((uint32_t)re * emphasis) / divisor);
        emit_signed(device, (int32_t)((uint32_t)im * emphasis) / divisor);
    } else {
        emit_signed(device, (int32_t)((uint32_t)length * emphasis / (uint32_t)divisor) - 128);
    }
}

static void transform_row(ef_device *device, const uint8_t *crop, const uint8_t *block, uint32_t row)
{
    const uint8_t *table = cosines(device->front), *corner = crop + block[Y] * EF_CROP_SIDE + block[X];
    uint32_t period = ef_u16(device->front), mask = period - 1, side = block[SIDE], step = period / side;
    int16_t *partial = (int16_t *)(void *)device->scratch;
    /* A quarter period on, the cosine is minus the sine. */
#define COS(index) (int16_t) ef_u16(table + 2 * ((index) & mask))
#define MINUS_SIN(index) COS((index) + period / 4)
    for (uint32_t x = 0; x < side; x++) {
        int32_t re = 0, im = 0;
        for (uint32_t y = 0, index = 0; y < side; y++, index += row * step) {
            re += corner[y * EF_CROP_SIDE + x] * COS(index);
            im += corner[y * EF_CROP_SIDE + x] * MINUS_SIN(index);
        }
        /* Rounded to nearest: truncating would bias every bin of column 0. The offset keeps it positive. */
        partial[2 * x] = (int16_t)((re + (1 << 24) + 512) / 1024 - (1 << 14));
        partial[2 * x + 1] = (int16_t)((im + (1 << 24) + 512) / 1024 - (1 << 14));
    }
    for (int32_t column = (int8_t)block[FIRST_COLUMN], left = block[COLUMNS]; left; column++, left--) {
        /* The skew turns the 2-D transform into the 1-D transform of the rows laid end to end. */
        uint32_t advance = (uint32_t)column * step + row * device->front[SKEW], re = 0, im = 0;
        for (uint32_t x = 0, index = 0; x < side; x++, index += advance) {
            re += (uint32_t)(partial[2 * x] * COS(index) - partial[2 * x + 1] * MINUS_SIN(index));
            im += (uint32_t)(partial[2 * x] * MINUS_SIN(index) + partial[2 * x + 1] * COS(index));
        }
        emit_bin(device, block, (int32_t)re / 256, (int32_t)im / 256, 1 + 4 * (row + (uint32_t)ef_abs(column)));
    }
}

void ef_front_run(ef_device *device, const uint8_t *crop)
{
    for (const uint8_t *block = device->front + BLOCK_TABLE; block < cosines(device->front); block += BLOCK_BYTES)
        for (uint32_t row = 0; row < block[ROWS]; row++)
            transform_row(device, crop, block, row);
}

#endif
