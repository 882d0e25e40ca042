/* The layers of a network. docs/formats.md fixes their bytes. */
#include "ef_net.h"
#include "ef_simd.h"

enum { DEPTHWISE = 1, RELU = 2, ADDS = 4 };
#define NET_HEADER 8
#define LAYER_HEADER 8
#define WEIGHT_ZERO 8
#define BIAS_BITS 4
#define MAX_KERNEL 4
#define MAX_TAPS 1024
#define MAX_SIDE 256

typedef struct {
    int32_t in_height, in_width, inputs, height, width, outputs;
    int32_t kernel, stride, pad, flags, shift, taps;
    uint32_t output_at;
    const uint8_t *biases, *multipliers;
} layer;

/* `now` describes the layer before. Returns the bytes of this one. */
static uint32_t read_layer(const uint8_t *bytes, layer *now)
{
    now->in_height = now->height, now->in_width = now->width, now->inputs = now->outputs;
    now->kernel = bytes[0], now->stride = bytes[1] & 15, now->pad = bytes[1] >> 4;
    now->flags = bytes[2], now->shift = bytes[3];
    now->outputs = (int32_t)ef_u16(bytes + 4), now->output_at = 4 * ef_u16(bytes + 6);
    now->height = (now->in_height + 2 * now->pad - now->kernel) / now->stride + 1;
    now->width = (now->in_width + 2 * now->pad - now->kernel) / now->stride + 1;
    now->taps = now->kernel * now->kernel * (now->flags & DEPTHWISE ? 1 : now->inputs);
    now->biases = bytes + LAYER_HEADER, now->multipliers = now->biases + 2 * now->outputs;
    return (uint32_t)(LAYER_HEADER + now->outputs * (3 + (now->taps + 1) / 2));
}

static void read_input(const uint8_t *net, layer *now)
{
    now->height = (int32_t)ef_net_height(net), now->width = (int32_t)ef_net_width(net), now->outputs = 1;
}

EF_BEGIN_COLD

int ef_net_check(const uint8_t *net, uint32_t size, ef_net_layout *layout)
{
    layer now;
    if (size < NET_HEADER || ef_net_height(net) - 1 >= MAX_SIDE || ef_net_width(net) - 1 >= MAX_SIDE)
        return -1;
    read_input(net, &now);
    uint32_t at = NET_HEADER, taps = 0, end = EF_LIGHT_BYTES(ef_net_height(net), ef_net_width(net));
    for (uint32_t left = ef_u16(net + 4); left; left--) {
        const uint8_t *bytes = net + at;
        if (size - at < LAYER_HEADER || bytes[0] - 1u >= MAX_KERNEL || !(bytes[1] & 15) ||
            2 * (bytes[1] >> 4) >= bytes[0] || ef_u16(bytes + 4) - 1 >= MAX_TAPS)
            return -1;
        at += read_layer(bytes, &now);
        int smaller = now.in_height < now.in_width ? now.in_height : now.in_width;
        if (at > size || now.outputs % 4 || now.shift - 4u > 12 || now.taps > MAX_TAPS ||
            smaller + 2 * now.pad < now.kernel || (now.flags & DEPTHWISE ? now.inputs != now.outputs : now.taps % 8))
            return -1;
        uint32_t own_end = now.output_at + (uint32_t)(now.height * now.width * now.outputs);
        end = own_end > end ? own_end : end;
        taps = !(now.flags & DEPTHWISE) && (uint32_t)now.taps > taps ? (uint32_t)now.taps : taps;
    }
    layout->height = (uint32_t)now.height, layout->width = (uint32_t)now.width;
    layout->channels = (uint32_t)now.outputs, layout->bytes = at;
    layout->patch_bytes = 4 * taps, layout->scratch_bytes = 4 * taps + end;
    return 0;
}

EF_END_COLD

/* The sums of four channels at two pixels, as `ef_dot_nibbles` leaves them. */
typedef struct {
    int32_t sums[8];
    int32_t excess[2]; /* of each pixel's first three sums */
    int8_t *first, *second;
} block;

