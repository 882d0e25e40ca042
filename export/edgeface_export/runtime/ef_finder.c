/* Finding a face: one network proposes from an overview of the frame, and another checks and aligns. */
#include "ef_frame.h"
#include "ef_net.h"

EF_BEGIN_COLD

enum { PROPOSER, REFINER };
enum { SCORE, ACROSS, DOWN, SIZE, ROLL, CHANNELS = 8 };
#define SHIFT_STEPS 8  /* of ACROSS and DOWN, to a pixel of the overview or of the crop */
#define TURN_STEPS 256 /* of ROLL, and of the refiner's SIZE, to a whole step */
#define CELL 8         /* pixels of the overview between the proposer's answers */
#define SIZE_ZERO 160  /* a face is (SIZE + SIZE_ZERO) squared, over 1024, pixels of the overview wide */
#define WINDOW 32
#define WINDOW_QUARTERS 9 /* of a pixel of the crop, to one of the refiner's window */
#define CANDIDATES 3
#define CHECKED 2 /* of them, as time allows. The last keeps the proposer's own score, less some doubt. */
#define DOUBT 32
#define NOBODY (-256) /* below every score */
/* These limits keep every product within 32 bits. */
#define LEAST_STEP (1 << 12)
#define MOST_STEP (1 << 22)
#define MAX_FRAME_SIDE 2048
#define MAX_REDUCTION 512

typedef struct {
    uint8_t magic[3], version;
    uint32_t crc, size;
    uint16_t width, height, reduction, samples; /* the reduction to the overview is in sixteenths */
    ef_cutoffs cutoffs;
    uint16_t zero;
} header;

static uint32_t cells_along(uint32_t pixels) { return (pixels / 2 + CELL / 2 - 1) / (CELL / 2); }

int ef_finder_init(ef_finder *finder, ef_device *device, size_t arena_size, const void *blob, size_t blob_size)
{
    const uint8_t *bytes = blob;
    header head;
    finder->blob = NULL;
    if (!device || !blob || (uintptr_t)blob % 4)
        return EF_ERR_ARGUMENT;
    int error = blob_size < sizeof head ? EF_ERR_CORRUPT : ef_check_magic(bytes, 'F');
    if (error)
        return error;
    ef_copy(&head, blob, sizeof head);
    if (head.size > blob_size || head.size < sizeof head || head.crc != ef_crc(0, bytes + 8, head.size - 8) ||
        head.width - 2u > MAX_FRAME_SIDE - 2 || head.height - 2u > MAX_FRAME_SIDE - 2 ||
        head.reduction - 1u >= MAX_REDUCTION || head.samples - 1u >= EF_MAX_SAMPLES)
        return EF_ERR_CORRUPT;
    uint32_t at = sizeof head, needed = 0;
    for (uint32_t which = PROPOSER; which <= REFINER; which++) {
        const uint8_t *net = finder->networks[which] = bytes + at;
        ef_net_layout layout;
        if (ef_net_check(net, head.size - at, &layout) || layout.channels != CHANNELS)
            return EF_ERR_CORRUPT;
        uint32_t height = ef_net_height(net), width = ef_net_width(net);
        if (which == REFINER ? height != WINDOW || width != WINDOW
                             : layout.height != cells_along(height) || layout.width != cells_along(width))
            return EF_ERR_CORRUPT;
        if (2 * height * width < EF_TABLE_BYTES) /* they lie behind the image, where its light is worked on later */
            return EF_ERR_CORRUPT;
        at += layout.bytes;
        finder->patch_bytes[which] = layout.patch_bytes;
        needed = layout.scratch_bytes > needed ? layout.scratch_bytes : needed;
    }
    if (arena_size < (size_t)(device->scratch - (uint8_t *)device) + needed)
        return EF_ERR_ARENA;
    finder->scratch = device->scratch;
    finder->blob = bytes;
    return EF_OK;
}

