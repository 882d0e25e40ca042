/* Enrolling, naming, removing and moving people. */
#include "ef_internal.h"

EF_BEGIN_COLD

#define PACKET_HEADER 8 /* magic and model id; then a record and a checksum */

static uint8_t *name_field(const ef_device *device)
{
    return device->scratch + device->record_bytes - device->model.name_bytes;
}

static uint32_t name_length(const ef_device *device, const char *name)
{
    uint32_t length = 0;
    while (name && length <= device->model.name_bytes && name[length])
        length++;
    return length <= device->model.name_bytes ? length : 0;
}

static void set_name(ef_device *device, const char *name)
{
    ef_copy(name_field(device), NULL, device->model.name_bytes);
    ef_copy(name_field(device), name, name_length(device, name));
}

static int seek_name(ef_device *device, const uint8_t *name, uint32_t length)
{
    const uint8_t *stored = name_field(device);
    int error = length ? ef_rewind(device) : EF_ERR_NAME;
    while (!error && !(error = ef_advance(device))) {
        uint32_t i = 0;
        while (i < device->model.name_bytes && stored[i] == (i < length ? name[i] : 0))
            i++;
        if (i == device->model.name_bytes)
            break;
    }
    return error;
}

static int check_name_is_free(ef_device *device, const uint8_t *name, uint32_t length)
{
    int error = seek_name(device, name, length);
    return error == EF_ERR_NOT_FOUND ? EF_OK : error ? error : EF_ERR_NAME;
}

int ef_find(ef_device *device, const char *name, int32_t *id)
{
    int error = seek_name(device, (const uint8_t *)name, name_length(device, name));
    *id = error ? 0 : (int32_t)ef_u16(device->scratch);
    return error;
}

int ef_name(ef_device *device, int32_t id, char *name)
{
    int error = ef_seek(device, id);
    ef_copy(name, error ? NULL : name_field(device), device->model.name_bytes);
    name[device->model.name_bytes] = 0;
    return error;
}

int ef_next(ef_device *device, int32_t *id)
{
    int32_t after = *id;
    int error = ef_rewind(device);
    while (!error && !(error = ef_advance(device))) {
        int32_t seen = (int32_t)ef_u16(device->scratch);
        if (seen > after && (*id == after || seen < *id))
            *id = seen;
    }
    return error == EF_ERR_NOT_FOUND && *id != after ? EF_OK : error;
}

int ef_enroll_begin(ef_device *device, const char *name)
{
    int error = ef_find(device, name, &device->enroll_id);
    if (error == EF_ERR_NOT_FOUND)
        error = ef_append(device, NULL);
    device->enroll_name = error ? NULL : name;
    device->enroll_photos = 0;
    ef_copy(device->total, NULL, 4u * device->model.dims);
    return error;
}

int ef_enroll_add(ef_device *device, const uint8_t *crop, int force, ef_result *result)
{
    int error = ef_identify(device, crop, result);
    if (error)
        return error;
    if (!device->enroll_name || device->enroll_photos == EF_MAX_ENROLL_PHOTOS)
        return EF_ERR_STATE;
    if (result->flaws)
        return EF_ERR_UNUSABLE;
    if (!force && result->id != device->enroll_id && result->score >= device->model.lookalike)
        return EF_ERR_LOOKALIKE;
    for (uint32_t dim = 0; dim < device->model.dims; dim++)
        device->total[dim] += device->values[dim];
    device->enroll_photos++;
    return EF_OK;
}

int ef_enroll_commit(ef_device *device, int32_t *id)
{
    const char *name = device->enroll_name;
    if (!name || !device->enroll_photos)
        return EF_ERR_STATE;
    device->enroll_name = NULL;
    int error = ef_find(device, name, id);
    if (error == EF_ERR_NOT_FOUND) {
        ef_copy(device->scratch, NULL, device->record_bytes);
        set_name(device, name);
    } else if (error) {
        return error;
    }
    ef_merge(device);
    return *id ? ef_replace(device, 1) : ef_append(device, id);
}

int ef_rename(ef_device *device, int32_t id, const char *name)
{
    int error = check_name_is_free(device, (const uint8_t *)name, name_length(device, name));
    if (error || (error = ef_seek(device, id)) != EF_OK)
        return error;
    set_name(device, name);
    return ef_replace(device, 1);
}

int ef_remove(ef_device *device, int32_t id)
{
    int error = ef_seek(device, id);
    return error ? error : ef_replace(device, 0);
}

int ef_export_person(ef_device *device, int32_t id, uint8_t *packet, size_t size)
{
    uint32_t end = PACKET_HEADER + device->record_bytes;
    int error = size < end + 4 ? EF_ERR_ARGUMENT : ef_seek(device, id);
    if (error)
        return error;
    ef_copy(packet, "EFP\1", 4);
    ef_copy(packet + 4, &device->model.model_id, 4);
    ef_copy(packet + PACKET_HEADER, device->scratch, device->record_bytes);
    uint32_t crc = ef_crc(0, packet, end);
    ef_copy(packet + end, &crc, 4);
    return EF_OK;
}

int ef_import_person(ef_device *device, const uint8_t *packet, size_t size, int32_t *id)
{
    uint32_t end = (uint32_t)size - 4, name_bytes = device->model.name_bytes;
    if (size < PACKET_HEADER + 4 || size > 1024 || ef_u32(packet + end) != ef_crc(0, packet, end))
        return EF_ERR_CORRUPT;
    int error = ef_check_magic(packet, 'P');
    if (error)
        return error;
    if (ef_u32(packet + 4) != device->model.model_id)
        return EF_ERR_MODEL;
    if (end != PACKET_HEADER + device->record_bytes)
        return EF_ERR_LAYOUT;
    error = check_name_is_free(device, packet + end - name_bytes, packet[end - name_bytes] ? name_bytes : 0);
    if (error)
        return error;
    ef_copy(device->scratch, packet + PACKET_HEADER, device->record_bytes);
    return ef_append(device, id);
}

EF_END_COLD
