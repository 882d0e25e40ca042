/* What the runtime's files share. docs/formats.md fixes the bytes. */
#ifndef EF_INTERNAL_H
#define EF_INTERNAL_H

#include "edgeface.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "edgeface reads its formats in place, so it needs a little-endian target"
#endif

/* Around code that hardly runs for a face: clang then makes it smaller still than -Os does. */
#if defined(__clang__) && defined(__OPTIMIZE_SIZE__)
#define EF_BEGIN_COLD _Pragma("clang attribute push(__attribute__((minsize)), apply_to = function)")
#define EF_END_COLD _Pragma("clang attribute pop")
#else
#define EF_BEGIN_COLD
#define EF_END_COLD
#endif

#define EF_STAGE_PIXELS 1
#define EF_STAGE_PATCHES 2
#define EF_STAGE_SPECTRUM 3
#define EF_STAGE_GABOR 4
#define EF_STAGE_PHASE_BITS 5
#define EF_STAGE_MIRRORED_GABOR 6
#define EF_STAGE_NETWORK 7

#define EF_MAX_DIMS 256
#define EF_UNIT 1000  /* the length of a cosine embedding */
#define EF_LIMIT 1400 /* of one value, so that a squared distance fits in 31 bits */
#define EF_CHUNK 32   /* features projected at a time */
#define EF_PAGE_HEADER 24
#define EF_RECORD_HEADER 5 /* id, step, photo count; then the template and the name */

typedef struct {
    uint8_t magic[3], version;
    uint32_t crc, size, model_id, gain;
    int32_t identify, verify, lookalike;
    int32_t min_contrast, max_bright, max_noise, min_sharpness, min_face;
    uint16_t features, dims, front_low, people, pages, write_size;
    uint8_t stage, weight_bits, template_bits, cosine, page_log2, name_bytes, front_high, reserved;
} ef_header;

typedef struct {
    uint8_t magic[3], version;
    uint32_t model_id, sequence;
    uint16_t next_id, pages, spare, count, template_bytes;
    uint8_t name_bytes, page_log2;
} ef_page;

struct ef_device {
    ef_header model;
    ef_page newest; /* the header last written, which describes the whole gallery */
    int16_t chunk[EF_CHUNK];
    uint32_t filled, feature_sum;
    uint32_t record_bytes, per_page;
    uint32_t page, slot, slots;       /* where the cursor stands */
    uint32_t written, crc;            /* of the page being written */
    int32_t error, spare_erased;      /* the first failure of this change; known since opening */
    int32_t enroll_id, enroll_photos; /* 0 for a new person */
    const char *enroll_name;
    const ef_flash *flash; /* null until a gallery is open */
    const uint8_t *front, *offsets;
    const uint32_t *weights, *next_weights;
    int32_t *values;  /* dims + 1 sums, then the embedding */
    int32_t *total;   /* of the embeddings being enrolled */
    uint8_t *scratch; /* the front end's while embedding; else two records and a write unit */
};

static inline uint32_t ef_u16(const uint8_t *bytes) { return bytes[0] | (uint32_t)bytes[1] << 8; }
static inline uint32_t ef_u32(const uint8_t *bytes) { return ef_u16(bytes) | ef_u16(bytes + 2) << 16; }
static inline uint32_t ef_align(uint32_t size) { return (size + 3) & ~3u; }
static inline int32_t ef_abs(int32_t value) { return value < 0 ? -value : value; }
static inline int32_t ef_clamp(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}

/* C leaves the shift of a negative number to the compiler. Compilers make this one instruction. */
static inline int32_t ef_floor_shift(int32_t value, int32_t bits)
{
    return value < 0 ? ~(~value >> bits) : value >> bits;
}

static inline void ef_put16(uint8_t *bytes, uint32_t value)
{
    bytes[0] = (uint8_t)value;
    bytes[1] = (uint8_t)(value >> 8);
}

/* 32 times the length of (re, im), within 1.3%. */
static inline uint32_t ef_magnitude(int32_t re, int32_t im)
{
    uint32_t a = (uint32_t)ef_abs(re), b = (uint32_t)ef_abs(im);
    uint32_t high = a > b ? a : b, low = a > b ? b : a;
    uint32_t near_axis = 32 * high + 5 * low, near_diagonal = 27 * high + 18 * low;
    return near_axis > near_diagonal ? near_axis : near_diagonal;
}

/* ef_util.c */
void ef_copy(void *to, const void *from, uint32_t size);
uint32_t ef_crc(uint32_t crc, const void *data, uint32_t size);
int ef_check_magic(const uint8_t *bytes, uint8_t letter);
int32_t ef_sqrt(uint32_t value);
int32_t ef_peak(const int32_t *values, uint32_t count);
void ef_set_length(int32_t *values, uint32_t count, int32_t length);

/* The one front end that is compiled in. `check` returns the scratch bytes it needs, or -1, and
 * `run` then emits exactly `features` values of 0 to 255. */
int32_t ef_front_check(const uint8_t *front, uint32_t size, uint32_t features);
void ef_front_run(ef_device *device, const uint8_t *crop);

/* ef_embed.c */
void ef_project_chunk(ef_device *device);
static inline void ef_emit(ef_device *device, uint32_t feature)
{
    device->chunk[device->filled++] = (int16_t)feature;
    if (device->filled == EF_CHUNK)
        ef_project_chunk(device);
}

/* ef_bank.c: `waves` (re, im) pairs from the window of 2 * half pixels around corner (x, y). */
#define EF_MAX_HALF 20
#define EF_FOLD_BYTES(half) (8 * (half) * (half))
void ef_bank(const uint8_t *image, int32_t side, int32_t x, int32_t y, int32_t half, const int8_t *kernels,
             uint32_t waves, int16_t *folded, int32_t *responses);

/* ef_quality.c */
int32_t ef_flaws(const ef_header *model, const uint8_t *crop);

/* ef_template.c. A record is the one at the start of the scratch. */
int32_t ef_score(const ef_device *device);
void ef_merge(ef_device *device);

/* ef_store.c. `advance` loads the next record and returns EF_OK, or EF_ERR_NOT_FOUND after the last. */
int ef_rewind(ef_device *device);
int ef_advance(ef_device *device);
int ef_seek(ef_device *device, int32_t id);
int ef_replace(ef_device *device, int keep);
int ef_append(ef_device *device, int32_t *id);

#endif
