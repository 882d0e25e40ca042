/* The only instructions beyond plain C. Each primitive has an exact plain path beside it. */
#ifndef EF_SIMD_H
#define EF_SIMD_H

#include <stdint.h>

#if defined(EF_PLAIN_C) || !defined(__GNUC__)
#elif defined(__ARM_FEATURE_SIMD32)
#define EF_ARM_DSP
#include <arm_acle.h>
#elif defined(__SSE2__)
#define EF_SSE2
#include <emmintrin.h>
#endif

#ifdef __GNUC__
#define EF_UNROLL _Pragma("GCC unroll 16")
#define EF_PRIMITIVE static inline __attribute__((always_inline))
#else
#define EF_UNROLL
#define EF_PRIMITIVE static inline
#endif

#if defined(EF_ARM_DSP) || defined(EF_SSE2)
typedef int32_t __attribute__((may_alias)) ef_word;
#endif

/* Two neighbouring values as the halves of a word, and back. Every `pair` is 4-byte aligned. */
EF_PRIMITIVE uint32_t ef_get2(const int16_t *pair)
{
#if defined(EF_ARM_DSP) || defined(EF_SSE2)
    return (uint32_t)(*(const ef_word *)(const void *)pair);
#else
    return (uint16_t)pair[0] | (uint32_t)(uint16_t)pair[1] << 16;
#endif
}

EF_PRIMITIVE void ef_put2(int16_t *pair, uint32_t halves)
{
#if defined(EF_ARM_DSP) || defined(EF_SSE2)
    *(ef_word *)(void *)pair = (int32_t)halves;
#else
    pair[0] = (int16_t)halves;
    pair[1] = (int16_t)(halves >> 16);
#endif
}

/* Subtract half by half. The halves of `a` and `b` are below 32768. */
EF_PRIMITIVE uint32_t ef_subtract2(uint32_t a, uint32_t b)
{
#ifdef EF_ARM_DSP
    return (uint32_t)__ssub16((int32_t)a, (int32_t)b);
#else
    return (a + 0x8000u - b) ^ 0x8000u; /* the low half never borrows from the high one */
#endif
}

/* sum + the chosen ones of 32 bytes: bit k of byte j of `choices` chooses byte j of words[k]. */
EF_PRIMITIVE uint32_t ef_add_chosen(const uint32_t *words, uint32_t choices, uint32_t sum)
{
#ifdef EF_ARM_DSP
    EF_UNROLL
    for (int32_t k = 7; k >= 0; k--) {
        choices = __uadd8(choices, choices); /* each byte's top bit carries into the flags that SEL reads */
        sum = __usada8(__sel(words[k], 0), 0, sum);
    }
    return sum;
#else
    uint32_t halves = 0;
    EF_UNROLL
    for (uint32_t k = 0; k < 8; k++) {
        uint32_t chosen = words[k] & (choices >> k & 0x01010101u) * 255;
        halves += (chosen & 0x00FF00FFu) + (chosen >> 8 & 0x00FF00FFu);
    }
    return sum + (halves & 0xFFFF) + (halves >> 16);
#endif
}

/* sum + pair[0] * (low half of weights) + pair[1] * (high half). */
EF_PRIMITIVE int32_t ef_mac2(const int16_t *pair, uint32_t weights, int32_t sum)
{
#ifdef EF_ARM_DSP
    return __smlad((int32_t)ef_get2(pair), (int32_t)weights, sum);
#else
    return sum + pair[0] * (int32_t)(weights & 0xFFFF) + pair[1] * (int32_t)(weights >> 16);
#endif
}

/* `count` is a constant multiple of 4, and both arrays are 4-byte aligned.
 * Each four taps are stored in the order 0, 2, 1, 3, which is how SXTB16 unpacks them. */
EF_PRIMITIVE int32_t ef_dot(const int16_t *values, const int8_t *taps, uint32_t count)
{
    int32_t sum = 0;
#ifdef EF_SSE2
    __m128i sums = _mm_setzero_si128();
    for (; count >= 8; count -= 8, taps += 8, values += 8) {
        __m128i bytes = _mm_loadl_epi64((const __m128i *)(const void *)taps);
        __m128i wide = _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
        wide = _mm_shufflehi_epi16(_mm_shufflelo_epi16(wide, 0xD8), 0xD8);
        sums = _mm_add_epi32(sums, _mm_madd_epi16(wide, _mm_loadu_si128((const __m128i *)(const void *)values)));
    }
    sums = _mm_add_epi32(sums, _mm_shuffle_epi32(sums, 0x4E));
    sum = _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_shuffle_epi32(sums, 0xB1)));
#endif
    EF_UNROLL
    for (uint32_t i = 0; i < count; i += 4) {
#ifdef EF_ARM_DSP
        uint32_t four = (uint32_t)(*(const ef_word *)(const void *)(taps + i));
        sum = ef_mac2(values + i, (uint32_t)__sxtb16((int32_t)four), sum);
        sum = ef_mac2(values + i + 2, (uint32_t)__sxtb16((int32_t)(four >> 8 | four << 24)), sum);
#else
        sum += values[i] * taps[i] + values[i + 1] * taps[i + 2] + values[i + 2] * taps[i + 1] +
               values[i + 3] * taps[i + 3];
#endif
    }
    return sum;
}

/* Two patches, interleaved pair by pair, against four rows of 4-bit codes. `count` is a multiple of 8.
 * A word holds the four rows' codes for one value in each half. sums[2 * row + patch] receives the results. */
static inline void ef_dot_nibbles(const int16_t *patches, const uint32_t *codes, uint32_t count, int32_t *sums)
{
    int32_t own[8] = {0};
    for (const uint32_t *end = codes + count / 2; codes < end; codes++, patches += 4) {
        EF_UNROLL
        for (uint32_t k = 0; k < 8; k++)
            own[k] = ef_mac2(patches + k % 2 * 2, *codes >> k / 2 * 4 & 0x000F000Fu, own[k]);
    }
    EF_UNROLL
    for (uint32_t k = 0; k < 8; k++)
        sums[k] = own[k];
}

EF_PRIMITIVE int32_t ef_popcount(uint32_t word)
{
    word -= word >> 1 & 0x55555555u;
    word = (word & 0x33333333u) + (word >> 2 & 0x33333333u);
    return (int32_t)(((word + (word >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24);
}

#endif
