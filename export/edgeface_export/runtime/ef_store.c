/* The gallery in flash.
 *
 * One page is always spare. A change copies the affected page into it, edited and compacted, and then
 * erases the original, which becomes the spare. The checksum in a page's last bytes is the commit: a
 * power cut before it leaves the old gallery, and one after it the new. */
#include "ef_internal.h"

EF_BEGIN_COLD

#define NO_PAGE 0xFFFFu

enum { PAGE_VALID, PAGE_BLANK, PAGE_INVALID };

static uint32_t page_size(const ef_device *device) { return 1u << device->model.page_log2; }

static int read_at(const ef_device *device, uint32_t page, uint32_t offset, void *data, uint32_t size)
{
    const ef_flash *flash = device->flash;
    return flash->read(flash->context, page * page_size(device) + offset, data, size) ? EF_ERR_FLASH : EF_OK;
}

static int read_record(const ef_device *device, uint32_t page, uint32_t slot, uint8_t *record)
{
    return read_at(device, page, EF_PAGE_HEADER + slot * device->record_bytes, record, device->record_bytes);
}

static int erase(const ef_device *device, uint32_t page)
{
    return device->flash->erase(device->flash->context, page * page_size(device)) ? EF_ERR_FLASH : EF_OK;
}

/* A page that cannot be read is invalid: flash with ECC reports a torn write that way. */
static int inspect(const ef_device *device, uint32_t page, ef_page *header)
{
    uint32_t crc = 0, all_bits = ~0u;
    for (uint32_t offset = 0; offset < page_size(device); offset += 4) {
        uint32_t word;
        if (read_at(device, page, offset, &word, 4))
            return PAGE_INVALID;
        if (offset < EF_PAGE_HEADER)
            ef_copy((uint8_t *)header + offset, &word, 4);
        crc = ef_crc(crc, &word, 4);
        all_bits &= word;
    }
    /* Data followed by its own CRC-32 always has this CRC-32. */
    return crc == 0x2144DF1Cu ? PAGE_VALID : all_bits == ~0u ? PAGE_BLANK : PAGE_INVALID;
}

/* Add to the page being written. Null data is padding. The first failure sticks. */
static void put(ef_device *device, const void *data, uint32_t size)
{
    const ef_flash *flash = device->flash;
    uint8_t *unit = device->scratch + ef_align(2 * device->record_bytes);
    uint32_t unit_size = device->model.write_size;
    for (uint32_t i = 0; i < size; i++) {
        uint8_t *byte = unit + (device->written++ & (unit_size - 1));
        *byte = data ? ((const uint8_t *)data)[i] : 0xFF;
        device->crc = ef_crc(device->crc, byte, 1);
        if (byte == unit + unit_size - 1 && !device->error &&
            flash->program(flash->context, device->written - unit_size, unit, unit_size))
            device->error = EF_ERR_FLASH;
    }
}

/* Write `source` into the spare page without its record `dropped`, and with the scratch record if
 * `added`. With NO_PAGE as the source, the gallery grows by one empty page. */
static int rewrite(ef_device *device, uint32_t source, uint32_t dropped, uint32_t added)
{
    ef_page *header = &device->newest, seen;
    uint32_t target = header->spare;
    uint8_t *copied = device->scratch + device->record_bytes;
    seen.count = 0;
    /* Checking the source keeps damage from being sealed under a fresh checksum. */
    if (source != NO_PAGE && inspect(device, source, &seen) != PAGE_VALID)
        device->error = EF_ERR_CORRUPT;
    else /* A page whose erase was cut short can read as blank, so only our own erase is trusted. */
        device->error = device->spare_erased ? EF_OK : erase(device, target);
    header->sequence++;
    header->spare = (uint16_t)(source == NO_PAGE ? header->pages++ : source);
    header->count = (uint16_t)(seen.count - (dropped < seen.count) + added);
    device->written = target * page_size(device);
    device->crc = 0;
    put(device, header, EF_PAGE_HEADER);
    for (uint32_t slot = 0; slot < seen.count && !device->error; slot++) {
        device->error = read_record(device, source, slot, copied);
        put(device, copied, slot == dropped ? 0 : device->record_bytes);
    }
    put(device, device->scratch, added * device->record_bytes);
    if (!device->error)
        put(device, NULL, (target + 1) * page_size(device) - 4 - device->written);
    uint32_t crc = device->crc;
    put(device, &crc, 4);
    if (!device->error) /* Read the copy back before the original goes: worn flash can fail silently. */
        device->error = inspect(device, target, &seen) == PAGE_VALID ? erase(device, header->spare) : EF_ERR_FLASH;
    device->spare_erased = 1;
    if (device->error)
        device->flash = NULL;
    return device->error;
}

static int grow(ef_device *device)
{
    int error = EF_OK;
    while (!error && device->newest.pages < device->model.pages)
        error = rewrite(device, NO_PAGE, 0, 0);
    return error;
}

static uint32_t template_bytes(const ef_device *device)
{
    return device->record_bytes - EF_RECORD_HEADER - device->model.name_bytes;
}

