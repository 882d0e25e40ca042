/* From the answers for single frames to one answer a visit. */
#include "ef_internal.h"

EF_BEGIN_COLD

static int32_t give_up(ef_visit *visit)
{
    int32_t answer = visit->decided ? 0 : EF_VISIT_STRANGER;
    visit->decided = 1;
    return answer;
}

int32_t ef_visit_step(ef_visit *visit, const ef_result *result)
{
    if (!result) {
        if (++visit->absent < visit->gap)
            return 0;
        /* A face in fewer frames than could have named it is a flicker, not a visitor. */
        int32_t answer = visit->seen && visit->seen >= visit->agree ? give_up(visit) : 0;
        ef_copy(&visit->named, NULL, sizeof *visit - offsetof(ef_visit, named));
        return answer;
    }
    visit->absent = 0;
    if (visit->seen < UINT16_MAX)
        visit->seen++;
    uint16_t id = (uint16_t)(result->status == EF_MATCH ? result->id : 0);
    if (id && id == visit->named) { /* still here, so whoever steps in next starts afresh */
        visit->spent = visit->votes = 0;
        return 0;
    }
    if (result->status == EF_UNUSABLE || (visit->tries && visit->spent >= visit->tries))
        return 0;
    if (id) {
        visit->votes = (uint16_t)(id == visit->leader ? visit->votes + 1 : 1);
        visit->leader = id;
        if (visit->votes >= visit->agree) {
            visit->spent = visit->votes = 0, visit->decided = 1;
            return visit->named = id;
        }
    }
    return visit->tries && ++visit->spent >= visit->tries ? give_up(visit) : 0;
}

EF_END_COLD
