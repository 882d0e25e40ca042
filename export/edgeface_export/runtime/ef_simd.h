/* The only instructions beyond plain C. Each primitive has an exact plain path beside it. */
#ifndef EF_SIMD_H
#define EF_SIMD_H

#include "ef_internal.h"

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
#define EF_APART static __attribute__((noinline, unused)) /* for a loop that needs all the registers */
#else
#define EF_UNROLL
#define EF_PRIMITIVE static inline
#define EF_APART static inline
#endif

#if defined(EF_ARM_DSP) || defined(EF_SSE2)
typedef int32_t __attribute__((may_alias)) ef_word;
#endif

#ifdef __GNUC__
typedef int16_t __attribute__((may_alias)) ef_half; /* for reading a blob, which is an array of words */
#else
typedef int16_t ef_half;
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

/* Two patches, interleaved pair by pair, against four rows of 4-bit weights. `count` is a multiple of 8.
 * A word holds the rows' codes for one value in each half. The last row's code is its weight in two's
 * complement, and the others' are 8 more than the weight. sums[2 * row + patch] receives the sums of codes. */
EF_APART void ef_dot_any_nibbles(const int16_t *patches, const uint32_t *codes, uint32_t count, int32_t *sums)
{
    const uint32_t *end = codes + count / 2;
#ifdef EF_SSE2
    __m128i first = _mm_setzero_si128(), second = first, lift = _mm_set_epi16(1, 1, 16, 16, 256, 256, 4096, 4096);
    __m128i bits = _mm_set_epi16(-1, -1, 15, 15, 15, 15, 15, 15);
    for (; codes < end; codes++, patches += 4) {
        __m128i lifted = _mm_mullo_epi16(_mm_set1_epi32((int32_t)*codes), lift);
        __m128i rows = _mm_and_si128(_mm_srai_epi16(lifted, 12), bits);
        first = _mm_add_epi32(first, _mm_madd_epi16(rows, _mm_set1_epi32((int32_t)ef_get2(patches))));
        second = _mm_add_epi32(second, _mm_madd_epi16(rows, _mm_set1_epi32((int32_t)ef_get2(patches + 2))));
    }
    _mm_storeu_si128((__m128i *)(void *)sums, _mm_unpacklo_epi32(first, second));
    _mm_storeu_si128((__m128i *)(void *)(sums + 4), _mm_unpackhi_epi32(first, second));
#else
    for (uint32_t row = 0; row < 4; row++) {
        int32_t first = 0, second = 0, sign = row == 3 ? 8 : 0;
        const int16_t *pair = patches;
        for (const uint32_t *word = codes; word < end; word++, pair += 4) {
            uint32_t both = *word >> 4 * row;
            int32_t low = ((int32_t)(both & 15) ^ sign) - sign, high = ((int32_t)(both >> 16 & 15) ^ sign) - sign;
            first += pair[0] * low + pair[1] * high;
            second += pair[2] * low + pair[3] * high;
        }
        sums[2 * row] = first, sums[2 * row + 1] = second;
    }
#endif
}

#ifdef EF_ARM_DSP
/* Multiply by whole halves, then by halves with one row fewer each time. The differences between those sums
 * are the rows' own. That is exact below 512 values, where the top row's sum fits in 20 bits. */
EF_APART void ef_dot_few_nibbles(const int16_t *patches, const uint32_t *codes, uint32_t count, int32_t *sums)
{
    int32_t own[8];
    own[0] = own[1] = own[2] = own[3] = own[4] = own[5] = own[6] = own[7] = 0; /* an initializer may call memset */
    int32_t *volatile out = sums; /* these two stay in memory: the loop needs every register */
    const uint32_t *volatile end = codes + count / 2;
    do {
        EF_UNROLL
        for (uint32_t word = 0; word < 4; word++, patches += 4) {
            uint32_t rows = *codes++, first = ef_get2(patches), second = ef_get2(patches + 2);
            EF_UNROLL
            for (int32_t row = 3; row >= 0; row--) {
                /* In place and in order: left to choose, compilers run out of registers. */
                __asm__ volatile("smlad %0, %3, %2, %0\n\tsmlad %1, %4, %2, %1"
                                 : "+&r"(own[2 * row]), "+r"(own[2 * row + 1]), "+r"(rows)
                                 : "r"(first), "r"(second)
                                 : "memory");
                rows &= ~(0x000F000Fu << 4 * row);
            }
        }
    } while (codes != end);
    sums = out;
    EF_UNROLL
    for (int32_t k = 0; k < 8; k++)
        sums[k] = k < 2 ? own[k] : (int32_t)((uint32_t)own[k] - (uint32_t)own[k - 2]) >> k / 2 * 4;
}
#endif

EF_PRIMITIVE void ef_dot_nibbles(const int16_t *patches, const uint32_t *codes, uint32_t count, int32_t *sums)
{
#ifdef EF_ARM_DSP
    if (count < 512)
        ef_dot_few_nibbles(patches, codes, count, sums);
    else
#endif
        ef_dot_any_nibbles(patches, codes, count, sums);
}

/* sums[k] += values[k] * taps[k] for four channels, with the taps in the order 0, 2, 1, 3. Both are aligned. */
EF_PRIMITIVE void ef_mac4(const int8_t *values, const int16_t *taps, int32_t *sums)
{
#ifdef EF_ARM_DSP
    uint32_t four = (uint32_t)(*(const ef_word *)(const void *)values);
    int32_t even = __sxtb16((int32_t)four), odd = __sxtb16((int32_t)(four >> 8 | four << 24));
    sums[0] = __smlabb(even, (int32_t)ef_get2(taps), sums[0]);
    sums[2] = __smlatt(even, (int32_t)ef_get2(taps), sums[2]);
    sums[1] = __smlabb(odd, (int32_t)ef_get2(taps + 2), sums[1]);
    sums[3] = __smlatt(odd, (int32_t)ef_get2(taps + 2), sums[3]);
#else
    sums[0] += values[0] * taps[0], sums[1] += values[1] * taps[2];
    sums[2] += values[2] * taps[1], sums[3] += values[3] * taps[3];
#endif
}

EF_PRIMITIVE int32_t ef_popcount(uint32_t word)
{
    word -= word >> 1 & 0x55555555u;
    word = (word & 0x33333333u) + (word >> 2 & 0x33333333u);
    return (int32_t)(((word + (word >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24);
}

#endif
