#include "kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,f16c")
#endif

#define TT_TARGET tt_avx2_kernels
#define TT_TARGET_NAME "avx2"
#include "simd/avx2.h"
#include "kernels/all.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
