// The CPU micro-kernel, written once on the compiler's vector types and compiled for each instruction set.
#pragma once

#include "epilogue.h"

namespace warpgemm::cpu {

// Keeps `Rows` by two vectors of sums in registers.
template <class T, int VectorBytes, int Rows>
struct MicroKernel {
  using Sum = T;
  static constexpr int kLanes = VectorBytes / sizeof(Sum), kRows = Rows, kCols = 2 * kLanes;
  using Sums = GridFragment<Sum, kRows, kCols>;
  typedef Sum Vector __attribute__((vector_size(VectorBytes), aligned(alignof(Sum)), may_alias));

  // Adds the product of two packed panels to the first `Used` rows of `sums`. `a` has the strides given.
  template <int Used, int RowStride, int KStride>
  static WG_INLINE void run(const Sum* a, const Sum* b, int depth, Sums& sums) {
    Vector left[Used] = {}, right[Used] = {};
    for (int k = 0; k < depth; ++k, a += KStride, b += kCols) {
      const Vector bLeft = *reinterpret_cast<const Vector*>(b),
                   bRight = *reinterpret_cast<const Vector*>(b + kLanes);
#pragma GCC unroll 16
      for (int r = 0; r < Used; ++r) {
        left[r] += a[r * RowStride] * bLeft;
        right[r] += a[r * RowStride] * bRight;
      }
    }
#pragma GCC unroll 16
    for (int r = 0; r < Used; ++r) {
      *reinterpret_cast<Vector*>(sums.values[r]) += left[r];
      *reinterpret_cast<Vector*>(sums.values[r] + kLanes) += right[r];
    }
  }
};

}  // namespace warpgemm::cpu
