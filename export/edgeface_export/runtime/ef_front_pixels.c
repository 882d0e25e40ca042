/* Grey levels: the whole crop, or an 8x8 patch around each node. */
#include "ef_internal.h"

#if EF_STAGE == EF_STAGE_PIXELS

int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features)
{
    (void)front;
    return !size && features == EF_CROP_BYTES ? 0 : -1;
}

void ef_front_run(ef_device *device, const uint8_t *crop)
{
    for (uint32_t i = 0; i < EF_CROP_BYTES; i++)
        ef_emit(device, crop[i]);
}

#elif EF_STAGE == EF_STAGE_PATCHES

/* A count of nodes, then each one's x and y. */
int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features)
{
    return size && size > 2u * front[0] && features == 64u * front[0] ? 0 : -1;
}

void ef_front_run(ef_device *device, const uint8_t *crop)
{
    const uint8_t *node = device->front + 1;
    for (uint32_t left = device->front[0]; left; left--, node += 2)
        for (int32_t i = 0; i < 64; i++)
            ef_emit(device, crop[ef_clamp(node[1] - 4 + i / 8, 0, 63) * 64 + ef_clamp(node[0] - 4 + i % 8, 0, 63)]);
}

#endif
