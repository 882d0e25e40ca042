/* A known-answer test: the exporter ran its ONNX graph on the same generated image. */
#include "ef_internal.h"

int ef_self_test(ef_device *device, uint8_t *crop)
{
    for (uint32_t i = 0; i < EF_CROP_BYTES; i++)
        crop[i] = (uint8_t)(i * i / 61 + i % 64 * (i / 64) / 7);
    const int32_t *embedding = ef_embed(device, crop, NULL);
    return ef_crc(0, embedding, 4u * device->model.dims) == EF_SELF_TEST_CRC ? EF_OK : EF_ERR_CORRUPT;
}

#ifdef EF_FINDER_TEST_CRC
#include "ef_frame.h"

/* The finder's own blob stands in for a frame, with rows that overlap, and any candidate counts as a face. */
int ef_finder_self_test(const ef_finder *finder, uint8_t *crop)
{
    static const ef_cutoffs eager = {-127, 0, -256};
    ef_frame frame;
    ef_face face;
    frame.pixels = finder->blob, frame.size = EF_FINDER_BYTES, frame.format = EF_RGB565_BE;
    frame.width = EF_FRAME_WIDTH, frame.height = EF_FRAME_HEIGHT;
    frame.stride = (EF_FINDER_BYTES - 2 * EF_FRAME_WIDTH) / EF_FRAME_HEIGHT;
    if (ef_u32(finder->blob + 8) != EF_FINDER_BYTES || !ef_search_frame(finder, &frame, &eager, crop, &face))
        return EF_ERR_CORRUPT;
    return ef_crc(ef_crc(0, &face, sizeof face), crop, EF_CROP_BYTES) == EF_FINDER_TEST_CRC ? EF_OK : EF_ERR_CORRUPT;
}
#endif
