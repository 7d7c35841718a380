// The windows of a convolution on their way into the stages of the mma.sync family. A 16-byte word never
// spans two taps.
#pragma once

#include "mainloop/mma_tile.cuh"
#include "mainloop/word_copies.cuh"
#include "patches.h"
#include "scheduler.h"

namespace warpgemm {

// Stands in for an MmaOperand.
template <class Shape, int Threads>
class MmaPatches {
  using Layout = SwizzledTile<Shape>;
  static constexpr int kRowStep = Threads / Shape::kWords, kCount = Shape::kRows / kRowStep;

 public:
  const Layout layout;

  WG_DEVICE MmaPatches(const Params& p, const Tile& tile, int warpStart)
      : layout(warpStart, 0), p_(p), k_(tile.kBlock * Shape::kDepth + word() * 8) {
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) corners_[i] = Corner::of(p.patches, tile.row + row(i));
  }

  WG_DEVICE void prefetch(int) const {}

  template <bool, int Parts>
  WG_DEVICE void request(uint32_t tile, int part) {
    const Tap tap = Tap::of(p_.patches, k_);
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (i * Parts / kCount != part) continue;
      const char* source = reinterpret_cast<const char*>(elementAt<uint16_t>(p_, corners_[i], tap));
      copies_.template start<false>(i, destination(tile, i), source, source ? 16 : 0);
    }
  }

  WG_DEVICE void finish(uint32_t tile) {
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) copies_.land(i, destination(tile, i), 16);
    k_ += Shape::kDepth;
  }

 private:
  static WG_DEVICE int row(int i) { return threadIdx.x / Shape::kWords + i * kRowStep; }
  static WG_DEVICE int word() { return threadIdx.x % Shape::kWords; }
  static WG_DEVICE uint32_t destination(uint32_t tile, int i) {
    return tile + Layout::offset(row(0), word()) + Layout::offset(i * kRowStep, 0);
  }

  const Params& p_;
  uint32_t k_;
  Corner corners_[kCount];
  WordCopies<kCount, true> copies_;  // neighbouring windows share most of their words
};

}  // namespace warpgemm
