/* The simulated board around the runtime: a flash driver with an STM32L4's rules, and power cuts. */
#include "edgeface.h"

#ifdef BOARD_APART /* in the emulator, the board's code lies outside the budget */
#define BOARD __attribute__((section(".board")))
#else
#define BOARD
#endif

typedef struct {
    /* Python sets and reads these. */
    uint32_t arena_size, blob_size, size, page_size, write_size;
    uint32_t steps_left; /* the write or erase that finds 1 here is torn, and all later ones fail */
    uint32_t noise;      /* decides what a torn step leaves behind */
    uint32_t violations; /* accesses that real flash would not allow */

    ef_flash flash;
    uint8_t *memory;
    uint8_t *programmed; /* for each write unit, since its last whole erase */
} board;

/* The bits that a torn step did change. Some steps change none, and some all. */
BOARD static uint8_t torn_bits(board *b, uint32_t style)
{
    b->noise = b->noise * 1664525u + 1013904223u;
    return style == 0 ? 0 : style == 1 ? 0xFF : (uint8_t)(b->noise >> 24);
}

BOARD static int allowed(board *b, uint32_t offset, uint32_t size, uint32_t alignment)
{
    int ok = offset <= b->size && size <= b->size - offset && !(offset & (alignment - 1));
    b->violations += !ok;
    return ok;
}

BOARD static int board_read(void *context, uint32_t offset, void *data, uint32_t size)
{
    board *b = context;
    if (!allowed(b, offset, size, 1))
        return -1;
    const uint8_t *from = b->memory + offset;
    for (uint8_t *to = data; size; size--)
        *to++ = *from++;
    return 0;
}

BOARD static int board_program(void *context, uint32_t offset, const void *data, uint32_t size)
{
    board *b = context;
    if (!b->steps_left || !allowed(b, offset, size, b->write_size))
        return -1;
    if (size != b->write_size || b->programmed[offset / size]) {
        b->violations++;
        return -1;
    }
    b->programmed[offset / size] = 1;
    uint32_t style = --b->steps_left ? 1 : b->noise % 4;
    for (uint32_t i = 0; i < size; i++)
        b->memory[offset + i] &= (uint8_t)(((const uint8_t *)data)[i] | ~torn_bits(b, style));
    return b->steps_left ? 0 : -1;
}

BOARD static int board_erase(void *context, uint32_t offset)
{
    board *b = context;
    if (!b->steps_left || !allowed(b, offset, b->page_size, b->page_size))
        return -1;
    uint32_t style = --b->steps_left ? 1 : b->noise % 4;
    for (uint32_t i = offset; i < offset + b->page_size; i++) {
        b->memory[i] |= torn_bits(b, style);
        b->programmed[i / b->write_size] = !b->steps_left; /* half erased is not erased */
    }
    return b->steps_left ? 0 : -1;
}

/* The calls below take at most four arguments, so that Python passes all of them in registers. */

BOARD const ef_flash *board_flash(board *b, uint8_t *memory, uint8_t *programmed)
{
    b->memory = memory;
    b->programmed = programmed;
    b->flash.read = board_read;
    b->flash.program = board_program;
    b->flash.erase = board_erase;
    b->flash.context = b;
    return &b->flash;
}

BOARD int board_init(board *b, void *arena, const void *blob)
{
    ef_device *device;
    return ef_init(&device, arena, b->arena_size, blob, b->blob_size);
}

#ifdef BOARD_FINDER
BOARD int board_finder_init(ef_finder *finder, ef_device *device, const void *blob, const uint32_t sizes[2])
{
    return ef_finder_init(finder, device, sizes[0], blob, sizes[1]);
}
#endif

#ifndef BOARD_APART
/* results[0] holds the number of crops in `status` and, in `id`, the person to verify or 0. */
int board_search(ef_device *device, const uint8_t *crops, ef_result *results)
{
    int32_t count = results->status, only = results->id;
    int error = EF_OK;
    for (; count && !error; count--, crops += EF_CROP_BYTES, results++)
        error = only ? ef_verify(device, crops, only, results) : ef_identify(device, crops, results);
    return error;
}
#endif
