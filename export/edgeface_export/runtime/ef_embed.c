/* The projection. Features stream through in chunks, so they are never stored. */
#include "ef_internal.h"
#include "ef_simd.h"

#define LEVELS ((1u << EF_WEIGHT_BITS) - 1) /* a code u stands for the weight 2 * u - LEVELS */
#define PAIRS_IN_WORD (16 / EF_WEIGHT_BITS)

void ef_project_chunk(ef_device *device)
{
    const int16_t *restrict chunk = device->chunk;
    const uint32_t *restrict weights = device->next_weights;
    int32_t *restrict sums = device->values;
    uint32_t rows = device->model.dims + 1u;
#if EF_STAGE == EF_STAGE_PHASE_BITS && EF_WEIGHT_BITS == 1 /* bits times bits is a count */
    uint32_t bits = 0;
    for (uint32_t pair = 0; pair < EF_CHUNK / 2; pair++)
        bits |= ef_get2(chunk + 2 * pair) << pair;
    for (uint32_t row = 0; row < rows; row++)
        sums[row] += ef_popcount(bits & *weights++);
#elif EF_WEIGHT_BITS == 1 /* a bit only chooses, so four features go at a time */
    uint32_t words[8];
    EF_UNROLL
    for (uint32_t k = 0; k < 8; k++)
        words[k] = ef_get2(chunk + 2 * k) | ef_get2(chunk + 2 * k + 16) << 8;
    for (uint32_t row = 0; row < rows; row++)
        sums[row] = (int32_t)ef_add_chosen(words, *weights++, (uint32_t)sums[row]);
#else
    for (uint32_t row = 0; row < rows; row++, weights += EF_WEIGHT_BITS) {
        int32_t sum = sums[row];
        /* Neighbouring features' codes sit in the two halves of a word: one shift and mask unpacks both. */
        EF_UNROLL
        for (uint32_t pair = 0; pair < EF_CHUNK / 2; pair++) {
            uint32_t codes = weights[pair / PAIRS_IN_WORD] >> (pair % PAIRS_IN_WORD * EF_WEIGHT_BITS);
            sum = ef_mac2(chunk + 2 * pair, codes & LEVELS * 0x10001u, sum);
        }
        sums[row] = sum;
    }
#endif
    int32_t total = 0;
    for (uint32_t pair = 0; pair < EF_CHUNK / 2; pair++)
        total = ef_mac2(chunk + 2 * pair, 0x10001u, total);
    device->feature_sum += (uint32_t)total;
    device->next_weights = weights;
    device->filled = 0;
}

const int32_t *ef_embed(ef_device *device, const uint8_t *crop, int32_t *flaws)
{
    const ef_header *model = &device->model;
    int32_t *values = device->values;
    ef_copy(values, NULL, 4 * (model->dims + 1u));
    device->next_weights = device->weights;
    device->feature_sum = 0;
    ef_front_run(device, crop);
    while (device->filled)
        ef_emit(device, 0);

    int32_t limit = model->cosine ? 32767 : EF_LIMIT;
    for (uint32_t row = 0; row <= model->dims; row++) {
        const uint8_t *offset = device->offsets + 6 * row;
        /* The exporter proves that this fits. Unsigned arithmetic keeps a forged blob defined too. */
        uint32_t sum = 2 * (uint32_t)values[row] - LEVELS * device->feature_sum + ef_u32(offset);
        values[row] = ef_clamp((int32_t)(sum * model->gain) / (int32_t)ef_u16(offset + 4), -limit, limit);
    }
    if (flaws)
        *flaws = ef_flaws(model, crop) | (values[model->dims] < model->min_face ? EF_NOT_A_FACE : 0);
    if (model->cosine)
        ef_set_length(values, model->dims, EF_UNIT);
    return values;
}
