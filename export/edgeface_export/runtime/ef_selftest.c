/* A known-answer test: the exporter ran its ONNX graph on the same generated image. */
#include "ef_internal.h"

int ef_self_test(ef_device *device, uint8_t *crop)
{
    for (uint32_t i = 0; i < EF_CROP_BYTES; i++)
        crop[i] = (uint8_t)(i * i / 61 + i % 64 * (i / 64) / 7);
    const int32_t *embedding = ef_embed(device, crop, NULL);
    return ef_crc(0, embedding, 4u * device->model.dims) == EF_SELF_TEST_CRC ? EF_OK : EF_ERR_CORRUPT;
}
