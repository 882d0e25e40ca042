/* example [GALLERY.bin CROP.raw]: run the self-test, then name a raw 64x64 grey crop.
 * On a board, the three callbacks call your flash driver, and the crop comes from your camera. */
#include <stdio.h>
#include <string.h>

#include "edgeface.h"

static ef_arena arena;
static uint8_t crop[EF_CROP_BYTES];
static uint8_t region[EF_GALLERY_BYTES]; /* stands in for the flash pages that hold gallery.bin */

static int flash_read(void *context, uint32_t offset, void *data, uint32_t size)
{
    memcpy(data, (uint8_t *)context + offset, size);
    return 0;
}

static int flash_program(void *context, uint32_t offset, const void *data, uint32_t size)
{
    memcpy((uint8_t *)context + offset, data, size);
    return 0;
}

static int flash_erase(void *context, uint32_t offset)
{
    memset((uint8_t *)context + offset, 0xFF, EF_PAGE_BYTES);
    return 0;
}

static int load(const char *path, void *data, size_t size)
{
    FILE *file = fopen(path, "rb");
    int whole = file && fread(data, 1, size, file) == size;
    if (file)
        fclose(file);
    if (!whole)
        fprintf(stderr, "%s: cannot read %u bytes\n", path, (unsigned)size);
    return whole;
}

int main(int argc, char **argv)
{
    static const ef_flash flash = {flash_read, flash_program, flash_erase, region};
    ef_device *device;
    ef_result result;
    char name[EF_NAME_BYTES + 1];

    int error = ef_init(&device, &arena, sizeof arena, ef_model, EF_MODEL_BYTES);
    if (!error)
        error = ef_self_test(device, crop);
    printf("self-test %s\n", error ? "FAILED" : "passed");
    if (error || argc != 3)
        return error != EF_OK;

    if (!load(argv[1], region, sizeof region) || !load(argv[2], crop, sizeof crop))
        return 1;
    if ((error = ef_gallery_open(device, &flash)) != EF_OK || (error = ef_identify(device, crop, &result)) != EF_OK) {
        fprintf(stderr, "edgeface error %d\n", error);
        return 1;
    }
    if (result.status == EF_MATCH && ef_name(device, result.id, name) == EF_OK)
        printf("match %s %ld\n", name, (long)result.score);
    else
        puts(result.status == EF_UNUSABLE ? "unusable" : "unknown");
    return 0;
}