/* The outputs lie in the scratch, until the next look. */
static int8_t *look(const ef_finder *finder, uint32_t which, const ef_frame *frame, const ef_pose *pose, int mirror)
{
    const uint8_t *net = finder->networks[which];
    uint8_t *image = finder->scratch + finder->patch_bytes[which];
    ef_picture picture;
    picture.width = ef_net_width(net), picture.height = ef_net_height(net);
    picture.side = picture.count = 2, picture.mirror = mirror;
    ef_sample(frame, pose, &picture, (uint16_t *)(void *)(image + ef_align(picture.height * picture.width)), image);
    ef_normalize_light(image, picture.height, picture.width, (int8_t *)image);
    return (int8_t *)image + (ef_net_run(net, finder->scratch, finder->patch_bytes[which]) - (int8_t *)image);
}

static void bound(ef_pose *pose, const ef_frame *frame)
{
    pose->x = ef_clamp(pose->x, 0, frame->width << 16), pose->y = ef_clamp(pose->y, 0, frame->height << 16);
    pose->step_x = ef_clamp(pose->step_x, LEAST_STEP, MOST_STEP);
    pose->step_y = ef_clamp(pose->step_y, -MOST_STEP / 2, MOST_STEP / 2);
}

/* Where a cell points along one axis, from the middle of the overview. The first cell lies half a pixel in. */
static int32_t place(const int8_t *cells, uint32_t cell, const uint8_t *net, uint32_t channel)
{
    uint32_t columns = cells_along(ef_net_width(net));
    uint32_t index = channel == ACROSS ? cell % columns : cell / columns;
    uint32_t side = channel == ACROSS ? ef_net_width(net) : ef_net_height(net);
    return cells[CHANNELS * cell + channel] + SHIFT_STEPS / 2 * ((int32_t)(2 * CELL * index + 2) - (int32_t)side);
}

static int beyond(int32_t across, int32_t down, int32_t reach) { return ef_abs(across) > reach || ef_abs(down) > reach; }

/* The best cells that are worth a look. Each one silences the others that point into its box. */
static uint32_t propose(const ef_finder *finder, const ef_frame *frame, int32_t reduction, int32_t worth, ef_pose *poses,
                        int32_t *scores)
{
    const uint8_t *net = finder->networks[PROPOSER];
    uint32_t count = cells_along(ef_net_width(net)) * cells_along(ef_net_height(net)), found;
    ef_pose whole;
    whole.x = (frame->width - 1) << 15, whole.y = (frame->height - 1) << 15;
    whole.step_x = reduction << 12, whole.step_y = 0;
    int8_t *cells = look(finder, PROPOSER, frame, &whole, 0);
    for (found = 0; found < CANDIDATES; found++, poses++) {
        uint32_t best = 0;
        for (uint32_t cell = 1; cell < count; cell++)
            best = cells[CHANNELS * cell + SCORE] > cells[CHANNELS * best + SCORE] ? cell : best;
        const int8_t *own = cells + CHANNELS * best;
        if (own[SCORE] < worth)
            break;
        scores[found] = own[SCORE] - DOUBT;
        int32_t x = place(cells, best, net, ACROSS), y = place(cells, best, net, DOWN);
        int32_t square = (own[SIZE] + SIZE_ZERO) * (own[SIZE] + SIZE_ZERO);
        poses->x = whole.x + x * (whole.step_x / SHIFT_STEPS), poses->y = whole.y + y * (whole.step_x / SHIFT_STEPS);
        poses->step_x = square * reduction / 16;
        poses->step_y = poses->step_x * own[ROLL] / TURN_STEPS;
        bound(poses, frame);
        for (uint32_t cell = 0; cell < count; cell++)
            if (!beyond(place(cells, cell, net, ACROSS) - x, place(cells, cell, net, DOWN) - y, square / 256))
                cells[CHANNELS * cell + SCORE] = -128;
    }
    return found;
}

