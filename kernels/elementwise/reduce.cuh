// Finishes a product whose K was cut into slices: adds the partial sums in order and applies the epilogue.
// `a` holds them, with rows padded to whole quads; its outermost batch axis numbers the slices.
#pragma once

#include "epilogue.h"
#include "overlap.cuh"
#include "quad.h"

namespace warpgemm {

template <class Config>
struct Reduce {
  static WG_DEVICE void run(const Params& p) {
    const uint32_t index = blockIdx.x * Config::threads + threadIdx.x;
    const Tile tile =
        locateTile(p.schedule, lesser(index, p.schedule.tiles - 1), Config::tileM, Config::tileN);
    awaitPreviousKernel();
    if (index >= p.schedule.tiles) return;
    p.a.dtype == DType::f64 ? finish<double>(p, tile) : finish<float>(p, tile);
  }

  template <class Sum>
  static WG_DEVICE void finish(const Params& p, const Tile& tile) {
    constexpr uint32_t kInFlight = 8;
    const Sum* first = matrixAt<Sum>(p, p.a, tile.batch) + tile.row * p.a.rowStride + tile.col;
    const int64_t sliceStride = p.a.batchStrides[p.batchAxes - 1];
    const uint32_t slices = p.batchShape[p.batchAxes - 1].value;
    GridFragment<Sum, 1, 4> sums{{}, tile.row, tile.col};
    for (uint32_t slice = 0; slice < slices; slice += kInFlight) {
      Quad<Sum> parts[kInFlight]{};
      WG_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i) {
        if (slice + i < slices) parts[i] = loadWholeQuad<Sum>(first + (slice + i) * sliceStride);
      }
      WG_UNROLL
      for (uint32_t i = 0; i < 4 * kInFlight; ++i) sums.at(0, i % 4) += parts[i / 4].at[i % 4];
    }
    applyEpilogue(p, tile.batch, sums);
    storeFragment(p, tile.batch, p.out.rows, sums);
  }
};

}  // namespace warpgemm
