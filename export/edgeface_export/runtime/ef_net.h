/* Small convolutional networks: int8 activations, row by row with the channels together, and 4-bit weights. */
#ifndef EF_NET_H
#define EF_NET_H

#include "ef_internal.h"

typedef struct {
    uint32_t height, width, channels; /* of the output */
    uint32_t bytes;                   /* of the network itself */
    uint32_t patch_bytes;             /* the scratch starts with these, and the input follows them */
    uint32_t scratch_bytes;
} ef_net_layout;

/* Returns 0 and fills `layout` if the 4-byte aligned `net` is sound and lies within `size` bytes. */
int ef_net_check(const uint8_t *net, uint32_t size, ef_net_layout *layout);
static inline uint32_t ef_net_height(const uint8_t *net) { return ef_u16(net); }
static inline uint32_t ef_net_width(const uint8_t *net) { return ef_u16(net + 2); }

/* Make a network's input from a grey image. `input` has room for EF_LIGHT_BYTES, is 4-byte aligned, and
 * may be the image itself. */
#define EF_LIGHT_BYTES(height, width) (3 * ef_align((height) * (width)) + 4 * ((width) + 16))
void ef_normalize_light(const uint8_t *image, uint32_t height, uint32_t width, int8_t *input);

/* The output lies within the scratch, which is 4-byte aligned. */
const int8_t *ef_net_run(const uint8_t *net, uint8_t *scratch, uint32_t patch_bytes);

#endif
