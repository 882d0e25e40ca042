/* example [GALLERY.bin CROP.raw...]: run the self-test, then name raw 64x64 grey crops.
 * In a bundle with a finder, give raw grey frames instead, in order, to see each one's answer and each visit's.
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

static void show(ef_device *device, const ef_result *result)
{
    char name[EF_NAME_BYTES + 1];
    if (result->status == EF_MATCH && ef_name(device, result->id, name) == EF_OK)
        printf("match %s %ld\n", name, (long)result->score);
    else
        puts(result->status == EF_UNUSABLE ? "unusable" : "unknown");
}

#ifdef EF_FINDER_BYTES
static ef_finder finder;
static uint8_t pixels[EF_FRAME_WIDTH * EF_FRAME_HEIGHT]; /* stands in for the camera's buffer */

static int is_frame(const char *path)
{
    FILE *file = fopen(path, "rb");
    int longer = file && !fseek(file, 0, SEEK_END) && ftell(file) > EF_CROP_BYTES;
    if (file)
        fclose(file);
    return longer;
}

static int watch(ef_device *device)
{
    static const ef_frame frame = {pixels, sizeof pixels, EF_FRAME_WIDTH, EF_FRAME_HEIGHT, EF_FRAME_WIDTH, EF_GREY};
    static ef_visit visit = EF_NEW_VISIT;
    ef_face face;
    ef_result result;
    char name[EF_NAME_BYTES + 1];

    int error = ef_find_face(&finder, &frame, crop, &face);
    if (!error && (error = ef_identify(device, crop, &result)) == EF_OK)
        show(device, &result);
    else if (error == EF_ERR_NOT_FOUND)
        puts("no face");
    int32_t visitor = ef_visit_step(&visit, error ? NULL : &result);
    if (visitor)
        printf("visit: %s\n", visitor > 0 && ef_name(device, visitor, name) == EF_OK ? name : "a stranger");
    return error == EF_ERR_NOT_FOUND ? EF_OK : error;
}
#endif

/* Returns an edgeface error, or 1 if the file cannot be read. */
static int answer(ef_device *device, const char *path)
{
    ef_result result;
#ifdef EF_FINDER_BYTES
    if (is_frame(path))
        return load(path, pixels, sizeof pixels) ? watch(device) : 1;
#endif
    int error = load(path, crop, sizeof crop) ? ef_identify(device, crop, &result) : 1;
    if (!error)
        show(device, &result);
    return error;
}

int main(int argc, char **argv)
{
    static const ef_flash flash = {flash_read, flash_program, flash_erase, region};
    ef_device *device;

    int error = ef_init(&device, &arena, sizeof arena, ef_model, EF_MODEL_BYTES);
    if (!error)
        error = ef_self_test(device, crop);
#ifdef EF_FINDER_BYTES
    if (!error)
        error = ef_finder_init(&finder, device, sizeof arena, ef_finder_model, EF_FINDER_BYTES);
    if (!error)
        error = ef_finder_self_test(&finder, crop);
#endif
    printf("self-test %s\n", error ? "FAILED" : "passed");
    if (error || argc < 3)
        return error != EF_OK;

    error = load(argv[1], region, sizeof region) ? ef_gallery_open(device, &flash) : 1;
    for (int i = 2; i < argc && !error; i++)
        error = answer(device, argv[i]);
    if (error < 0)
        fprintf(stderr, "edgeface error %d\n", error);
    return error != EF_OK;
}
