/* A network's outputs. With two passes, they are averaged with those of the crop's mirror image. */
#include "ef_net.h"

#if EF_STAGE == EF_STAGE_NETWORK

enum { PASSES, NET = 4 }; /* byte offsets */

int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features)
{
    ef_net_layout layout;
    if (size < NET || front[PASSES] - 1u > 1 || ef_net_check(front + NET, size - NET, &layout) ||
        ef_net_height(front + NET) != EF_CROP_SIDE || ef_net_width(front + NET) != EF_CROP_SIDE ||
        layout.height * layout.width != 1 || layout.channels != features)
        return -1;
    return (int32_t)(features + layout.scratch_bytes);
}

static void mirror(int8_t *image)
{
    for (int8_t *row = image; row < image + EF_CROP_BYTES; row += EF_CROP_SIDE)
        for (int8_t *left = row, *right = row + EF_CROP_SIDE - 1; left < right; left++, right--) {
            int8_t kept = *left;
            *left = *right;
            *right = kept;
        }
}

void ef_front_run(ef_device *device, const uint8_t *crop)
{
    ef_net_layout layout;
    const uint8_t *net = device->front + NET;
    ef_net_check(net, UINT32_MAX, &layout);
    /* The first pass's outputs wait at the start of the scratch. */
    uint8_t *waiting = device->scratch, *scratch = waiting + layout.channels;
    int8_t *input = (int8_t *)scratch + layout.patch_bytes;
    for (uint32_t pass = 0; pass < device->front[PASSES]; pass++) {
        ef_normalize_light(crop, EF_CROP_SIDE, EF_CROP_SIDE, input); /* again, which saves keeping 4 KB */
        if (pass)
            mirror(input);
        const int8_t *outputs = ef_net_run(net, scratch, layout.patch_bytes);
        for (uint32_t i = 0; i < layout.channels; i++)
            waiting[i] = (uint8_t)(pass ? (waiting[i] + outputs[i] + 129) / 2 : outputs[i] + 128);
    }
    for (uint32_t i = 0; i < layout.channels; i++)
        ef_emit(device, waiting[i]);
}

#endif
