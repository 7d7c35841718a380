// Warp-wide Tensor Core products (sm_80 and later).
#pragma once

#include "params.h"

namespace warpgemm::ptx {

// d[16x8] += a[16x16] * b[16x8]
template <bool IsBf16>
WG_DEVICE void mma(float* d, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define WG_MMA(type)                                                                  \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (IsBf16) {
    WG_MMA("bf16");
  } else {
    WG_MMA("f16");
  }
#undef WG_MMA
}

// Transposes an 8x8 matrix of 16-bit elements, of which each lane holds two.
WG_DEVICE uint32_t transposePairs(uint32_t pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

}  // namespace warpgemm::ptx
