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

#ifdef EF_ARM_DSP
typedef int32_t __attribute__((may_alias)) ef_word;
#endif

/* sum + pair[0] * (low half of weights) + pair[1] * (high half). `pair` is 4-byte aligned. */
EF_PRIMITIVE int32_t ef_mac2(const int16_t *pair, uint32_t weights, int32_t sum)
{
#ifdef EF_ARM_DSP
    return __smlad(*(const ef_word *)(const void *)pair, (int32_t)weights, sum);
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

EF_PRIMITIVE int32_t ef_popcount(uint32_t word)
{
    word -= word >> 1 & 0x55555555u;
    word = (word & 0x33333333u) + (word >> 2 & 0x33333333u);
    return (int32_t)(((word + (word >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24);
}

#endif
