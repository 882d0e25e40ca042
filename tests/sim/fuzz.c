/* fuzz ROUNDS: mutate a bundle's blob, a gallery and a person packet, and use whatever is accepted.
 * Checksums are made right again, so that mutations reach the parsers. Every buffer has exactly its size,
 * so that the sanitizers see any overrun. Prints how many of each were accepted. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ef_internal.h"

static uint32_t state = 1, region_size, page_size;
static uint8_t *region, *crop;

static uint32_t below(uint32_t limit)
{
    state = state * 1664525u + 1013904223u;
    return (state >> 8) % limit;
}

static void *copy_of(const void *data, size_t size) { return memcpy(malloc(size ? size : 1), data, size); }

static int flash_read(void *context, uint32_t offset, void *data, uint32_t size)
{
    assert(!context && offset <= region_size && size <= region_size - offset);
    memcpy(data, region + offset, size);
    return 0;
}

static int flash_program(void *context, uint32_t offset, const void *data, uint32_t size)
{
    assert(!context && offset <= region_size && size <= region_size - offset);
    memcpy(region + offset, data, size);
    return 0;
}

static int flash_erase(void *context, uint32_t offset)
{
    assert(!context && offset < region_size && offset % page_size == 0);
    memset(region + offset, 0xFF, page_size);
    return 0;
}

static const ef_flash flash = {flash_read, flash_program, flash_erase, NULL};

static void mutate(uint8_t *data, uint32_t size)
{
    static const uint8_t edges[] = {0, 1, 2, 4, 8, 20, 63, 64, 65, 127, 128, 254, 255};
    for (uint32_t left = 1 + below(3); left; left--) {
        uint8_t *byte = data + below(size);
        uint32_t how = below(4), bit = 1u << below(8), edge = edges[below(sizeof edges)];
        *byte = (uint8_t)(how == 0 ? below(256) : how == 1 ? *byte ^ bit : how == 2 ? *byte + below(5) - 2 : edge);
    }
}

static void seal(uint8_t *data, uint32_t size)
{
    uint32_t crc = ef_crc(0, data, size - 4);
    memcpy(data + size - 4, &crc, 4);
}

static void draw(void)
{
    uint32_t style = below(4), period = 1 + below(8);
    for (uint32_t i = 0; i < EF_CROP_BYTES; i++)
        crop[i] = (uint8_t)(style == 0 ? 255 : style == 1 ? (i % 64 / period + i / 64 / period) % 2 * 255 : below(256));
}

static int enroll(ef_device *device, const char *name)
{
    ef_result result;
    int32_t id;
    draw();
    return ef_enroll_begin(device, name) || ef_enroll_add(device, crop, 1, &result) || ef_enroll_commit(device, &id);
}

/* Any answer will do, but no stray access. */
static void use(ef_device *device)
{
    char *name = malloc(EF_NAME_BYTES + 1);
    int32_t id = 0;
    for (int left = 2; left && !ef_next(device, &id); left--)
        if (!ef_name(device, id, name) && left == 1)
            enroll(device, name);
    enroll(device, "n");
    ef_rename(device, id, "r");
    ef_remove(device, id);
    free(name);
}

/* In the smallest arena that the blob accepts, or not at all. */
static ef_device *start(const void *blob, size_t size)
{
    static void *ample[4096];
    ef_device *device;
    size_t low = 0, high = sizeof ample;
    if (ef_init(&device, ample, high, blob, size))
        return NULL;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int error = ef_init(&device, ample, middle, blob, size);
        assert(!error || (error == EF_ERR_ARENA && !device));
        if (error)
            low = middle + 1;
        else
            high = middle;
    }
    assert(blob != ef_model || high == EF_ARENA_BYTES);
    assert(!ef_init(&device, malloc(high), high, blob, size));
    return device;
}

static int make_region(const ef_device *device)
{
    page_size = 1u << device->model.page_log2;
    region_size = device->model.pages * page_size;
    free(region);
    region = region_size <= 16384 ? malloc(region_size) : NULL;
    return region && !ef_gallery_format((ef_device *)device, &flash);
}