/* Returns the score. The last look is in a mirror and counts half, which averages it with the one before. */
static int32_t refine(const ef_finder *finder, const ef_frame *frame, ef_pose *pose, int last)
{
    int32_t step_x = pose->step_x, step_y = pose->step_y, shifts = SHIFT_STEPS << last, turns = TURN_STEPS << last;
    pose->step_x = step_x * WINDOW_QUARTERS / 4, pose->step_y = step_y * WINDOW_QUARTERS / 4;
    const int8_t *says = look(finder, REFINER, frame, pose, last);
    int32_t across = last ? -says[ACROSS] : says[ACROSS], roll = last ? -says[ROLL] : says[ROLL];
    pose->x += (step_x * across - step_y * says[DOWN]) / shifts;
    pose->y += (step_y * across + step_x * says[DOWN]) / shifts;
    pose->step_x = step_x + (step_x * says[SIZE] - step_y * roll) / turns;
    pose->step_y = step_y + (step_y * says[SIZE] + step_x * roll) / turns;
    bound(pose, frame);
    return says[SCORE];
}

int ef_search_frame(const ef_finder *finder, const ef_frame *frame, const ef_cutoffs *cutoffs, uint8_t *crop,
                    ef_face *face)
{
    ef_pose poses[CANDIDATES], *pose = &face->pose;
    int32_t scores[CANDIDATES], best_rank = NOBODY;
    int32_t reduction = (int32_t)ef_u16(finder->blob + offsetof(header, reduction));
    uint32_t count = propose(finder, frame, reduction, cutoffs->worth, poses, scores), best = 0;
    if (!count)
        return 0;
    /* The subject is the largest of those that are surely faces, or else the likeliest. */
    for (uint32_t i = 0; i < count; i++) {
        if (i < CHECKED)
            scores[i] = refine(finder, frame, poses + i, 0);
        int32_t rank = scores[i] < cutoffs->sure ? scores[i] : poses[i].step_x;
        if (rank > best_rank)
            best_rank = rank, best = i;
    }
    ef_copy(pose, poses + best, sizeof *pose);
    face->score = refine(finder, frame, pose, 0);
    face->score += refine(finder, frame, pose, 1);
    if (face->score < cutoffs->accept)
        return 0;
    face->count = 1, face->rivals = 0;
    for (uint32_t i = 0; i < count; i++)
        if (i != best && scores[i] >= cutoffs->sure &&
            beyond(poses[i].x - pose->x, poses[i].y - pose->y, EF_CROP_SIDE / 2 * pose->step_x)) {
            face->count++;
            face->rivals += 8 * poses[i].step_x > 5 * pose->step_x; /* 5/8 of the width is 1/2.56 of the area */
        }
    ef_picture picture;
    picture.width = picture.height = EF_CROP_SIDE, picture.mirror = 0;
    picture.side = ef_u16(finder->blob + offsetof(header, samples)), picture.count = picture.side * picture.side;
    ef_sample(frame, pose, &picture, (uint16_t *)(void *)finder->scratch, crop);
    return 1;
}

static int is_sound(const ef_frame *frame, const header *head)
{
    int32_t row = head->width * (frame->format == EF_GREY ? 1 : 2);
    return frame->width == head->width && frame->height == head->height && (uint32_t)frame->format <= EF_UYVY &&
           frame->stride >= row && frame->stride <= 65536 &&
           frame->size >= (uint32_t)((frame->height - 1) * frame->stride + row);
}

int ef_find_face(const ef_finder *finder, const ef_frame *frame, uint8_t *crop, ef_face *face)
{
    header head;
    int error = !finder->blob ? EF_ERR_STATE : !frame || !frame->pixels ? EF_ERR_ARGUMENT : EF_ERR_FRAME;
    if (error == EF_ERR_FRAME) {
        ef_copy(&head, finder->blob, sizeof head);
        if (is_sound(frame, &head))
            error = ef_search_frame(finder, frame, &head.cutoffs, crop, face) ? EF_OK : EF_ERR_NOT_FOUND;
    }
    if (error) {
        ef_copy(face, NULL, sizeof *face);
        ef_copy(crop, NULL, EF_CROP_BYTES);
    }
    return error;
}

EF_END_COLD
