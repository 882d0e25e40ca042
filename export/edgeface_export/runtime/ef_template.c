/* Templates: scoring against one, and making one from embeddings. */
#include "ef_internal.h"

/* Reads a template's values in order. A code u stands for (2 * u - levels) * step / 256, rounded down. */
typedef struct {
    const uint8_t *next;
    uint32_t codes, bits, levels, slope, base;
} reader;

#define LIFT 2048 /* above any value, so that the rounding shift sees no negative number */

static inline reader read_template(const uint8_t *record, uint32_t bits)
{
    uint32_t levels = (1u << bits) - 1, step = ef_u16(record + 2);
    reader values = {record + EF_RECORD_HEADER, 1, bits, levels, 2 * step, 256 * LIFT - levels * step};
    return values;
}

static inline int32_t next_value(reader *values)
{
    if (values->codes == 1) /* only the marker above the last byte's codes is left */
        values->codes = *values->next++ | 256u;
    uint32_t code = values->codes & values->levels;
    values->codes >>= values->bits;
    return (int32_t)((values->base + code * values->slope) >> 8) - LIFT;
}

/* For unit vectors this is 10000 times the cosine. */
int32_t ef_score(const ef_device *device)
{
    reader values = read_template(device->scratch, device->model.template_bits);
    uint32_t squares = 0;
    for (uint32_t dim = 0; dim < device->model.dims; dim++) {
        uint32_t difference = (uint32_t)(device->values[dim] - next_value(&values));
        squares += difference * difference;
    }
    return 10000 - (int32_t)(squares / 200);
}

EF_BEGIN_COLD

/* Average the enrolled photos with those that the record already stands for, and store the result. */
void ef_merge(ef_device *device)
{
    uint8_t *record = device->scratch;
    int32_t *mean = device->values;
    uint32_t dims = device->model.dims, bits = device->model.template_bits;
    int32_t before = record[4], photos = before + device->enroll_photos;
    reader old = read_template(record, bits);
    for (uint32_t dim = 0; dim < dims; dim++)
        mean[dim] = (device->total[dim] + before * ef_clamp(next_value(&old), -EF_LIMIT, EF_LIMIT)) / photos;
    if (device->model.cosine)
        ef_set_length(mean, dims, EF_UNIT);

    int32_t spread = 0, squares = 0, level_squares = 0, levels = (1 << bits) - 1;
    for (uint32_t dim = 0; dim < dims; dim++) {
        spread += ef_abs(mean[dim]);
        squares += mean[dim] * mean[dim];
    }
    /* With few bits it pays to clip the largest values: at `bits` times the mean magnitude. */
    int32_t range = ef_clamp(spread * (int32_t)bits / (int32_t)dims, 1, ef_peak(mean, dims));
    ef_copy(record + EF_RECORD_HEADER, NULL, (dims * bits + 7) / 8);
    for (uint32_t dim = 0; dim < dims; dim++) {
        int32_t code = ef_clamp((mean[dim] * levels + range * (levels + 1)) / (2 * range), 0, levels);
        record[EF_RECORD_HEADER + dim * bits / 8] |= (uint8_t)(code << (dim * bits % 8));
        level_squares += (2 * code - levels) * (2 * code - levels);
    }
    /* The step gives the stored template the length of the mean, and keeps its values within the limit. */
    int32_t step = 2048 * ef_sqrt((uint32_t)squares) / ef_sqrt(64 * (uint32_t)level_squares);
    ef_put16(record + 2, (uint32_t)ef_clamp(step, 0, bits > 2 ? 256 * EF_LIMIT / levels : 65535));
    record[4] = (uint8_t)ef_clamp(photos, 0, 255);
}

EF_END_COLD
