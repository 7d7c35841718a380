// From accumulators to shared memory, four 8x8 squares of 16-bit elements at a time.
#pragma once

#include "ptx/mma.cuh"
#include "ptx/shared.cuh"
#include "store/strips.cuh"

namespace warpgemm {

// A lane holds one pair of each square. `address(square, line)` is where a line of 16 bytes goes: a row of
// the square or, if `Transposed`, a column.
template <bool Transposed, class Address>
WG_DEVICE void storeSquares(const uint32_t (&pairs)[4], Address address) {
  const int lane = laneIndex();
#if __CUDA_ARCH__ >= 900
  const uint32_t own = address(lane / 8, lane % 8);
  Transposed ? ptx::storeMatricesTransposed(own, pairs) : ptx::storeMatrices(own, pairs);
#else
  WG_UNROLL
  for (int i = 0; i < 4; ++i) {
    ptx::storeShared(address(i, lane / 4) + lane % 4 * 4,
                     Transposed ? ptx::transposePairs(pairs[i]) : pairs[i]);
  }
#endif
}

}  // namespace warpgemm
