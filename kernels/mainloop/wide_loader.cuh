// A 32- or 64-bit operand with any strides on its way into wide_tile.cuh's stages, by cp.async: in 16-byte
// words if its rows are aligned, or else element by element.
#pragma once

#include "mainloop/wide_tile.cuh"
#include "ptx/cp_async.cuh"
#include "scheduler.h"

namespace warpgemm {

// One thread's share of successive stages. What lies beyond K arrives as zeros. What lies beyond M or N is
// not copied, and may hold anything.
template <class Layout, int Extent, int Threads>
class WideLoader {
  using T = typename Layout::Element;
  static constexpr int kDepth = Layout::kDepth, kPerWord = 16 / sizeof(T);
  static constexpr bool kKMajor = Layout::kKMajor;
  static constexpr bool kSquare = Extent % kDepth == 0;  // so that all threads copy the same amount

 public:
  WG_DEVICE WideLoader(const Params& p, Operand operand, const Tile& tile, int start)
      : words_(operand.view.alignment == 16),
        lineStride_(kKMajor ? operand.freeStride : operand.kStride),
        squareStride_(kDepth * (kKMajor ? operand.kStride : operand.freeStride)) {
    const int k = tile.kBlock * kDepth, line = words_ ? lineOf<kPerWord>() : lineOf<1>();
    const int place = words_ ? placeOf<kPerWord>() : placeOf<1>();
    const int free = kKMajor ? line : place, down = kKMajor ? place : line;
    source_ = matrixAt<T>(p, operand.view, tile.batch) + (start + free) * operand.freeStride +
              (k + down) * operand.kStride;
    target_ = Layout::lineOffset(line, place * sizeof(T));
    extent_ = lesser(operand.extent - start, Extent) - free;
    depth_ = p.a.cols - k - down;
    wholeStages_ = operand.extent - start >= Extent && kSquare ? (p.a.cols - k) / kDepth : 0;
  }

  // How many stages from the next on are whole and aligned.
  WG_DEVICE int plainStages() const { return words_ ? wholeStages_ : 0; }

  template <bool Plain = false>
  WG_DEVICE void load(uint32_t stage) {
    const auto copyAs = [&](auto words, auto whole) { copy<words ? kPerWord : 1, whole>(stage + target_); };
    withFlags(copyAs, Plain || words_, Plain || wholeStages_ > 0);
    source_ += kKMajor ? (Plain ? kDepth : squareStride_) : kDepth * lineStride_;
    depth_ -= kDepth, --wholeStages_;
  }

 private:
  template <int Count>
  static WG_DEVICE int lineOf() {
    return threadIdx.x % Threads / (kDepth / Count);
  }
  template <int Count>
  static WG_DEVICE int placeOf() {
    return threadIdx.x % (kDepth / Count) * Count;
  }

  template <int Count, bool Whole>
  WG_DEVICE void copy(uint32_t target) const {
    constexpr int kStep = Threads * Count / kDepth;  // lines
    static_assert(kStep <= kDepth, "a square has a line for every thread");
    const T* first = source_;
    const auto copySquare = [&](int left) {
      const T* source = first;
      WG_UNROLL
      for (int line = 0; line < kDepth; line += kStep, source += kStep * lineStride_) {
        if (!Whole && kKMajor && line >= left) continue;
        const uint32_t address = (target ^ Layout::lineOffset(line, 0) % 128) + line * 128;
        const int valid = kKMajor ? depth_ : line < depth_ ? left : 0;
        const int bytes = (Whole ? Count : lesser(greater(valid, 0), Count)) * sizeof(T);
        if constexpr (Count > 1 && Whole)
          ptx::copyAsync(address, source);
        else if constexpr (Count > 1)
          ptx::copyAsync(address, source, bytes);
        else
          ptx::copyElementAsync<sizeof(T)>(address, source, bytes);
      }
      first = kKMajor ? source : first + squareStride_;
      target += kDepth * 128;
    };
    if constexpr (Whole) {
      WG_UNROLL
      for (int square = 0; square < Extent / kDepth; ++square) copySquare(kDepth);
    } else {
      WG_ROLLED
      for (int left = extent_; left > 0; left -= kDepth) copySquare(left);
    }
  }

  const bool words_;
  const int64_t lineStride_, squareStride_;
  const T* source_;
  uint32_t target_;
  int extent_, depth_;  // what is left from this thread's first element on
  int wholeStages_;
};

}  // namespace warpgemm
