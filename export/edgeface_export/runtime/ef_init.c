/* Checking a blob and laying out the arena. Nothing after this needs a bounds check. */
#include "ef_internal.h"

EF_BEGIN_COLD

static int is_power_of_two(uint32_t value, uint32_t most) { return value - 1 < most && !(value & (value - 1)); }

static int check_header(const ef_header *model, const uint8_t *blob, size_t size)
{
    int error = ef_check_magic(blob, 'M');
    if (error)
        return error;
    if (model->size > size || model->size < sizeof *model || model->crc != ef_crc(0, blob + 8, model->size - 8))
        return EF_ERR_CORRUPT;
    if (model->stage != EF_STAGE || model->weight_bits != EF_WEIGHT_BITS || model->name_bytes > EF_NAME_BYTES)
        return EF_ERR_MODEL;
    int sane = model->dims - 1u < EF_MAX_DIMS && model->features - 1u < 8192 && model->front_low % 4 == 0 &&
               is_power_of_two(model->template_bits, 8) && is_power_of_two(model->write_size, 256) &&
               model->page_log2 - 8u <= 9 && model->pages - 2u < 16383 && model->name_bytes;
    return sane ? EF_OK : EF_ERR_CORRUPT;
}

int ef_init(ef_device **result, void *arena, size_t arena_size, const void *blob, size_t blob_size)
{
    ef_device *device = arena;
    if (!result || !arena || !blob || (uintptr_t)arena % sizeof(void *) || (uintptr_t)blob % 4)
        return EF_ERR_ARGUMENT;
    *result = NULL;
    if (arena_size < sizeof *device)
        return EF_ERR_ARENA;
    if (blob_size < sizeof(ef_header))
        return EF_ERR_CORRUPT;
    const ef_header *model = &device->model;
    ef_copy(device, NULL, sizeof *device);
    ef_copy(&device->model, blob, sizeof *model);
    int error = check_header(model, blob, blob_size);
    if (error)
        return error;

    /* One row more than the embedding has: it measures how much the crop is like a face. */
    uint32_t rows = model->dims + 1u, chunks = (model->features + EF_CHUNK - 1u) / EF_CHUNK;
    /* Only a network is larger than 64 KB, and other builds stay smaller without the sum. */
    uint32_t front_bytes = model->front_low + (EF_STAGE == EF_STAGE_NETWORK ? (uint32_t)model->front_high << 16 : 0);
    uint32_t weights_at = (uint32_t)sizeof *model + front_bytes + ef_align(6 * rows);
    if (model->size != weights_at + chunks * rows * 4 * EF_WEIGHT_BITS)
        return EF_ERR_CORRUPT;
    device->front = (const uint8_t *)blob + sizeof *model;
    device->offsets = device->front + front_bytes;
    device->weights = (const uint32_t *)blob + weights_at / 4;
    for (uint32_t row = 0; row < rows; row++)
        if (!ef_u16(device->offsets + 6 * row + 4))
            return EF_ERR_CORRUPT;

    device->record_bytes = EF_RECORD_HEADER + (model->dims * model->template_bits + 7u) / 8 + model->name_bytes;
    device->per_page = ((1u << model->page_log2) - EF_PAGE_HEADER - 4) / device->record_bytes;
    int32_t front_scratch = ef_front_check(device->front, front_bytes, model->features);
    if (front_scratch < 0 || model->people > device->per_page * (model->pages - 1u))
        return EF_ERR_CORRUPT;
    uint32_t scratch = ef_align(2 * device->record_bytes) + ef_align(model->write_size);
    if (scratch < (uint32_t)front_scratch)
        scratch = (uint32_t)front_scratch;
    if (arena_size - sizeof *device < 4 * (rows + model->dims) + scratch)
        return EF_ERR_ARENA;
    device->values = (int32_t *)(device + 1);
    device->total = device->values + rows;
    device->scratch = (uint8_t *)(device->total + model->dims);
    *result = device;
    return EF_OK;
}

EF_END_COLD
