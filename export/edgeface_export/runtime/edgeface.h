/* edgeface runtime: face recognition in one caller-owned arena.
 *
 * C99, little-endian targets. No heap, floating point, recursion, mutable globals or C library.
 * A device is not reentrant: make one call at a time on it. The device and every pointer that receives a
 * result must be valid: they are not checked. */
#ifndef EDGEFACE_H
#define EDGEFACE_H

#include <stddef.h>
#include <stdint.h>

#include "edgeface_model.h"

#ifdef __cplusplus
extern "C" {
#endif

#define EF_CROP_SIDE 64
#define EF_CROP_BYTES (EF_CROP_SIDE * EF_CROP_SIDE) /* grey, row by row */
#define EF_MAX_ENROLL_PHOTOS 255                    /* between one begin and its commit */
#define EF_NO_SCORE INT32_MIN

/* Every function that returns int returns EF_OK or one of these. */
enum {
    EF_OK = 0,
    EF_ERR_ARGUMENT = -1,  /* null, misaligned or out of range */
    EF_ERR_ARENA = -2,     /* the arena is too small */
    EF_ERR_CORRUPT = -3,   /* a blob, gallery or person packet fails its checks */
    EF_ERR_VERSION = -4,   /* written in a newer format */
    EF_ERR_MODEL = -5,     /* made for another model, or a blob that needs another build */
    EF_ERR_FLASH = -6,     /* a flash callback failed: open the gallery again */
    EF_ERR_STATE = -7,     /* no open gallery, or enrolment calls out of order */
    EF_ERR_FULL = -8,      /* the gallery is at capacity, or all 65,534 ids have been used */
    EF_ERR_NOT_FOUND = -9,
    EF_ERR_NAME = -10,      /* empty, too long, or already someone's */
    EF_ERR_UNUSABLE = -11,  /* the crop cannot be enrolled: see ef_result.flaws */
    EF_ERR_LOOKALIKE = -12, /* the crop clearly shows another person: see ef_result.id */
    EF_ERR_LAYOUT = -13,    /* the gallery has more pages or another name size: convert it on a host */
    EF_ERR_FRAME = -14      /* not the size that the finder was exported for, or an impossible format or stride */
};

typedef enum { EF_MATCH = 0, EF_UNKNOWN = 1, EF_UNUSABLE = 2 } ef_status;

enum { EF_FLAT = 1, EF_SATURATED = 2, EF_NOISY = 4, EF_BLURRED = 8, EF_NOT_A_FACE = 16 };

typedef struct {
    int32_t status; /* an ef_status. Only EF_MATCH may open a door. */
    int32_t flaws;  /* why the crop is unusable */
    int32_t id;     /* the nearest person, whatever the status; 0 if there is none */
    int32_t score;  /* at most 10000, higher is closer; EF_NO_SCORE if there is no person */
} ef_result;

/* The gallery's flash region. Offsets count from its start, and callbacks return 0 on success.
 * `program` gets one aligned write unit at a time, and each unit once between erases. */
typedef struct {
    int (*read)(void *context, uint32_t offset, void *data, uint32_t size);
    int (*program)(void *context, uint32_t offset, const void *data, uint32_t size);
    int (*erase)(void *context, uint32_t offset); /* the page that starts here */
    void *context;
} ef_flash;

typedef struct ef_device ef_device;

/* Check the blob and lay a device out in the arena. Both are read in place and must outlive it.
 * The blob is 4-byte aligned; the arena is pointer-aligned and holds EF_ARENA_BYTES. */
int ef_init(ef_device **device, void *arena, size_t arena_size, const void *blob, size_t blob_size);

/* The crop's EF_DIMS values, each within +-1400, valid until the next call. Needs no gallery. */
const int32_t *ef_embed(ef_device *device, const uint8_t *crop, int32_t *flaws);

/* Open checks every page, finishes a change that power loss cut short, and takes new pages into use
 * if the capacity has grown. A blank region is EF_ERR_CORRUPT, like a damaged one.
 * Format erases everyone first. `flash` must outlive the device. */
int ef_gallery_open(ef_device *device, const ef_flash *flash);
int ef_gallery_format(ef_device *device, const ef_flash *flash);

/* Who is this? Is this person `id`? On an error the status is never EF_MATCH. */
int ef_identify(ef_device *device, const uint8_t *crop, ef_result *result);
int ef_verify(ef_device *device, const uint8_t *crop, int32_t id, ef_result *result);

/* Enrol a new name, or add photos to an existing one. Flash changes only at the commit.
 * `name` is UTF-8 and must stay valid until then. `force` accepts a lookalike, never a flawed crop. */
int ef_enroll_begin(ef_device *device, const char *name);
int ef_enroll_add(ef_device *device, const uint8_t *crop, int force, ef_result *result);
int ef_enroll_commit(ef_device *device, int32_t *id);

int ef_find(ef_device *device, const char *name, int32_t *id);
/* `name` receives a terminated string, in at most EF_NAME_BYTES + 1 bytes. */
int ef_name(ef_device *device, int32_t id, char *name);
/* Advance `*id` to the next larger id; start from 0. EF_ERR_NOT_FOUND ends the list. */
int ef_next(ef_device *device, int32_t *id);
int ef_rename(ef_device *device, int32_t id, const char *name);
/* Erases the page that held the name and the template. */
int ef_remove(ef_device *device, int32_t id);

/* One person as EF_PERSON_BYTES, for another device with the same model. An import gets a new id. */
int ef_export_person(ef_device *device, int32_t id, uint8_t *packet, size_t size);
int ef_import_person(ef_device *device, const uint8_t *packet, size_t size, int32_t *id);

/* Optional, in ef_crop.c. Cut the crop from a grey frame of at most 4096x4096, given the eyes as
 * {left x, left y, right x, right y}, left as seen in the picture, in sixteenths of a pixel.
 * A pixel's centre has whole coordinates: (0, 0) is the middle of the top left one, and (16, 0) of the next.
 * `stride` is the bytes from one row to the next. Edge pixels repeat outwards. */
int ef_crop(const uint8_t *frame, int32_t width, int32_t height, int32_t stride, const int32_t eyes[4],
            uint8_t *crop);

/* Optional, in ef_selftest.c. EF_OK if this board computes what the exporter did. Overwrites `crop`. */
int ef_self_test(ef_device *device, uint8_t *crop);

/* The rest is in bundles that were exported with --frame. */

/* RGB565 has red in its top bits; LE puts the low byte first. Of YUV422, only Y is read. */
enum { EF_GREY, EF_RGB565_LE, EF_RGB565_BE, EF_YUYV, EF_UYVY };

typedef struct {
    const uint8_t *pixels; /* read in place, at any alignment */
    size_t size;           /* the bytes that may be read there */
    int32_t width, height; /* EF_FRAME_WIDTH and EF_FRAME_HEIGHT */
    int32_t stride;        /* bytes from one row to the next, at most 65536 */
    int32_t format;
} ef_frame;

/* In 65536ths of a pixel. The point (u, v) of the crop, counted from its middle, lies in the frame at
 * (x + u * step_x - v * step_y, y + u * step_y + v * step_x). So the face is about 64 * step_x wide. */
typedef struct {
    int32_t x, y, step_x, step_y;
} ef_pose;

typedef struct {
    int32_t count;  /* of the faces seen, at most 3; the other fields are the largest one's */
    int32_t rivals; /* other faces of similar size. Enrol only if this is 0. */
    int32_t score;  /* higher is more like a face */
    ef_pose pose;
} ef_face;

typedef struct { /* private */
    const uint8_t *blob, *networks[2];
    uint8_t *scratch;
    uint32_t patch_bytes[2];
} ef_finder;

/* Check the finder's blob, which is 4-byte aligned and read in place. The finder borrows the scratch of the
 * device's arena, so it counts as a call on that device. It may run in the middle of an enrolment. */
int ef_finder_init(ef_finder *finder, ef_device *device, size_t arena_size, const void *blob, size_t blob_size);

/* Cut the crop of the largest face. EF_ERR_NOT_FOUND if there is none. After any error, `face` and `crop`
 * are all zeros, so an earlier frame's face cannot be named again by mistake. */
int ef_find_face(const ef_finder *finder, const ef_frame *frame, uint8_t *crop, ef_face *face);

/* Optional, in ef_selftest.c. As ef_self_test, for the finder. It needs no frame. */
int ef_finder_self_test(const ef_finder *finder, uint8_t *crop);

/* A visit lasts until `gap` frames in a row have no face. It gets a name once, when `agree` frames give the
 * same one with no other between them, among its first `tries` usable frames. 0 tries is no limit, which lets
 * a stranger wait for a lucky frame. Start from `ef_visit visit = EF_NEW_VISIT;`. */
typedef struct {
    uint16_t agree, tries, gap;
    uint16_t named; /* the id that this visit got, or 0 */
    uint16_t leader, votes, spent, seen, absent, decided; /* private */
} ef_visit;

#define EF_NEW_VISIT {3, 20, 5, 0, 0, 0, 0, 0, 0, 0}
#define EF_VISIT_STRANGER (-1)

/* Call it for every frame, with the result of ef_identify, or with NULL if there was no face or an error.
 * Returns an id once a visit, EF_VISIT_STRANGER once for a visit that gets none, and otherwise 0. */
int32_t ef_visit_step(ef_visit *visit, const ef_result *result);

#ifdef __cplusplus
}
#endif
#endif
