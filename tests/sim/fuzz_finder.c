/* fuzz ROUNDS: mutate the finder's blob, and search random frames with whatever is accepted.
 * Every buffer has exactly its size, so that the sanitizers see any overrun.
 * Prints how many blobs were accepted, and how many frames were searched. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ef_internal.h"

enum { CRC_AT = 4, WIDTH_AT = 12, HEIGHT_AT = 14, CUTOFFS_AT = 20, HEADER_BYTES = 28 };

static uint32_t state = 1, places[256], place_count;

static uint32_t below(uint32_t limit)
{
    state = state * 1664525u + 1013904223u;
    return (state >> 8) % limit;
}

static void note_places(uint32_t start, uint32_t count)
{
    while (count--)
        places[place_count++] = start++;
}

/* Nearly all the bytes are weights, so most mutations are aimed at the headers. */
static void find_headers(const uint8_t *blob)
{
    uint32_t at = HEADER_BYTES;
    note_places(8, HEADER_BYTES - 8);
    for (int network = 0; network < 2; network++) {
        uint32_t layers = ef_u16(blob + at + 4), inputs = 1;
        note_places(at, 8);
        for (at += 8; layers; layers--) {
            uint32_t taps = blob[at] * blob[at] * (blob[at + 2] & 1 ? 1 : inputs);
            note_places(at, 8);
            inputs = ef_u16(blob + at + 4);
            at += 8 + inputs * (3 + (taps + 1) / 2);
        }
    }
    assert(at == EF_FINDER_BYTES);
}

static void mutate(uint8_t *blob)
{
    static const int16_t eager[] = {-127, 0, -256};
    memcpy(blob + CUTOFFS_AT, eager, sizeof eager);
    for (uint32_t left = below(2) * 2000; left; left--) { /* wild answers from sound networks */
        uint32_t at = HEADER_BYTES + below(EF_FINDER_BYTES - HEADER_BYTES), header = 0;
        for (uint32_t i = 0; i < place_count; i++)
            header |= places[i] == at;
        blob[at] = header ? blob[at] : (uint8_t)below(256);
    }
    uint8_t *byte = blob + places[below(place_count)];
    *byte = (uint8_t)(below(2) ? below(256) : *byte ^ 1u << below(8));
    uint32_t size = ef_u32(blob + 8), crc = ef_crc(0, blob + 8, size - 8 < EF_FINDER_BYTES - 8 ? size - 8 : EF_FINDER_BYTES - 8);
    memcpy(blob + CRC_AT, &crc, 4);
}

/* In the smallest arena that the blob accepts, or not at all. */
static void *start(ef_finder *finder, const uint8_t *blob)
{
    static void *ample[1 << 16];
    ef_device *device;
    size_t low = 0, high = sizeof ample;
    assert(!ef_init(&device, ample, high, ef_model, EF_MODEL_BYTES));
    if (ef_finder_init(finder, device, high, blob, EF_FINDER_BYTES))
        return NULL;
    while (high - low > 4) {
        size_t middle = (low + high) / 8 * 4;
        *(ef_finder_init(finder, device, middle, blob, EF_FINDER_BYTES) ? &low : &high) = middle;
    }
    assert(blob != (const uint8_t *)ef_finder_model || high == EF_ARENA_BYTES);
    assert(!ef_init(&device, malloc(high), high, ef_model, EF_MODEL_BYTES));
    assert(!ef_finder_init(finder, device, high, blob, EF_FINDER_BYTES));
    return device;
}

static int search(const ef_finder *finder, const uint8_t *blob)
{
    ef_frame frame = {NULL, 0, (int32_t)ef_u16(blob + WIDTH_AT), (int32_t)ef_u16(blob + HEIGHT_AT), 0, (int32_t)below(6)};
    int32_t row = frame.width * (frame.format == EF_GREY ? 1 : 2);
    frame.stride = row + (int32_t)below(8) - 1;
    frame.size = (size_t)((frame.height - 1) * frame.stride + row) - !below(8);
    uint8_t *pixels = malloc(frame.size), *crop = malloc(EF_CROP_BYTES);
    uint32_t period = 1 + below(300), noisy = below(2);
    for (size_t i = 0; i < frame.size; i++)
        pixels[i] = (uint8_t)(noisy ? below(256) : i / period % 2 * 255);
    ef_face face;
    frame.pixels = pixels;
    int error = ef_find_face(finder, &frame, crop, &face);
    assert(error == EF_OK || error == EF_ERR_NOT_FOUND || error == EF_ERR_FRAME);
    free(pixels), free(crop);
    return error != EF_ERR_FRAME;
}

int main(int argc, char **argv)
{
    ef_finder finder;
    ef_face face;
    int accepted = 0, searched = 0;
    static uint8_t crop[EF_CROP_BYTES];
    find_headers((const uint8_t *)ef_finder_model);
    ef_device *device = start(&finder, (const uint8_t *)ef_finder_model);
    assert(argc == 2 && device && !ef_finder_self_test(&finder, crop));
    for (size_t size = 0; size < EF_FINDER_BYTES; size += 1 + size / 8) {
        void *part = memcpy(malloc(size + !size), ef_finder_model, size);
        assert(ef_finder_init(&finder, device, EF_ARENA_BYTES, part, size) == EF_ERR_CORRUPT);
        assert(ef_find_face(&finder, NULL, crop, &face) == EF_ERR_STATE);
        free(part);
    }
    for (int left = atoi(argv[1]); left; left--) {
        uint8_t *blob = memcpy(malloc(EF_FINDER_BYTES), ef_finder_model, EF_FINDER_BYTES);
        mutate(blob);
        void *arena = start(&finder, blob);
        accepted += arena != NULL;
        searched += arena && search(&finder, blob);
        free(arena), free(blob);
    }
    printf("%d %d\n", accepted, searched);
    return 0;
}