EF_PRIMITIVE void store_as(const layer *now, int32_t channel, const block *from, int32_t low, int adds)
{
    const ef_half *biases = (const ef_half *)(const void *)now->biases + channel;
    const uint8_t *multipliers = now->multipliers + channel;
    int8_t *first = from->first + channel, *second = from->second + channel;
    int32_t shift = now->shift, unit = 1 << (shift - BIAS_BITS), excess[2] = {from->excess[0], from->excess[1]};
    EF_UNROLL
    for (int32_t k = 0; k < 4; k++) {
        int32_t offset = (biases[k] + (1 << BIAS_BITS) / 2) * unit, multiplier = multipliers[k];
        int32_t a = ef_floor_shift((from->sums[2 * k] - (k < 3) * excess[0]) * multiplier + offset, shift);
        int32_t b = ef_floor_shift((from->sums[2 * k + 1] - (k < 3) * excess[1]) * multiplier + offset, shift);
        if (adds)
            a += first[k], b += second[k];
        /* An odd last pixel stands in both places, and then the first result is the one that counts. */
        second[k] = (int8_t)ef_clamp(b, low, 127);
        first[k] = (int8_t)ef_clamp(a, low, 127);
    }
}

/* Scale sums to activations. Each range has its own code, in which clipping is one instruction. */
EF_APART void store_rectified(const layer *now, int32_t channel, const block *from)
{
    store_as(now, channel, from, 0, 0);
}

EF_APART void store_signed(const layer *now, int32_t channel, const block *from)
{
    store_as(now, channel, from, -128, now->flags & ADDS);
    for (int32_t k = channel; now->flags & RELU && k < channel + 4; k++) {
        from->first[k] = from->first[k] < 0 ? 0 : from->first[k];
        from->second[k] = from->second[k] < 0 ? 0 : from->second[k];
    }
}

typedef void storing(const layer *now, int32_t channel, const block *from);

static inline storing *store_for(const layer *now)
{
    return (now->flags & (RELU | ADDS)) == RELU ? store_rectified : store_signed;
}

/* Widen the window of one output pixel into every other pair of `patches`. Returns its sum. */
static int32_t gather(const layer *now, const int8_t *input, int32_t pixel, int16_t *patches)
{
    int32_t top = pixel / now->width * now->stride - now->pad, total = 0;
    int32_t row_bytes = now->in_width * now->inputs, span = now->kernel * now->inputs;
    int32_t left = (pixel % now->width * now->stride - now->pad) * now->inputs;
    for (int32_t y = top; y < top + now->kernel; y++) {
        int in_row = y >= 0 && y < now->in_height;
        if (in_row && left >= 0 && left + span <= row_bytes) {
            const int8_t *from = input + y * row_bytes + left, *end = from + span;
            do { /* the check has made `span` a multiple of 4 */
                int32_t a = from[0], b = from[1], c = from[2], d = from[3];
                patches[0] = (int16_t)a, patches[1] = (int16_t)b, patches[4] = (int16_t)c, patches[5] = (int16_t)d;
                total += a + b + c + d, patches += 8;
            } while ((from += 4) < end);
            continue;
        }
        uint32_t reach = in_row ? (uint32_t)row_bytes : 0;
        for (int32_t x = left; x < left + span; x += 2, patches += 4) {
            total += patches[0] = (uint32_t)x < reach ? input[y * row_bytes + x] : 0;
            total += patches[1] = (uint32_t)(x + 1) < reach ? input[y * row_bytes + x + 1] : 0;
        }
    }
    return total;
}

/* Two pixels and four channels at a time, so that each unpacked weight and each loaded value is used again. */
EF_APART void dense(const layer *now, const int8_t *input, int8_t *output, int16_t *patches)
{
    int32_t pixels = now->height * now->width, outputs = now->outputs;
    uint32_t taps = (uint32_t)now->taps;
    storing *store = store_for(now);
    for (int32_t pixel = 0; pixel < pixels; pixel += 2) {
        int32_t next = pixel + 1 < pixels ? pixel + 1 : pixel;
        block own;
        own.excess[0] = WEIGHT_ZERO * gather(now, input, pixel, patches);
        own.excess[1] = WEIGHT_ZERO * gather(now, input, next, patches + 2);
        own.first = output + pixel * outputs, own.second = output + next * outputs;
        const uint32_t *weights = (const uint32_t *)(const void *)(now->multipliers + outputs);
        for (int32_t channel = 0; channel < outputs; channel += 4, weights += taps / 2) {
            ef_dot_nibbles(patches, weights, taps, own.sums);
            store(now, channel, &own);
        }
    }
}

/* The part of a depthwise window that lies in the image. */
typedef struct {
    int32_t rows, columns, row_bytes, channels;
} window;

