// Copies `a` to `out` with any strides and dtypes. Where they run in different directions, a tile turns in
// shared memory so that both sides stay coalesced.
#pragma once

#include "dtype.h"
#include "overlap.cuh"
#include "scheduler.h"

namespace warpgemm {

template <class Config>
struct Copy {
  static constexpr int kRows = Config::tileM, kCols = Config::tileN, kEach = kRows * kCols / Config::threads;

  static WG_DEVICE void run(const Params& p) {
    const Tile tile = locateTile(p.schedule, blockIdx.x, kRows, kCols);
    awaitPreviousKernel();

    // A double holds every value exactly, except large i64s and NaN payloads: equal dtypes travel as bits.
    const bool same = p.a.dtype == p.out.dtype;
    const bool turn = kRows > 1 && p.a.transposed;
    uint64_t values[kEach] = {};
    withType(p.a.dtype, [&](auto element) {
      forEachElement<decltype(element)>(p, p.a, tile, turn,
                                        [&](int i, auto& stored) { values[i] = bitsOf(stored); });
      if (same) return;
      WG_UNROLL
      for (int i = 0; i < kEach; ++i)
        values[i] = bitCast<uint64_t>(convert<double>(fromBits<decltype(element)>(values[i])));
    });

    if constexpr (kRows > 1) {
      __shared__ uint64_t turned[kRows][kCols + 1];
      if (turn) {
        WG_UNROLL
        for (int i = 0; i < kEach; ++i) turned[row(i, true)][col(i, true)] = values[i];
        __syncthreads();
        WG_UNROLL
        for (int i = 0; i < kEach; ++i) values[i] = turned[row(i, false)][col(i, false)];
      }
    }

    withType(p.out.dtype, [&](auto element) {
      using Element = decltype(element);
      forEachElement<Element>(p, p.out, tile, false, [&](int i, Element& stored) {
        stored = same ? fromBits<Element>(values[i]) : convert<Element>(bitCast<double>(values[i]));
      });
    });
  }

 private:
  static WG_DEVICE int place(int i) { return i * Config::threads + threadIdx.x; }
  static WG_DEVICE int row(int i, bool down) { return down ? place(i) % kRows : place(i) / kCols; }
  static WG_DEVICE int col(int i, bool down) { return down ? place(i) / kRows : place(i) % kCols; }

  template <class Element>
  static WG_DEVICE uint64_t bitsOf(Element element) {
    uint64_t bits = 0;
    memcpy(&bits, &element, sizeof element);
    return bits;
  }

  template <class Element>
  static WG_DEVICE Element fromBits(uint64_t bits) {
    Element element;
    memcpy(&element, &bits, sizeof element);
    return element;
  }

  template <class Element, class F>
  static WG_DEVICE void forEachElement(const Params& p, const View& view, const Tile& tile, bool down, F f) {
    Element* matrix = matrixAt<Element>(p, view, tile.batch);
    WG_UNROLL
    for (int i = 0; i < kEach; ++i) {
      const int r = tile.row + row(i, down), c = tile.col + col(i, down);
      if (r < view.rows && c < view.cols) f(i, matrix[r * view.rowStride + c * view.colStride]);
    }
  }
};

}  // namespace warpgemm
