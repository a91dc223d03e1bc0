#include "kernels/kernels.h"

#define TT_TARGET tt_scalar_kernels
#define TT_TARGET_NAME "scalar"
#include "simd/scalar.h"
#include "kernels/all.h"
