#include "kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512bw,avx512dq,avx512vl,avx512vbmi,fma,f16c"))),      \
                             apply_to = function)
#else
#pragma GCC target("avx512bw,avx512dq,avx512vl,avx512vbmi,fma,f16c")
#endif

#define TT_TARGET tt_avx512_kernels
#define TT_TARGET_NAME "avx512"
#include "simd/avx512.h"
#include "kernels/all.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
