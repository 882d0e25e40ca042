/* Deciding who a crop shows. */
#include "ef_internal.h"

EF_BEGIN_COLD

/* Search everyone, or only person `only`. Equal scores go to the smaller id. */
static int search(ef_device *device, const uint8_t *crop, int32_t only, int32_t threshold, ef_result *result)
{
    result->status = EF_UNKNOWN;
    result->id = result->flaws = 0;
    result->score = EF_NO_SCORE;
    int error = crop ? ef_rewind(device) : EF_ERR_ARGUMENT, listed = !only;
    if (error)
        return error;
    ef_embed(device, crop, &result->flaws);
    while (!(error = ef_advance(device))) {
        int32_t id = (int32_t)ef_u16(device->scratch);
        listed |= id == only;
        if ((only && id != only) || !device->scratch[4]) /* no photos: the record only keeps an id */
            continue;
        int32_t score = ef_score(device);
        if (score > result->score || (score == result->score && id < result->id)) {
            result->score = score;
            result->id = id;
        }
    }
    if (error != EF_ERR_NOT_FOUND || !listed)
        return error;
    result->status = result->flaws ? EF_UNUSABLE : result->id && result->score >= threshold ? EF_MATCH : EF_UNKNOWN;
    return EF_OK;
}

int ef_identify(ef_device *device, const uint8_t *crop, ef_result *result)
{
    return search(device, crop, 0, device->model.identify, result);
}

int ef_verify(ef_device *device, const uint8_t *crop, int32_t id, ef_result *result)
{
    /* Id 0 is nobody, and must not turn into "anybody". */
    return search(device, crop, id ? id : -1, device->model.verify, result);
}

EF_END_COLD
