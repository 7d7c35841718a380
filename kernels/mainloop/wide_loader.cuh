// A 32- or 64-bit operand with any strides on its way into wide_tile.cuh's stages, by cp.async: in 16-byte words if
// its rows are aligned, or else element by element.
#pragma once

#include "mainloop/wide_tile.cuh"
#include "ptx/cp_async.cuh"
#include "scheduler.h"

namespace warpgemm {

// One thread's share of successive stages. What lies beyond K arrives as zeros. What lies beyond M or N is not
// copied, and may hold anything.
template <class Layout, int Extent, int Threads>
class WideLoader {
  using T = typename Layout::Element;
  static constexpr int kDepth = Layout::kDepth, kPerWord = 16 / sizeof(T);
  static constexpr bool kKMajor = Layout::kKMajor;

 public:
  WG_DEVICE WideLoader(const Params& p, Operand operand, const Tile& tile, int start)
      : words_(operand.view.alignment == 16),
        lineStride_(kKMajor ? operand.freeStride : operand.kStride),
        squareStride_(kDepth * (kKMajor ? operand.kStride : operand.freeStride)) {
    const int k = tile.kBlock * kDepth, line = words_ ? lineOf<kPerWord>() : lineOf<1>();
    const int place = words_ ? placeOf<kPerWord>() : placeOf<1>();
    const int free = kKMajor ? line : place, down = kKMajor ? place : line;
    source_ = matrixAt<T>(p, operand.view, tile.batch) + (start + free) * operand.freeStride + (k + down) * operand.kStride;
    target_ = Layout::lineOffset(line, place * sizeof(T));
    extent_ = lesser(operand.extent - start, Extent) - free;
    depth_ = lesser(tile.kBlocks * kDepth, p.a.cols - k) - down;
  }

  WG_DEVICE void load(uint32_t stage) {
    words_ ? copy<kPerWord>(stage + target_) : copy<1>(stage + target_);
    source_ += kKMajor ? squareStride_ : kDepth * lineStride_;
    depth_ -= kDepth;
  }

 private:
  template <int Count>
  static WG_DEVICE int lineOf() { return threadIdx.x % Threads / (kDepth / Count); }
  template <int Count>
  static WG_DEVICE int placeOf() { return threadIdx.x % (kDepth / Count) * Count; }

  template <int Count>
  WG_DEVICE void copy(uint32_t target) const {
    constexpr int kStep = Threads * Count / kDepth;  // lines
    static_assert(kKMajor || kStep <= kDepth, "a square has a line for every thread");
    const auto copyLine = [&](uint32_t first, int line, const T* source, int valid) {
      const uint32_t moved = Layout::lineOffset(line, 0), address = (first ^ moved % 128) + line * 128;
      const int bytes = lesser(greater(valid, 0), Count) * sizeof(T);
      if constexpr (Count > 1) ptx::copyAsync(address, source, bytes);
      else ptx::copyElementAsync<sizeof(T)>(address, source, bytes);
    };
    // Groups of lines, which for an MN-major operand are its squares.
    constexpr int kGroup = kKMajor ? lesser(greater(8 * kStep, 8), ceilDiv(Extent, 8) * 8) : kDepth;
    const T* first = source_;
    WG_ROLLED
    for (int left = extent_; left > 0; left -= kGroup, target += kGroup * 128) {
      const T* source = first;
      WG_UNROLL
      for (int line = 0; line < kGroup; line += kStep, source += kStep * lineStride_) {
        if (!kKMajor) copyLine(target, line, source, line < depth_ ? left : 0);
        else if (line < left) copyLine(target, line, source, depth_);
      }
      first += kKMajor ? kGroup * lineStride_ : squareStride_;
    }
  }

  const bool words_;
  const int64_t lineStride_, squareStride_;
  const T* source_;
  uint32_t target_;
  int extent_, depth_;  // what is left from this thread's first element on
};

}  // namespace warpgemm