static int check_page(const ef_device *device, const ef_page *page)
{
    const ef_header *model = &device->model;
    int error = ef_check_magic((const uint8_t *)page, 'G');
    if (error)
        return error;
    if (page->model_id != model->model_id)
        return EF_ERR_MODEL;
    if (page->template_bytes != template_bytes(device) || page->name_bytes != model->name_bytes ||
        page->pages > model->pages)
        return EF_ERR_LAYOUT;
    return page->count <= device->per_page && page->spare < page->pages && page->next_id ? EF_OK : EF_ERR_CORRUPT;
}

/* The newest valid page says which page is spare. Every other page must then be valid. */
static int mount(ef_device *device)
{
    ef_page seen, *newest = &device->newest;
    uint32_t invalid[2] = {NO_PAGE, NO_PAGE}, found = 0; /* the first two */
    uint32_t last = 0;                                   /* that the gallery has written */
    newest->sequence = 0;
    for (uint32_t page = 0; page < device->model.pages; page++) {
        seen.model_id = device->model.model_id; /* if the page cannot be read */
        int state = inspect(device, page, &seen);
        /* One flipped bit cannot hide both marks. */
        if (seen.model_id == device->model.model_id || !ef_check_magic((const uint8_t *)&seen, 'G'))
            last = page;
        if (state != PAGE_VALID) {
            if (found < 2)
                invalid[found++] = page;
            continue;
        }
        int error = check_page(device, &seen);
        if (error)
            return error;
        if (seen.sequence > newest->sequence)
            ef_copy(newest, &seen, sizeof seen);
    }
    /* If the newest page is damaged, an older header may not know the pages that the gallery grew into. */
    if (!newest->sequence || last >= newest->pages || invalid[invalid[0] == newest->spare] < newest->pages)
        return EF_ERR_CORRUPT;
    /* A cut after a commit leaves the replaced page behind, and with it a removed person. */
    return inspect(device, newest->spare, &seen) == PAGE_BLANK ? EF_OK : erase(device, newest->spare);
}

static int attach(ef_device *device, const ef_flash *flash)
{
    device->flash = flash;
    device->spare_erased = 0;
    device->enroll_name = NULL;
    return flash ? EF_OK : EF_ERR_ARGUMENT;
}

static int finish_opening(ef_device *device, int error)
{
    if (!error)
        return grow(device);
    device->flash = NULL;
    return error;
}

int ef_gallery_open(ef_device *device, const ef_flash *flash)
{
    int error = attach(device, flash);
    return finish_opening(device, error ? error : mount(device));
}

int ef_gallery_format(ef_device *device, const ef_flash *flash)
{
    ef_page *first = &device->newest;
    int error = attach(device, flash);
    for (uint32_t page = 0; !error && page < device->model.pages; page++)
        error = erase(device, page);
    ef_copy(first, NULL, sizeof *first);
    ef_copy(first, "EFG\1", 4);
    first->model_id = device->model.model_id;
    first->next_id = first->pages = 1;
    first->template_bytes = (uint16_t)template_bytes(device);
    first->name_bytes = device->model.name_bytes;
    first->page_log2 = device->model.page_log2;
    return finish_opening(device, error);
}

int ef_rewind(ef_device *device)
{
    device->page = ~0u;
    device->slot = device->slots = 0;
    return device->flash ? EF_OK : EF_ERR_STATE;
}

/* Move the cursor to the start of the next page that is in use. */
static int next_page(ef_device *device)
{
    uint16_t count = 0;
    device->page += device->page + 1 == device->newest.spare ? 2 : 1;
    if (device->page >= device->newest.pages)
        return EF_ERR_NOT_FOUND;
    int error = read_at(device, device->page, offsetof(ef_page, count), &count, 2);
    device->slot = 0;
    device->slots = count;
    return count > device->per_page ? EF_ERR_CORRUPT : error;
}

int ef_advance(ef_device *device)
{
    while (device->slot == device->slots) {
        int error = next_page(device);
        if (error)
            return error;
    }
    return read_record(device, device->page, device->slot++, device->scratch);
}

int ef_seek(ef_device *device, int32_t id)
{
    int error = ef_rewind(device);
    while (!error && !(error = ef_advance(device)) && (int32_t)ef_u16(device->scratch) != id) {}
    return error;
}

/* Store the edited record that the cursor last loaded, or drop it. */
int ef_replace(ef_device *device, int keep) { return rewrite(device, device->page, device->slot - 1, keep != 0); }

/* Store the scratch record under a new id. With a null `id`, only check that there is room. */
int ef_append(ef_device *device, int32_t *id)
{
    uint32_t people = 0, roomy = NO_PAGE;
    int error = ef_rewind(device);
    while (!error && !(error = next_page(device))) {
        people += device->slots;
        if (device->slots < device->per_page)
            roomy = device->page;
    }
    if (error != EF_ERR_NOT_FOUND)
        return error;
    if (people >= device->model.people || device->newest.next_id == 0xFFFF)
        return EF_ERR_FULL;
    if (!id)
        return EF_OK;
    *id = device->newest.next_id++;
    ef_put16(device->scratch, (uint32_t)*id);
    return rewrite(device, roomy, ~0u, 1);
}

EF_END_COLD
