// The accumulators of all Tensor Core families. A warp holds strips of 16 rows; in each 16x8 block of a
// strip, lane l has columns 2 (l % 4) and the next, of rows l / 4 and l / 4 + 8.
#pragma once

#include "dtype.h"

namespace warpgemm {

WG_DEVICE int laneIndex() { return threadIdx.x % 32; }

// Tells the compiler that a value is the same across the warp.
WG_DEVICE uint32_t uniform(uint32_t value) { return __shfl_sync(~0u, value, 0); }

WG_DEVICE int warpIndex() { return uniform(threadIdx.x / 32); }

// For Params::integerSums.
WG_DEVICE float addAsIntegers(float bits, int32_t term) {
  return bitCast<float>(bitCast<uint32_t>(bits) + term);
}

template <int Count, int Width, int Step, class T = float>
struct Strips {
  using Sum = T;
  static constexpr int kCount = Count, kWidth = Width, kStep = Step;
  static constexpr int kRows = 2 * Count, kCols = Width / 4, kRun = 2;  // as a fragment of the epilogue

  Sum values[Count][Width / 2];
  int firstRow, firstCol;  // of the warp

  WG_DEVICE Sum& at(int r, int c) { return values[r / 2][c / 2 * 4 + r % 2 * 2 + c % 2]; }
  WG_DEVICE int row(int r) const { return firstRow + laneIndex() / 4 + r / 2 * Step + r % 2 * 8; }
  WG_DEVICE int col(int c) const { return firstCol + laneIndex() % 4 * 2 + colStep(c); }
  static WG_INLINE constexpr int colStep(int c) { return c / 2 * 8 + c % 2; }

  // Values 2 i and 2 i + 1 of a strip, rounded to 16 bits.
  template <bool IsBf16>
  WG_DEVICE uint32_t pair(int strip, int i) const {
    const float low = values[strip][2 * i], high = values[strip][2 * i + 1];
    if constexpr (IsBf16 && WG_TURING)
      return Bf16::from(low).bits | uint32_t{Bf16::from(high).bits} << 16;
    else
      return IsBf16 ? ptx::packBf16(low, high) : ptx::packF16(low, high);
  }
};

// Registers cannot be indexed at run time, so this calls `f` with `index` as a constant.
template <int Count, class F>
WG_DEVICE void withKnown(int index, F f) {
  WG_UNROLL
  for (int known = 0; known < Count; ++known) {
    if (known == index) f(known);
  }
}

// Calls `f` with the element type and both operands' major order as compile-time flags. One kernel holds all
// eight main loops, which are small, around one epilogue, which is not.
template <class Config, class F>
WG_DEVICE void withOperandFlags(const Params& p, F f) {
  withFlags(f, !WG_TURING && !Config::integers && p.a.dtype == DType::bf16,
            Config::grouped || Config::integers || Config::patches || !p.a.transposed,
            Config::kMajorB || p.b.transposed);
}

// Called by a whole warp.
WG_DEVICE uint32_t sumUpToLane(uint32_t value) {
  WG_UNROLL
  for (int step = 1; step < 32; step *= 2) {
    const uint32_t before = __shfl_up_sync(~0u, value, step);
    if (laneIndex() >= step) value += before;
  }
  return value;
}

}  // namespace warpgemm
