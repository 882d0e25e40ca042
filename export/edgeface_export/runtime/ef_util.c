/* Bytes, checksums and lengths. */
#include "ef_internal.h"

EF_BEGIN_COLD

void ef_copy(void *to, const void *from, uint32_t size)
{
    /* volatile keeps compilers from turning the loop into a call to the C library. */
    volatile uint8_t *out = to;
    const uint8_t *in = from;
    while (size--)
        *out++ = in ? *in++ : 0;
}

/* zlib's CRC-32, without a table: it runs only when opening and writing. */
uint32_t ef_crc(uint32_t crc, const void *data, uint32_t size)
{
    const uint8_t *bytes = data;
    crc = ~crc;
    for (uint32_t bit = 0; bit < 8 * size; bit++) {
        if (bit % 8 == 0)
            crc ^= *bytes++;
        crc = crc >> 1 ^ (0xEDB88320u & (0u - (crc & 1)));
    }
    return ~crc;
}

/* Every format starts with "EF", its own letter and its version. */
int ef_check_magic(const uint8_t *bytes, uint8_t letter)
{
    if (bytes[0] != 'E' || bytes[1] != 'F' || bytes[2] != letter || !bytes[3])
        return EF_ERR_CORRUPT;
    return bytes[3] == 1 ? EF_OK : EF_ERR_VERSION;
}

/* Rounded down. */
int32_t ef_sqrt(uint32_t value)
{
    uint32_t root = 0;
    for (uint32_t bit = 1u << 15; bit; bit >>= 1)
        if ((root | bit) * (root | bit) <= value)
            root |= bit;
    return (int32_t)root;
}

/* The largest magnitude, and at least 1. */
int32_t ef_peak(const int32_t *values, uint32_t count)
{
    int32_t peak = 1;
    while (count--)
        if (ef_abs(values[count]) > peak)
            peak = ef_abs(values[count]);
    return peak;
}

/* Scale up to 256 values within +-2^20 to this Euclidean length. Zeros stay zeros. */
void ef_set_length(int32_t *values, uint32_t count, int32_t length)
{
    int32_t peak = ef_peak(values, count), squares = 0;
    for (uint32_t i = 0; i < count; i++) {
        values[i] = values[i] * 1023 / peak;
        squares += values[i] * values[i];
    }
    int32_t norm = squares ? ef_sqrt((uint32_t)squares) : 1;
    for (uint32_t i = 0; i < count; i++)
        values[i] = values[i] * length / norm;
}

EF_END_COLD
