/* The layers of a network. docs/formats.md fixes their bytes. */
#include "ef_net.h"
#include "ef_simd.h"

enum { DEPTHWISE = 1, RELU = 2, ADDS = 4 };
#define NET_HEADER 8
#define LAYER_HEADER 8
#define WEIGHT_ZERO 8 /* a code u stands for the weight u - 8 */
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

/* Scale one channel's sum to an activation. */
typedef struct {
    int32_t multiplier, offset, shift, low, adds;
} scaling;

EF_PRIMITIVE scaling scaling_of(const layer *now, int32_t channel)
{
    int32_t bias = (int32_t)(ef_u16(now->biases + 2 * channel) ^ 0x8000u) - 0x8000;
    scaling result = {now->multipliers[channel], (bias + 8) * (1 << now->shift >> 4), now->shift,
                      now->flags & RELU ? 0 : -128, now->flags & ADDS};
    return result;
}

EF_PRIMITIVE void store(int8_t *out, int32_t sum, scaling by)
{
    int32_t value = ef_floor_shift(sum * by.multiplier + by.offset, by.shift);
    *out = (int8_t)ef_clamp(by.adds ? value + *out : value, by.low, 127);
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
            for (; from < end; from += 2, patches += 4)
                total += (patches[0] = from[0]) + (patches[1] = from[1]);
            continue;
        }
        for (int32_t x = left; x < left + span; x++, patches += (x - left) % 2 ? 1 : 3)
            total += *patches = in_row && x >= 0 && x < row_bytes ? input[y * row_bytes + x] : 0;
    }
    return total;
}

/* Two pixels and four channels at a time, so that each unpacked weight and each loaded value is used again. */
static void dense(const layer *now, const int8_t *input, int8_t *output, int16_t *patches)
{
    int32_t pixels = now->height * now->width, outputs = now->outputs;
    for (int32_t pixel = 0; pixel < pixels; pixel += 2, output += 2 * outputs) {
        int both = pixel + 1 < pixels;
        int32_t first = WEIGHT_ZERO * gather(now, input, pixel, patches);
        int32_t second = WEIGHT_ZERO * gather(now, input, pixel + both, patches + 2);
        const uint32_t *weights = (const uint32_t *)(const void *)(now->multipliers + outputs);
        for (int32_t channel = 0; channel < outputs; channel += 4, weights += now->taps / 2) {
            int32_t sums[8];
            ef_dot_nibbles(patches, weights, (uint32_t)now->taps, sums);
            for (int32_t k = 0; k < 4; k++) {
                scaling by = scaling_of(now, channel + k);
                store(output + channel + k, sums[2 * k] - first, by);
                if (both)
                    store(output + outputs + channel + k, sums[2 * k + 1] - second, by);
            }
        }
    }
}

static void depthwise(const layer *now, const int8_t *input, int8_t *output)
{
    const uint8_t *codes = now->multipliers + now->outputs;
    int32_t channels = now->outputs, kernel = now->kernel, row_bytes = now->in_width * channels;
    for (int32_t channel = 0; channel < channels; channel++) {
        int32_t taps[MAX_KERNEL * MAX_KERNEL];
        const uint8_t *own = codes + channel / 4 * 4 * ((now->taps + 1) / 2) + channel % 4 / 2;
        for (int32_t tap = 0; tap < now->taps; tap++)
            taps[tap] = (own[2 * tap] >> channel % 2 * 4 & 15) - WEIGHT_ZERO;
        scaling by = scaling_of(now, channel);
        int8_t *out = output + channel;
        for (int32_t y = 0, top = -now->pad; y < now->height; y++, top += now->stride) {
            int32_t from_y = top < 0 ? -top : 0, to_y = now->in_height - top < kernel ? now->in_height - top : kernel;
            for (int32_t x = 0, left = -now->pad; x < now->width; x++, left += now->stride, out += channels) {
                int32_t sum = 0;
                for (int32_t ky = from_y; ky < to_y; ky++)
                    for (int32_t kx = 0; kx < kernel; kx++)
                        if (left + kx >= 0 && left + kx < now->in_width)
                            sum += taps[ky * kernel + kx] * input[(top + ky) * row_bytes + (left + kx) * channels + channel];
                store(out, sum, by);
            }
        }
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
