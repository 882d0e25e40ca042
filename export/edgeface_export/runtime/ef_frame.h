/* What the finder's files share. */
#ifndef EF_FRAME_H
#define EF_FRAME_H

#include "ef_internal.h"

#define EF_MAX_SAMPLES 4 /* along a pixel's side */

typedef struct {
    int16_t worth, sure, accept;
} ef_cutoffs;

typedef struct {
    uint32_t width, height;
    uint32_t side, count; /* a pixel is the mean of `count` of its side x side points, the diagonal first */
    int32_t mirror;
} ef_picture;

/* ef_frame.c: a grey picture whose middle and pixels lie at `pose`. Edge pixels repeat outwards.
 * `tables` is EF_TABLE_BYTES of scratch. */
#define EF_TABLE_BYTES 1024
void ef_sample(const ef_frame *frame, const ef_pose *pose, const ef_picture *picture, uint16_t *tables, uint8_t *out);

/* ef_finder.c: ef_find_face for a frame that has been checked. Returns whether there is a face. */
int ef_search_frame(const ef_finder *finder, const ef_frame *frame, const ef_cutoffs *cutoffs, uint8_t *crop,
                    ef_face *face);

#endif