static void check_refusals(void)
{
    static ef_arena arena;
    ef_device *device;
    assert(ef_init(NULL, &arena, sizeof arena, ef_model, EF_MODEL_BYTES) == EF_ERR_ARGUMENT);
    assert(ef_init(&device, NULL, sizeof arena, ef_model, EF_MODEL_BYTES) == EF_ERR_ARGUMENT);
    assert(ef_init(&device, &arena, sizeof arena, NULL, EF_MODEL_BYTES) == EF_ERR_ARGUMENT);
    assert(ef_init(&device, arena.bytes + 2, sizeof arena - 2, ef_model, EF_MODEL_BYTES) == EF_ERR_ARGUMENT);
    assert(ef_init(&device, &arena, sizeof arena, (const char *)ef_model + 2, 99) == EF_ERR_ARGUMENT);
    for (uint32_t size = 0; size < EF_MODEL_BYTES; size++) {
        uint8_t *part = copy_of(ef_model, size);
        assert(ef_init(&device, &arena, sizeof arena, part, size) == EF_ERR_CORRUPT && !device);
        free(part);
    }
}

static int fuzz_blob(void)
{
    uint8_t *blob = copy_of(ef_model, EF_MODEL_BYTES);
    const ef_header *header = (const ef_header *)(const void *)ef_model;
    uint32_t front = header->front_low, tables = EF_STAGE == EF_STAGE_GABOR ? 260 : 0, part = below(5);
    if (part == 0 || !front)
        mutate(blob, sizeof *header);
    else if (part == 1)
        mutate(blob + sizeof *header, 4);
    else if (part < 4)
        mutate(blob + sizeof *header + tables, front - tables < 32 ? front - tables : 32);
    else
        mutate(blob, EF_MODEL_BYTES);
    uint32_t crc = ef_crc(0, blob + 8, EF_MODEL_BYTES - 8);
    memcpy(blob + 4, &crc, 4);
    ef_device *device = start(blob, EF_MODEL_BYTES);
    int accepted = device != NULL;
    if (device && make_region(device))
        enroll(device, "a");
    free(device);
    free(blob);
    return accepted;
}

static int fuzz_gallery(ef_device *device, const uint8_t *image)
{
    memcpy(region, image, region_size);
    uint8_t *page = region + below(region_size / page_size) * page_size;
    if (!below(4))
        memcpy(page, image + below(region_size / page_size) * page_size, page_size);
    mutate(page, below(2) ? EF_PAGE_HEADER : EF_PAGE_HEADER + 2 * device->record_bytes);
    seal(page, page_size);
    int accepted = !ef_gallery_open(device, &flash);
    if (!below(4)) /* flash can also change under an open gallery */
        mutate(region + below(region_size / page_size) * page_size, EF_PAGE_HEADER);
    use(device);
    return accepted;
}

static int fuzz_packet(ef_device *device, const uint8_t *image, const uint8_t *original)
{
    uint32_t size = below(4) ? EF_PERSON_BYTES : 4 + below(EF_PERSON_BYTES);
    uint8_t *packet = copy_of(original, size);
    int32_t id;
    memcpy(region, image, region_size);
    assert(!ef_gallery_open(device, &flash));
    mutate(packet, size);
    seal(packet, size);
    int accepted = !ef_import_person(device, packet, size, &id);
    if (accepted)
        enroll(device, "gone");
    free(packet);
    return accepted;
}

static void fuzz_crop(void)
{
    int32_t width = 1 + (int32_t)below(below(2) ? 4096 : 40), height = 1 + (int32_t)below(below(2) ? 4096 : 40);
    int32_t eyes[4], stride = width + (int32_t)below(3);
    for (uint32_t i = 0; i < 4; i++) {
        int32_t end = 16 * (i % 2 ? height : width);
        eyes[i] = below(2) ? (int32_t)below((uint32_t)end + 2) - 1 : i == 0 || below(2) ? 0 : end - 1;
    }
    uint8_t *frame = calloc((size_t)((height - 1) * stride + width), 1);
    ef_crop(frame, width, height, stride, eyes, crop);
    free(frame);
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 0, blobs = 0, galleries = 0, packets = 0;
    uint8_t packet[EF_PERSON_BYTES + 4] = {0};
    crop = malloc(EF_CROP_BYTES);
    check_refusals();
    for (int round = 0; round < rounds; round++)
        blobs += fuzz_blob();

    ef_device *device = start(ef_model, EF_MODEL_BYTES);
    assert(device && !ef_self_test(device, crop) && make_region(device));
    assert(!enroll(device, "gone") && !enroll(device, "b") && !enroll(device, "c") && !enroll(device, "d"));
    assert(!ef_export_person(device, 1, packet, EF_PERSON_BYTES) && !ef_remove(device, 1));
    uint8_t *image = copy_of(region, region_size);
    for (int round = 0; round < rounds && argc > 2; round++) { /* these are the same for every front end */
        galleries += fuzz_gallery(device, image);
        packets += fuzz_packet(device, image, packet);
        if (round % 32 == 0)
            fuzz_crop();
    }
    printf("%d %d %d\n", blobs, galleries, packets);
    return 0;
}
