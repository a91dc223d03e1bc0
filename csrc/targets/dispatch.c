#include "kernels/kernels.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "typedtensor needs a little-endian processor"
#endif

extern const tt_kernels tt_scalar_kernels, tt_avx2_kernels, tt_avx512_kernels, tt_neon_kernels;

const tt_kernels *tt_supported_kernels(int rank) {
    const tt_kernels *supported[3];
    int count = 0;
#if defined(__x86_64__)
    // These builtins also ask whether the system saves the registers. Every AVX2 processor has F16C.
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi"))
        supported[count++] = &tt_avx512_kernels;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        supported[count++] = &tt_avx2_kernels;
#elif defined(__aarch64__)
    supported[count++] = &tt_neon_kernels;
#endif
    supported[count++] = &tt_scalar_kernels;
    return rank < count ? supported[rank] : NULL;
}