/* Four channels of one output pixel, into every other sum. */
EF_APART void filter(const window *part, const int8_t *input, const int16_t *taps, int32_t *sums)
{
    int32_t own[4], channels = part->channels, rows = part->rows, row_bytes = part->row_bytes;
    own[0] = own[1] = own[2] = own[3] = 0;
    if (part->columns == 3) {
        for (;; input += row_bytes, taps += 4 * MAX_KERNEL) {
            ef_mac4(input, taps, own);
            ef_mac4(input + channels, taps + 4, own);
            ef_mac4(input + 2 * channels, taps + 8, own);
            if (!--rows)
                break;
        }
    } else {
        for (int32_t columns = part->columns;; input += row_bytes, taps += 4 * MAX_KERNEL) {
            int32_t column = 0;
            do
                ef_mac4(input + column * channels, taps + 4 * column, own);
            while (++column != columns);
            if (!--rows)
                break;
        }
    }
    sums[0] = own[0], sums[2] = own[1], sums[4] = own[2], sums[6] = own[3];
}

/* Where a window that starts at `start` enters an image of this `side`, and how much of it lies inside. */
static inline int32_t clip_window(const layer *now, int32_t start, int32_t side, int32_t *inside)
{
    int32_t from = start < 0 ? 0 : start, to = start + now->kernel;
    *inside = (to < side ? to : side) - from;
    return from;
}

/* One column of the output for four channels, two rows at a time. */
EF_APART void filter_column(const layer *now, const int8_t *input, const int16_t *taps, int32_t channel, int32_t x,
                            int8_t *output)
{
    int32_t left = x * now->stride - now->pad, step = now->width * now->outputs;
    storing *store = store_for(now);
    window part;
    block own;
    int32_t from = clip_window(now, left, now->in_width, &part.columns);
    part.channels = now->outputs, part.row_bytes = now->in_width * now->outputs;
    input += from * now->outputs + channel, taps += 4 * (from - left), output += x * now->outputs;
    own.excess[0] = own.excess[1] = own.sums[1] = own.sums[3] = own.sums[5] = own.sums[7] = 0;
    for (int32_t y = 0, top = -now->pad; y < now->height; y += 2) {
        own.first = own.second = output + y * step;
        from = clip_window(now, top, now->in_height, &part.rows);
        filter(&part, input + from * part.row_bytes, taps + 4 * MAX_KERNEL * (from - top), own.sums);
        top += now->stride;
        if (y + 1 < now->height) {
            own.second += step;
            from = clip_window(now, top, now->in_height, &part.rows);
            filter(&part, input + from * part.row_bytes, taps + 4 * MAX_KERNEL * (from - top), own.sums + 1);
            top += now->stride;
        }
        store(now, channel, &own);
    }
}

static void depthwise(const layer *now, const int8_t *input, int8_t *output)
{
    const uint8_t *codes = now->multipliers + now->outputs;
    for (int32_t channel = 0; channel < now->outputs; channel += 4, codes += (now->taps + 1) / 2 * 4) {
        union {
            int16_t values[4 * MAX_KERNEL * MAX_KERNEL];
            int32_t alignment;
        } taps;
        for (int32_t tap = 0; tap < now->taps; tap++) {
            int16_t *four = taps.values + 4 * (tap / now->kernel * MAX_KERNEL + tap % now->kernel);
            EF_UNROLL
            for (int32_t k = 0; k < 4; k++)
                four[k] = (int16_t)(((codes[2 * tap + k % 2] >> k / 2 * 4 & 15) ^ (k == 3) * 8) - WEIGHT_ZERO);
        }
        for (int32_t x = 0; x < now->width; x++)
            filter_column(now, input, taps.values, channel, x, output);
    }
}

const int8_t *ef_net_run(const uint8_t *net, uint8_t *scratch, uint32_t patch_bytes)
{
    layer now;
    read_input(net, &now);
    int8_t *activations = (int8_t *)scratch + patch_bytes, *input = activations;
    const uint8_t *bytes = net + NET_HEADER;
    for (uint32_t left = ef_u16(net + 4); left; left--) {
        bytes += read_layer(bytes, &now);
        int8_t *output = activations + now.output_at;
        if (now.flags & DEPTHWISE)
            depthwise(&now, input, output);
        else
            dense(&now, input, output, (int16_t *)(void *)scratch);
        input = output;
    }
    return input;
}
