// The way out when FP32 pieces fail. An infinity, a NaN or a value too large to lift each leave a sum that is
// not finite, and the warp that holds it then computes its part of the tile again in plain FP32.
#pragma once

#include "epilogue.h"
#include "overlap.cuh"
#include "patches.h"
#include "store/strips.cuh"

namespace warpgemm {

template <bool FromPatches = false, class Sums>
WG_DEVICE void redoUnlessFinite(const Params& p, const Tile& tile, int tileK, Sums& sums) {
  // Beyond the output, sums may hold anything.
  const int colsLeft = p.b.cols - 1 - sums.col(0);
  bool finite = true;
  WG_UNROLL
  for (int r = 0; r < Sums::kRows; ++r) {
    float zero = 0;
    WG_UNROLL
    for (int c = 0; c < Sums::kCols; ++c) {
      if (Sums::colStep(c) <= colsLeft) zero = fmaf(sums.at(r, c), 0, zero);
    }
    finite &= zero == 0 || sums.row(r) >= p.a.rows;
  }
  if (__all_sync(~0u, finite)) return;

  awaitOperands(p);
  transform(sums, [](float) { return 0.0f; });
  const int first = tile.kBlock * tileK, end = lesser(first + tile.kBlocks * tileK, p.a.cols);
  const float* a = matrixAt<float>(p, p.a, tile.batch) + first * p.a.colStride;
  const float* b = matrixAt<float>(p, p.b, tile.batch) + first * p.b.rowStride + sums.col(0) * p.b.colStride;
  WG_ROLLED
  for (int k = first; k < end; ++k, a += p.a.colStride, b += p.b.rowStride) {
    float left[Sums::kRows];
    WG_UNROLL
    for (int r = 0; r < Sums::kRows; ++r) {
      if constexpr (FromPatches) {
        const float* element = elementAt<float>(p, Corner::of(p.patches, sums.row(r)), Tap::of(p.patches, k));
        left[r] = element ? *element : 0;
      } else {
        left[r] = a[lesser(sums.row(r), p.a.rows - 1) * p.a.rowStride];
      }
    }
    // Hidden from the compiler, which would keep an address for every column.
    const int last = __shfl_sync(~0u, colsLeft, laneIndex());
    WG_UNROLL
    for (int c = 0; c < Sums::kCols; ++c) {
      const float right = b[lesser(Sums::colStep(c), last) * p.b.colStride];
      WG_UNROLL
      for (int r = 0; r < Sums::kRows; ++r) sums.at(r, c) += left[r] * right;
    }
  }
}

}  // namespace warpgemm
