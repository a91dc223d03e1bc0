#include "kernels/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define TT_TARGET tt_neon_kernels
#define TT_TARGET_NAME "neon"
#include "simd/neon.h"
#include "kernels/all.h"
#endif
