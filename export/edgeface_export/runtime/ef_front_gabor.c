/* Gabor jets: magnitudes at the nodes only, with coarse scales on a reduced image. */
#include "ef_internal.h"

#if EF_STAGE == EF_STAGE_GABOR || EF_STAGE == EF_STAGE_MIRRORED_GABOR

enum { NODES, SCALES, WAVES, NORM, ROOTS }; /* byte offsets; the scales and the nodes follow the roots */
enum { NORM_ROOT, NORM_UNIT, NORM_RAW };
#define SCALE_TABLE (ROOTS + 256)
#define SCALE_BYTES 8 /* level, half window, u16 kernel offset, u32 divisor */
#define TOP_LEVEL 4
#define PYRAMID_BYTES (32 * 32 + 16 * 16 + 8 * 8 + 4 * 4)
#define MAX_WAVES 8
#define RESPONSE_BYTES (8 * MAX_WAVES)
#define MAX_JET 64
/* Mirrored nodes come in pairs that give one jet. The first waits for the second at the start of the scratch. */
#define MIRRORED (EF_STAGE == EF_STAGE_MIRRORED_GABOR)
#define WAITING_BYTES (MIRRORED * MAX_JET)

int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features)
{
    if (size < SCALE_TABLE)
        return -1;
    uint32_t waves = front[WAVES], jet = front[SCALES] * waves, widest = 0;
    uint32_t nodes_at = SCALE_TABLE + SCALE_BYTES * front[SCALES], nodes_end = nodes_at + 2u * front[NODES];
    if (waves % 2 || waves > MAX_WAVES || jet > MAX_JET || front[NODES] & MIRRORED ||
        jet * front[NODES] != features << MIRRORED || nodes_end > size)
        return -1;
    for (const uint8_t *scale = front + SCALE_TABLE; scale < front + nodes_at; scale += SCALE_BYTES) {
        uint32_t half = scale[1], offset = ef_u16(scale + 2);
        if (scale[0] > TOP_LEVEL || half % 2 || half - 1 >= EF_MAX_HALF || offset % 4 || !ef_u32(scale + 4) ||
            offset + 2 * waves * half * half > size)
            return -1;
        widest = half > widest ? half : widest;
    }
    for (uint32_t i = nodes_at; i < nodes_end; i++)
        if (front[i] > EF_CROP_SIDE)
            return -1;
    return (int32_t)(WAITING_BYTES + PYRAMID_BYTES + RESPONSE_BYTES + 4 * jet + EF_FOLD_BYTES(widest));
}

static void halve(const uint8_t *restrict image, uint32_t side, uint8_t *restrict out)
{
    for (uint32_t y = 0; y < side / 2; y++, image += 2 * side, out += side / 2)
        for (uint32_t x = 0; x < side / 2; x++) {
            const uint8_t *block = image + 2 * x;
            out[x] = (uint8_t)((block[0] + block[1] + block[side] + block[side + 1] + 2) / 4);
        }
}

static void emit_jet(ef_device *device, int32_t *jet, uint32_t count, uint32_t total, int second)
{
    const uint8_t *roots = device->front + ROOTS;
    uint32_t norm = device->front[NORM];
    if (norm == NORM_UNIT)
        ef_set_length(jet, count, 255);
    for (uint32_t i = 0; i < count; i++) {
        /* 32 for the jet's mean magnitude. The 4 is a noise floor, which makes a flat patch give zeros. */
        uint32_t value = norm == NORM_ROOT ? (uint32_t)jet[i] * 32 * count / (total + 4 * count) : (uint32_t)jet[i];
        value = value < 255 ? value : 255;
        value = norm == NORM_ROOT ? roots[value] : value;
        if (!MIRRORED)
            ef_emit(device, value);
        else if (second)
            ef_emit(device, (value + device->scratch[i] + 1) / 2);
        else /* A mirror leaves the two axes alone and swaps the waves of each later pair. */
            device->scratch[i % device->front[WAVES] < 2 ? i : i ^ 1] = (uint8_t)value;
    }
}

void ef_front_run(ef_device *device, const uint8_t *crop)
{
    const uint8_t *front = device->front, *levels[TOP_LEVEL + 1];
    const uint8_t *nodes = front + SCALE_TABLE + SCALE_BYTES * front[SCALES];
    uint32_t waves = front[WAVES], count = front[SCALES] * waves;
    uint8_t *unused = device->scratch + WAITING_BYTES;
    levels[0] = crop;
    for (uint32_t level = 0, side = EF_CROP_SIDE; level < TOP_LEVEL; level++, side /= 2) {
        halve(levels[level], side, unused);
        levels[level + 1] = unused;
        unused += side * side / 4;
    }
    int32_t *responses = (int32_t *)(void *)unused, *jet = responses + 2 * MAX_WAVES;
    for (const uint8_t *node = nodes; node < nodes + 2 * front[NODES]; node += 2) {
        int32_t *next = jet;
        uint32_t total = 0;
        for (const uint8_t *scale = front + SCALE_TABLE; scale < nodes; scale += SCALE_BYTES) {
            int32_t level = scale[0], round = (1 << level) / 2;
            uint32_t divisor = ef_u32(scale + 4);
            ef_bank(levels[level], EF_CROP_SIDE >> level, (node[0] + round) >> level, (node[1] + round) >> level,
                    scale[1], (const int8_t *)front + ef_u16(scale + 2), waves, (int16_t *)(jet + count), responses);
            for (uint32_t wave = 0; wave < waves; wave++) {
                /* The mask changes no exported model's result. It bounds a forged one's. */
                uint32_t magnitude = ef_magnitude(responses[2 * wave], responses[2 * wave + 1]) / divisor & 0xFFFFF;
                *next++ = (int32_t)magnitude;
                total += magnitude;
            }
        }
        emit_jet(device, jet, count, total, (node - nodes) & 2);
    }
}

#endif
